/* The contrast of a fit with its own samples: the ends of many chains at the last estimate θ₀.
 *
 * Those rows give the loss its shape around θ₀. Its slope there, which alone sets the Monte Carlo
 * error, comes from the mean score over all the chains' steps. */
#ifndef NCE_SOLVE_OWN_SAMPLES_H
#define NCE_SOLVE_OWN_SAMPLES_H

#include "solve/gap_chains.h"

typedef struct nce_own_samples {
    nce_simulation *run;
    const nce_source *data; /* in the model's coordinates */
    nce_model *model;       /* the mixture that the chains' scores are of */
    double *origin, *tilt;  /* θ₀, and what brings the rows' slope to that of all steps */
    nce_source *sources;    /* the data, the samples, and perhaps remembered ones */

    /* The mean scores of each group of chains. A group of the first half is paired with one of the
     * second, so that their gap shows the error. */
    double *means;
    size_t groups, stride, sightings;
    nce_gap_chains *gaps; /* whose rows are the data, if those have any */

    /* Of a large model's last step: where it began, how fast the loss fell there, and the share of
     * that fall which was left at its end. The gain is the share of the next that is to be taken.
     */
    double *before, descent, lag, gain;
    size_t steps_taken, retreats;
} nce_own_samples;

/* Makes about that many chains, and points the objective at the contrast. */
nce_status nce_own_samples_new(nce_context *context, const nce_problem *problem, size_t chains,
                               nce_solution *solution, nce_own_samples *self);
/* Puts the chains on rows of the data. */
nce_status nce_restart_chains(nce_context *context, const nce_problem *problem,
                              const nce_own_samples *self);
/* Runs them at θ, and sets the objective: that of NCE, unless the walk has steps to average over.
 * `is_sound` is false if a chain has run off. */
nce_status nce_draw_own_samples(nce_context *context, nce_own_samples *self, const double *theta,
                                nce_walk walk, nce_objective *objective, bool *is_sound);
/* The Monte Carlo error in standard errors: the largest of a parameter's; or with no curvature, the
 * root mean square that the objective's scales imply. */
nce_status nce_measure_error(nce_context *context, const nce_own_samples *self,
                             const nce_solution *solution, double *error);

/* Gaps leave H as a difference of two Monte Carlo estimates. This gives both more draws, at θ.
 * Without gaps, it draws so many `times` the chains. */
nce_status nce_draw_for_curvature(nce_context *context, const nce_problem *problem,
                                  nce_own_samples *self, const double *theta, double times,
                                  nce_objective *objective);
/* steadiness.c: finds the curvature with enough draws, or marks what even those leave unsettled. */
nce_status nce_settle_curvature(nce_context *context, nce_own_samples *self,
                                nce_solution *solution);

/* step_lengths.c. The first takes θ as a step from `independent`, unless that is NULL: a model
 * under which every score has the mean 0. The second follows a minimization. The third follows a
 * draw at θ, and takes back half of the last step if the loss has risen. */
nce_status nce_begin_steps(nce_context *context, nce_own_samples *self, const double *independent,
                           const double *theta);
/* Minimizes, with as much damping as leaves that share of the samples counting. */
nce_status nce_minimize_within_reach(nce_context *context, const nce_own_samples *self,
                                     nce_solution *solution, double share);
nce_status nce_shorten_step(nce_context *context, nce_own_samples *self,
                            const nce_objective *objective, double *theta);
nce_status nce_review_step(nce_context *context, nce_own_samples *self, nce_objective *objective,
                           double *theta, bool *overshot);

/* centred.c: a regression less each row's mean scores times θ, which is its log Z to first order.
 * Those means follow a row's columns. */
nce_status nce_centred_new(nce_context *context, const nce_model *inner, nce_model *self);

#endif

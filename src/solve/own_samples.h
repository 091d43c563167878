/* The contrast of a fit with its own samples: the ends of many chains at the last estimate θ₀.
 *
 * Those rows give the loss its shape around θ₀. Its slope there, which alone sets the Monte Carlo
 * error, comes from the mean score over all the chains' steps. */
#ifndef NCE_SOLVE_OWN_SAMPLES_H
#define NCE_SOLVE_OWN_SAMPLES_H

#include "solve/steps.h"

typedef struct nce_own_samples {
    nce_simulation *run;
    const nce_source *data; /* in the model's coordinates */
    nce_model *model;       /* the mixture that the chains' scores are of */
    double *origin, *tilt;  /* θ₀, and what brings the rows' slope to that of all steps */
    nce_source *sources;    /* the data and the samples */

    /* The mean scores of each group of chains. A group of the first half is paired with one of the
     * second, so that their gap shows the error. */
    double *means;
    size_t groups, stride, sightings;
} nce_own_samples;

/* Makes about that many chains, and points the objective at the contrast. */
nce_status nce_own_samples_new(nce_context *context, const nce_problem *problem, size_t chains,
                               nce_simulation *run, nce_objective *objective,
                               nce_own_samples *self);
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

/* centred.c: a regression less each row's mean scores times θ, which is its log Z to first order.
 * Those means follow a row's columns. */
nce_status nce_centred_new(nce_context *context, const nce_model *inner, nce_model *self);

#endif

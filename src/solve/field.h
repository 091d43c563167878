/* The road of a fit, for one dependent observation: each unit against its alternatives, rounds
 * against the fit's own samples, and annealing. Every step is Newton's method on a linear model,
 * whose rows are derivatives at the last estimate. */
#ifndef NCE_SOLVE_FIELD_H
#define NCE_SOLVE_FIELD_H

#include "fields/field.h"
#include "inference/newton.h"

typedef struct nce_field_solution {
    nce_field *field;
    nce_parameters limits;
    double *theta;
    double *covariance; /* NULL after the first step alone; 0 for a parameter that is held */
    nce_field_chains chains, data;
    size_t relaxation;
    double draws, error; /* as in nce_simulation */
    bool is_on_edge;     /* of the values at which there is a Z */
    double log_likelihood, likelihood_error;
} nce_field_solution;

/* field_start.c. Gives the step from θ that minimizes a contrast, and after it a normalizer if that
 * is free. The bounds on the step are divided by `stretch`. */
typedef struct nce_field_step {
    bool frees_level;
    double precision, stretch;
    double *step, before; /* the second is the loss at θ */
    nce_minimum minimum;
    nce_curvature curvature;
} nce_field_step;

nce_status nce_step_field(nce_context *context, const nce_field_solution *solution,
                          const nce_field_contrast *contrast, nce_field_step *self);
/* The first step, from θ. If that `is_final`, it fails unless the estimate exists and has a Z. */
nce_status nce_start_field(nce_context *context, nce_field_solution *self, bool is_final);
/* Repeats it with the interaction held at that share of the way from its start values. */
nce_status nce_weaken_field(nce_context *context, nce_field_solution *self, double share);
/* A model may lose its Z as soon as a coefficient passes its start value, as Strauss's does at 0.
 * If that is why it has none at `to`, this bounds such coefficients there, and moves `to` back. It
 * leaves any θ loaded. */
nce_status nce_bound_at_edge(nce_context *context, nce_field_solution *self, const double *from,
                             double *to, bool *is_bounded);
nce_status nce_refuse_field_without_z(nce_context *context, const nce_field *field);
nce_status nce_refuse_unbounded_estimate(nce_context *context, const nce_field_solution *self,
                                         size_t parameter);

/* field.c. `self` holds the field and the limits, with their start values. */
nce_status nce_solve_field(nce_context *context, bool stops_at_start, nce_field_solution *self);
nce_status nce_find_field_likelihood(nce_context *context, nce_field_solution *self);

#endif

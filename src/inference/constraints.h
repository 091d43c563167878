/* Fixed values and bounds for a built-in model. They hold its reported parameters, which are smooth
 * functions of θ, so Newton's method takes them as an active set:
 * it steps along the surface on which the held ones keep their values, and comes back to it. */
#ifndef NCE_INFERENCE_CONSTRAINTS_H
#define NCE_INFERENCE_CONSTRAINTS_H

#include "estimators/objective.h"
#include "inference/curvature.h"

typedef struct nce_constraints {
    const nce_objective *objective;
    size_t count, size; /* of the reported parameters of all components, and of θ */
    double *targets;    /* NaN for one that is free */
    double *values, *multipliers, *spare;
    /* All else is along these directions, each of which is about one standard error long. */
    double *basis;
    /* The held ones' Jacobian J with rows of length 1; and the eigenvectors of JᵀJ, of which the
     * first `rank` leave the surface. */
    double *jacobian, *lengths, *vectors, *eigenvalues;
    size_t rank;
} nce_constraints;

nce_status nce_constraints_new(nce_context *context, const nce_objective *objective,
                               nce_constraints *self);
/* Chooses what to hold, and moves θ towards it for as far as that costs under a nat a cell. Nothing
 * has `changed` if θ was a minimum within the limits. */
nce_status nce_choose_held(nce_context *context, nce_constraints *self, double *theta,
                           bool *changed);
/* Brings θ back to the surface, or else makes it NaN. */
nce_status nce_retract(nce_context *context, nce_constraints *self, double *theta);
/* In place of nce_curvature_factor: that of the Lagrangian, within the surface. */
nce_status nce_factor_within(nce_context *context, nce_constraints *self, const double *theta,
                             const double *gradient, nce_curvature *curvature);

#endif

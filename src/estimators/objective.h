/* An objective: a model, an estimator and rows. Evaluating it is the central job, and minimizing it
 * is the one training loop. */
#ifndef NCE_ESTIMATORS_OBJECTIVE_H
#define NCE_ESTIMATORS_OBJECTIVE_H

#include "estimators/completions.h"
#include "estimators/estimator.h"
#include "estimators/normalizer.h"
#include "models/density.h"
#include "optim/bounds.h"

typedef struct nce_objective {
    nce_model *model;
    const nce_estimator *estimator;
    const nce_source *sources;
    size_t count;
    const double *ridge; /* adds ridge[j] · θ[j]²; may be NULL */
    double *scales;      /* as nce_lbfgs takes them */
    nce_bounds bounds;
    bool sums_noise; /* evaluating also gives the total output on the noise, last */
    /* In a minibatch, the CPU may leave out of the gradient rows that pull less than this, and give
     * their pull to others of them. */
    double least_pull;
    nce_normalizer normalizer;
    const double
        *basis;     /* if not NULL, Hessians and variances are along its rows, and not θ's axes */
    bool in_floats; /* a large variance of the rows may be multiplied in them */
    bool in_users_units; /* θ may have any scale, and may have to move by factors */
    double precision;    /* a gᵀH⁻¹g that is small enough; 0 for as small as rounding allows */

    /* If not 0, `ridge` ends after that many, and its last holds for all the rest but c. If
     * `tails` is a κ above 0, those have Student's penalty, κ log(1 + ridge · θ² / κ). */
    size_t ridges;
    double tails;

    /* If not NULL, it is shown each new estimate. */
    nce_status (*watch)(nce_context *context, const void *watcher, const double *theta);
    const void *watcher;
    const char *stage; /* if not NULL, minimizing shows its progress under this name */

    const double *tilt, *origin; /* adds tilt · (θ − origin); may be NULL */
    double tether,
        damping; /* add the first, and the second over a scale, times each (θ − origin)² */
    const nce_density *limited; /* if not NULL, Newton's method keeps its limits; L-BFGS does not */
    const nce_completions *completions; /* if not NULL, the first source holds them */
    struct nce_device_job *held;        /* see offload.h */
} nce_objective;

nce_status nce_objective_show(nce_context *context, const nce_objective *self, const double *theta);
/* The ridge that pulls as hard as Student's penalty does at θ. */
static inline double nce_ridge_at(double ridge, double tails, double theta)
{
    return tails > 0 ? ridge / (1 + ridge * theta * theta / tails) : ridge;
}

double nce_objective_penalty(const nce_objective *self, const double *theta);
/* Gives the penalized loss of each of the `sets` rows of `theta`, followed by their gradients. */
nce_status nce_objective_evaluate(nce_context *context, const nce_objective *self,
                                  const double *theta, size_t sets, double *sums);

/* The penalized loss alone, of one set. Where it is not a number, it is infinite. */
nce_status nce_objective_value(nce_context *context, const nce_objective *self, const double *theta,
                               double *value);

/* Every start runs until its estimate of gᵀH⁻¹g is under `rough`, and the best until `fine`. */
typedef struct nce_stopping {
    double rough, fine;
    size_t evaluations;
} nce_stopping;

typedef struct nce_minimum {
    double *theta;
    double loss;            /* without the penalty */
    double decrement;       /* the estimate of gᵀH⁻¹g */
    double level_curvature; /* eᵀHe, where e marks every c; Newton's method sets it */
    double *values;         /* the penalized loss of each start */
} nce_minimum;

/* Advances all starts together, and leaves in `theta` where each ended. `best` points into it. */
nce_status nce_objective_minimize(nce_context *context, const nce_objective *self, double *theta,
                                  size_t starts, nce_stopping stopping, nce_minimum *best);

/* A fit has converged when gᵀH⁻¹g is under this. */
#define NCE_CONVERGED 0.01

#endif

/* The solver: a problem and a start go in, and a solution comes out. A search for the ridge, the
 * choice of k and a comparison of models are loops over it. */
#ifndef NCE_SOLVE_SOLVE_H
#define NCE_SOLVE_SOLVE_H

#include "inference/pairwise_errors.h"
#include "inference/totals.h"
#include "mcmc/annealing.h"
#include "solve/contrast.h"

/* With more parameters than this there is no Hessian, and so no standard error. */
enum { NCE_MOST_FOR_HESSIAN = 2000 };

typedef struct nce_method nce_method;

/* Zeros are the defaults. */
typedef struct nce_settings {
    size_t restarts, chain_steps, leapfrogs;
    bool rough; /* stop near the minimum, with no curvature */
    nce_monitor_fn monitor;
    void *monitor_user;
    bool without_errors; /* for a site-wise method */
} nce_settings;

typedef struct nce_problem {
    const nce_method *method;
    const nce_density *density; /* the model and its space, with no estimate */
    const nce_source *data;     /* in the user's units */
    const nce_contrast *contrast;
    size_t k;
    double ridge; /* NaN lets a site-wise method choose it */
    nce_settings settings;
    double lasso; /* likewise; 0 for none */
    nce_grouping grouping;
} nce_problem;

typedef struct nce_solution {
    nce_density density; /* its θ is NULL if no start led to an estimate */
    nce_objective objective;
    nce_minimum minimum;
    nce_curvature curvature; /* of size 0 if there is none */
    nce_totals totals;
    double *copies;          /* for a mixture, as nce_total_data takes them */
    size_t starts, agreeing; /* those that came to the best minimum */
    bool converged;
    bool *irregular; /* for each of θ: it has no normal distribution. May be NULL */

    const char *normalizer;  /* how Z was found, unless by the noise */
    nce_bridge bridge;       /* if it was found once the fit had ended */
    double quadrature_error; /* in the log-likelihood */
    size_t updates;          /* of contrastive divergence, with its chains' step and acceptance */
    double step_size, acceptance;

    double ridge, lasso; /* as they were given, or chosen */
    /* A site-wise method sets these. */
    size_t free_parameters;
    double own_samples;               /* the rows of its second fit's noise */
    const double *base;               /* the fields from which its chains are annealed */
    nce_covariance_matrix covariance; /* of the reported parameters */
} nce_solution;

/* What ranks a solution among those of other models. Each is NaN unless the method has it. */
typedef struct nce_criteria {
    double ncic1, ncic2;
    double likelihood_error; /* what the noise adds to the log-likelihood, through Z */
    nce_importance importance;
} nce_criteria;

struct nce_method {
    const char *name;
    const nce_estimator *estimator; /* NULL if it has no loss, and runs chains */
    nce_normalizer_kind normalizer; /* an exact one that has no closed form is summed on a grid */
    bool takes_noise;
    bool classifies; /* its loss is that of telling the data from the noise */
    bool has_theorem_3;
    bool needs_papers_ica;
    bool integrates; /* over each row's responses, so it takes regressions and any domain */
    bool
        is_sitewise; /* it needs columns that are not mixed, and finds its own penalty and errors */

    /* Takes the solution's θ from near an estimate to that estimate. */
    nce_status (*finish)(nce_context *context, const nce_problem *problem, nce_solution *solution);
    /* The rest is optional. This fails if the density lacks what the method needs. */
    nce_status (*check)(nce_context *context, const nce_density *density, const nce_source *data);
    /* Whether it must start from a quick fit by NCE. */
    bool (*needs_pilot)(const nce_density *density);
    /* Makes the model that the estimator sees in the component's place. */
    nce_status (*wrap)(nce_context *context, const nce_density *density, const nce_source *data,
                       size_t capacity, nce_model *model);
    /* Finds the estimate in its own way, in place of the usual starts and `finish`. */
    nce_status (*search)(nce_context *context, const nce_problem *problem, nce_solution *solution);
    /* Gives the solution a bridge, and its density a better c than that of the minimum. */
    nce_status (*anneal)(nce_context *context, const nce_problem *problem, nce_solution *solution);
};

extern const nce_method *const nce_by_noise_contrast, *const nce_by_pseudo_likelihood,
                                                          *const nce_by_graph;
/* A NULL name, and "auto", give NULL. */
nce_status nce_method_named(nce_context *context, const char *name, const nce_method **method);
/* The form of a named method that suits a mixture of up to k; or for NULL, the best one. */
const nce_method *nce_method_for(const nce_method *named, const nce_density *density, size_t k);
/* failures.c. `which` says at which parameters. */
nce_status nce_refuse_infinite_mass(nce_context *context, const nce_density *density,
                                    const char *which, size_t column, double end);

/* `start` is a θ near the estimate, or NULL for a search from many starts. */
nce_status nce_solve(nce_context *context, const nce_problem *problem, const double *start,
                     nce_solution *solution);
nce_status nce_find_criteria(nce_context *context, const nce_method *method,
                             const nce_solution *solution, const nce_estimates *estimates,
                             nce_criteria *criteria);

#endif

/* The solver. Every fit takes one road, and a method says what each step of it is:
 *
 *     start -> [ contrast -> minimize ] until it settles -> normalize -> infer
 *
 * The choice of k, a test and a comparison of models are loops over it. */
#ifndef NCE_SOLVE_SOLVE_H
#define NCE_SOLVE_SOLVE_H

#include "gaps/gaps.h"
#include "inference/estimates.h"
#include "inference/leverages.h"
#include "inference/totals.h"
#include "mcmc/annealing.h"
#include "solve/contrast.h"

/* What a user has said of the method. Zeros are the defaults. */
typedef struct nce_settings {
    const char *method;
    size_t most_k, restarts, chain_steps, leapfrogs;
    double lasso; /* NaN lets the fit choose it */
    bool sets_noise, by_theorem_3, without_errors;
    bool best_ridge;          /* the one that predicts best, however many the rows are */
    bool has_constant;        /* binary column */
    bool compares;            /* groups, which needs a graph */
    bool without_z, is_hasty; /* the second in annealing, as for an alignment's contacts */
    bool keeps_covariance;    /* however large it is */
    double rows;              /* of the data, once they are read */
    const bool
        *absent;    /* edges, as in nce_graph_fit, that are left out from the start; may be NULL */
    bool has_ridge; /* of the user's */
    bool has_gaps, lists_gaps; /* the second if all their completions are few enough */
    bool rough;                /* stop near the minimum, with no curvature */
    bool starts_by_quadrature; /* which is slow, and finds a maximum from farther off */
    nce_monitor_fn monitor;
    void *monitor_user;
} nce_settings;

typedef struct nce_problem {
    const nce_method *method;
    const nce_density *density; /* the model and its space, with no estimate */
    const nce_source *data;     /* in the user's units */
    const nce_contrast *contrast;
    size_t k;
    double ridge; /* NaN lets the fit choose it */
    nce_settings settings;
    nce_grouping grouping;
    /* A like fit of the same rows, or NULL. If both ran chains, the difference of their
     * log-likelihoods is made far more precise than either is. */
    const struct nce_solution *neighbour;
    const nce_source *gaps; /* of the data, as in gaps.h; may be NULL */
} nce_problem;

/* The chains of a fit that was set against its own samples. */
typedef struct nce_simulation {
    nce_sampler sampler;
    nce_source chains; /* in the sampler's units */
    size_t relaxation; /* their steps for each independent draw */
    double draws;      /* the independent ones that the estimate rests on */
    double error;      /* that those leave in it, in standard errors */
} nce_simulation;

typedef struct nce_solution {
    nce_problem problem;
    nce_density density; /* its θ is NULL if no start led to an estimate */
    nce_objective objective;
    nce_minimum minimum;
    nce_curvature curvature; /* of size 0 if there is none */
    nce_totals totals;
    double *copies;          /* for a mixture, as nce_total_data takes them */
    size_t starts, agreeing; /* those that came to the best minimum */
    bool converged;
    size_t certain_rows; /* of a regression: those that it predicts with a probability near 1 */
    bool *irregular;     /* for each of θ: it has no normal distribution. May be NULL */
    bool is_unsteady;    /* its samples do not settle the curvature */
    double ridge, lasso; /* as they were given, or chosen */
    double tails;        /* if not 0, the ridge is Student's, as in nce_objective */

    bool has_z;
    bool is_comparable;      /* its loss less its neighbour's is as precise as a test needs */
    bool is_integrated;      /* by quadrature, which has seen that Z is finite */
    const char *normalizer;  /* how Z was found, unless by the noise */
    nce_log_z annealed;      /* of the density before it was normalized, if that was so */
    double *log_z_errors;    /* and that error for each component */
    double quadrature_error; /* in the log-likelihood */
    double gap_error;        /* in it too, from the sums over gaps */
    nce_source completed;    /* the data, with a draw from the fit in each gap */

    nce_simulation *simulation; /* may be NULL */
    size_t updates; /* of contrastive divergence, with its chains' step and acceptance */
    double step_size, acceptance;

    /* Of a graph. */
    struct nce_graph_fit *graph;
    size_t free_parameters;
    const double *base; /* the fields from which its chains are annealed */
} nce_solution;

/* choice.c. The first fails for a model or for settings that the method cannot serve. */
nce_status nce_choose_method(nce_context *context, const nce_settings *settings,
                             const nce_density *density, const nce_method **method);
const char *nce_method_name(const nce_method *method);
bool nce_method_is_sitewise(const nce_method *method);
bool nce_method_integrates(const nce_method *method);
/* Whether it can fit so many components of a user's model to no more rows than columns. */
bool nce_takes_short_tables(const nce_method *method, size_t k);
/* Gives the density the coordinates that suit the method, and checks it against the data. */
nce_status nce_place_density(nce_context *context, const nce_method *method, const nce_source *data,
                             nce_density *density);
nce_status nce_check_method(nce_context *context, const nce_method *method,
                            const nce_density *density, const nce_source *data);
/* Whether the settings leave a method that can use rows with gaps. */
bool nce_can_use_gaps(const nce_context *context, const nce_settings *settings,
                      const nce_density *density);
/* Whether one noise can lie near enough to its rows for a comparison of models. */
bool nce_suits_one_noise(const nce_density *density);

/* partitions.c: `starts` varied ways to label the rows of the data's sample with k groups. */
enum { NCE_START_ROWS = 5000 };
nce_status nce_partition(nce_context *context, const nce_space *space, const nce_source *data,
                         size_t k, size_t starts, size_t **labels);

/* failures.c. `which` says at which parameters. */
nce_status nce_refuse_infinite_mass(nce_context *context, const nce_density *density,
                                    const char *which, size_t column, double end);

nce_status nce_solve(nce_context *context, const nce_problem *given, nce_solution *solution);

/* graph/unshrunk.c: fits other rows with the edges of a graph, no ridge that would shrink them, and
 * no log Z. */
nce_status nce_solve_like(nce_context *context, const nce_solution *graph, nce_problem problem,
                          nce_solution *solution);

/* infer.c. What ranks a solution among those of other models is NaN unless the method has it. */
typedef struct nce_inference {
    nce_estimates estimates;
    double free_parameters; /* those that the rows settle, less what a ridge takes */
    /* The degrees of freedom of the errors, or NaN for the normal's. In a regression they are the
     * most that any has, and `df` has each estimate's own. */
    double error_df, *df;
    nce_leverages *leverages; /* of a regression, or NULL */
    double *root; /* its estimates' derivatives along the leverages' directions, one a row */
    size_t most_for_errors; /* if not 0, there are none, since it has more parameters than that */
    bool is_crowded; /* there are none, since each column has too many couplings for the rows */
    bool has_too_many_gaps; /* or since the observed cells tell too little of so many parameters */
    double ncic1, ncic2;
    double likelihood_error; /* what simulation adds to the log-likelihood, through Z */
    nce_importance importance;
} nce_inference;

bool nce_graph_is_shrunk(const nce_solution *solution);
size_t nce_count_free(const nce_solution *solution);
nce_status nce_infer(nce_context *context, const nce_solution *solution, nce_inference *self);
/* small_samples.c, for a regression: the first comes before its errors, and the second after. */
nce_status nce_weigh_units(nce_context *context, const nce_solution *solution, nce_inference *self);
nce_status nce_find_df(nce_context *context, const nce_solution *solution, nce_inference *self);
/* noise_checks.c: warns of a noise that did not serve, or fails. */
nce_status nce_check_noise(nce_context *context, const nce_solution *solution,
                           nce_importance importance);

#endif

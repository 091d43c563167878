/* The solver's steps, and the methods that are made of them. */
#ifndef NCE_SOLVE_STEPS_H
#define NCE_SOLVE_STEPS_H

#include "solve/solve.h"

typedef nce_status nce_step(nce_context *context, const nce_problem *problem,
                            nce_solution *solution);

struct nce_method { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order of the road */
    const char *name;
    const nce_estimator *estimator; /* NULL if it has no loss */
    nce_normalizer_kind normalizer; /* an exact one that has no closed form is summed on a grid */
    /* The first gives an objective and a θ, or else no θ. The second takes that to the estimate,
     * and the third finds its log Z. Those two are NULL where there is nothing left to do. */
    nce_step *start, *finish, *normalize;
    bool takes_noise, has_theorem_3;
    bool is_conditional; /* each row may have its own Z, so it takes regressions */
    bool integrates;     /* by quadrature, which sees point masses */
    bool is_sitewise;    /* it starts from a pairwise model's own conditionals */
    /* Optional: fails if the density lacks what the method needs. */
    nce_status (*check)(nce_context *context, const nce_density *density, const nce_source *data);
    /* Optional: makes the model that the estimator sees in the component's place. */
    nce_status (*wrap)(nce_context *context, const nce_density *density, const nce_source *data,
                       size_t capacity, nce_model *model);
};

/* methods.c. Of the rows that share a name, the first is its usual form. */
enum {
    NCE_BY_NOISE,
    NCE_BY_NOISE_AND_ANNEALING,
    NCE_BY_CLOSED_FORM,
    NCE_BY_GRID,
    NCE_BY_INTEGRATION,
    NCE_BY_OWN_SAMPLES,
    NCE_BY_EM,
    NCE_BY_NORMAL_WITH_GAPS,
    NCE_BY_GRAPH,
    NCE_BY_NORMAL_GRAPH,
    NCE_BY_CONDITIONALS,
    NCE_BY_SITES,
    NCE_BY_IMPORTANCE,
    NCE_BY_DIVERGENCE,
    NCE_BY_SCORES,
    NCE_NAMED_METHODS,
    NCE_BY_ALTERNATIVES = NCE_NAMED_METHODS /* only a start */
};
extern const nce_method nce_methods[];

/* solve.c: the loss for k components, with room for that many starts. */
nce_status nce_objective_of(nce_context *context, const nce_problem *problem, size_t k,
                            size_t starts, nce_objective *objective);
enum { NCE_ROWS_A_PARAMETER = 2 }; /* with no more than that, a model gets a ridge */
/* ridge.c. The first sets the solution's ridge, if it is no graph. The second makes it the one that
 * predicts best, unless the rows are too few to tell. A graph's θ moves; others give none. */
nce_step nce_choose_ridge;
nce_status nce_find_best_ridge(nce_context *context, nce_solution *solution, double *theta);

/* Starts. */

/* guesses.c: also sets the objective's scales. `ratio` is that of its noise. */
nce_status nce_guess_starts(nce_context *context, const nce_problem *problem,
                            const nce_objective *single, size_t starts, double ratio,
                            double *theta);
/* Whether that takes its first start from a search of the likelihood, which needs no second. */
bool nce_starts_from_likelihood(const nce_problem *problem);

/* screen.c: guesses at a user's parameters. */
typedef struct nce_screening {
    const nce_problem *problem;
    /* It may set c. */
    nce_status (*loss)(nce_context *context, const void *arguments, double *theta, double *loss);
    const void *arguments;
    size_t effort;      /* about the most guesses with a finite loss */
    uint64_t stream;    /* each gives other guesses */
    bool only_arrays;   /* scalars keep their values */
    const double *menu; /* from nce_make_menu, or NULL */
} nce_screening;

/* The locations and scales of the columns, from which guesses are taken. */
nce_status nce_make_menu(nce_context *context, const nce_problem *problem, const double **menu);

/* Replaces θ by the best guess, unless none has a finite loss. */
nce_status nce_screen(nce_context *context, const nce_screening *task, double *theta);

/* equivalents.c: of a lone component's equivalent parameters, takes those with the signs and the
 * order of the start, and angles within their range. */
nce_status nce_tidy(nce_context *context, const nce_problem *problem,
                    const nce_objective *objective, double *theta);

/* failures.c. The first fails if a row has no density at θ, and the second always does. */
nce_status nce_check_on_data(nce_context *context, const nce_problem *problem, double *theta);
nce_status nce_explain_no_likelihood(nce_context *context, const nce_problem *problem,
                                     const nce_objective *objective);
/* Fails if a matrix that must be positive definite held the fit back; and else returns its status.
 */
nce_status nce_check_matrices(nce_context *context, const nce_solution *solution,
                              nce_status status);

/* starts.c: gives each start a rough minimum and its value, or infinity. */
nce_status nce_explore(nce_context *context, const nce_problem *problem, nce_objective thin,
                       size_t starts, double *theta, double *values);
/* Takes a mixture that EM found on some of the rows a few iterations further, on all of them. */
nce_status nce_extend_start(nce_context *context, const nce_problem *problem, double *theta);
/* refine.c: refines the best of many starts. integrated.c: the same, where Z is integrated. */
nce_step nce_search, nce_integrated_search;
/* pilots.c: a quick fit against a noise; and one that is consistent at any width. */
nce_step nce_start_from_noise, nce_start_consistently;
/* alternatives.c: some of the data, and pairs of a row and an alternative to it. They are in the
 * model's coordinates, and weigh as much as one pair for each cell of the data. */
nce_status nce_draw_alternatives(nce_context *context, const nce_density *density,
                                 const nce_source *data, nce_contrast *self);

/* Contrasts, and their minima. */

/* refine.c. The first minimizes the solution's objective, by Newton's method if it can. */
nce_step nce_refine, nce_add_up;
/* Descends again with each far, flat parameter put back at its start, and keeps what is better. */
nce_status nce_return_from_limits(nce_context *context, const nce_problem *problem,
                                  const nce_objective *objective, double *theta, bool *moved);
nce_status nce_sort_components(nce_context *context, nce_solution *solution, bool *moved);
bool nce_has_collapsed(const nce_problem *problem, const nce_solution *solution);
/* Finds the curvature where the solution's θ is. */
nce_status nce_measure_curvature(nce_context *context, nce_solution *solution);
/* likelihood.c: sets the objective against all states, and gives θ the c that they imply. */
nce_step nce_contrast_states, nce_refine_on_grids;
/* rounds.c: sets the fit against its own samples until it settles. The second serves a solution
 * that has its sampler already. */
nce_step nce_follow_own_samples;
nce_status nce_run_rounds(nce_context *context, const nce_problem *problem, nce_solution *solution,
                          const double *independent, bool *settled);
nce_step nce_diverge_from_data, nce_check_seams;

/* gaps.c. The first two give an objective completions as its data: all there are, or draws from
 * normals, which are in the coordinates of `rows`. The third sets the log-likelihood. */
nce_status nce_list_gaps(nce_context *context, const nce_problem *problem, nce_source *completed,
                         nce_objective *objective);
nce_status nce_draw_normal_gaps(nce_context *context, const nce_problem *problem,
                                const nce_normals *normals, const nce_source *rows,
                                nce_source *completed, nce_objective *objective);
nce_step nce_account_for_gaps;
/* em.c: takes a mixture of normals to the maximum. The second tells from the last two gains of such
 * steps whether they have arrived. */
nce_step nce_expect_and_maximize;
bool nce_em_has_converged(double gain, double before);
enum { NCE_MOST_EM_STEPS = 10000 };

/* normalize.c. The first needs no simulation, and moves the density's c but not the minimum's. */
nce_step nce_normalize_by_annealing;
/* A rough form of that, which moves both. */
nce_step nce_weigh_components;

/* graph/graph.c */
nce_step nce_fit_normal_graph; /* in graph/normal.c */
nce_step nce_start_graph, nce_improve_graph, nce_normalize_graph;
/* The site-wise loss of its free parameters, if there is no other objective. */
nce_status nce_graph_optimum(nce_context *context, const nce_solution *solution, nce_optimum *at);

/* graph/unshrunk.c. The first gives the parameters' worth of freedom that the ridge takes, or NaN.
 * The second needs a graph that has an optimum. */
nce_status nce_count_shrunk(nce_context *context, const nce_solution *solution, double *shrunk);
nce_status nce_fit_unshrunk(nce_context *context, const nce_solution *solution,
                            nce_solution *plain);
/* graph/losses.c. The first counts the penalized parameters that no row tells of, and the second
 * gives the couplings of a column, over the rows. */
size_t nce_count_redundant(const struct nce_graph_fit *self);
double nce_crowding(const struct nce_graph_fit *self);
/* graph/contrast.c: whether its estimate is only that of a site-wise loss with gaps. */
bool nce_lacks_errors_for_gaps(const nce_solution *solution);

nce_status nce_likelihood_check(nce_context *context, const nce_density *density,
                                const nce_source *data);
nce_status nce_score_matching_check(nce_context *context, const nce_density *density,
                                    const nce_source *data);
nce_status nce_divergence_check(nce_context *context, const nce_density *density,
                                const nce_source *data);
nce_status nce_graph_check(nce_context *context, const nce_density *density,
                           const nce_source *data);

#endif

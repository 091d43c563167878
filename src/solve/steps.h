/* The solver's steps. */
#ifndef NCE_SOLVE_STEPS_H
#define NCE_SOLVE_STEPS_H

#include "solve/solve.h"

/* solve.c: the loss for k components, with room for that many starts. */
nce_status nce_objective_of(nce_context *context, const nce_problem *problem, size_t k,
                            size_t starts, nce_objective *objective);

/* partitions.c: `starts` varied ways to label the rows of the data's sample with k groups. */
enum { NCE_START_ROWS = 5000 };
nce_status nce_partition(nce_context *context, const nce_space *space, const nce_source *data,
                         size_t k, size_t starts, size_t **labels);
/* guesses.c: also sets the objective's scales. `ratio` is that of its noise. */
nce_status nce_guess_starts(nce_context *context, const nce_problem *problem,
                            const nce_objective *single, size_t starts, double ratio,
                            double *theta);
/* Whether that takes its first start from a search of the likelihood, which needs no second. */
bool nce_starts_from_likelihood(const nce_density *density);

/* screen.c: guesses at a user's parameters. */
typedef struct nce_screening {
    const nce_problem *problem;
    /* It may set c. */
    nce_status (*loss)(nce_context *context, const void *arguments, double *theta, double *loss);
    const void *arguments;
    size_t effort;   /* about the most guesses with a finite loss */
    uint64_t stream; /* each gives other guesses */
} nce_screening;

/* Replaces θ by the best guess, unless none has a finite loss. */
nce_status nce_screen(nce_context *context, const nce_screening *task, double *theta);

/* failures.c. The first fails if a row has no density at θ, and the second always does. */
nce_status nce_check_on_data(nce_context *context, const nce_problem *problem, double *theta);
nce_status nce_explain_no_likelihood(nce_context *context, const nce_problem *problem,
                                     const nce_objective *objective);

/* starts.c: gives each start a rough minimum and its value, or infinity. */
nce_status nce_explore(nce_context *context, const nce_problem *problem, nce_objective thin,
                       size_t starts, double *theta, double *values);

/* refine.c. The search refines the best of many starts. */
nce_status nce_search(nce_context *context, const nce_problem *problem, nce_solution *solution);
nce_status nce_refine(nce_context *context, const nce_problem *problem, nce_solution *solution);
bool nce_has_collapsed(const nce_problem *problem, const nce_solution *solution);

/* The methods' own steps, each in the file of its name. */
nce_status nce_integrated_search(nce_context *context, const nce_problem *problem,
                                 nce_solution *solution);
nce_status nce_likelihood_check(nce_context *context, const nce_density *density,
                                const nce_source *data);
nce_status nce_likelihood_finish(nce_context *context, const nce_problem *problem,
                                 nce_solution *solution);
nce_status nce_score_matching_check(nce_context *context, const nce_density *density,
                                    const nce_source *data);
nce_status nce_score_matching_finish(nce_context *context, const nce_problem *problem,
                                     nce_solution *solution);
nce_status nce_divergence_check(nce_context *context, const nce_density *density,
                                const nce_source *data);
nce_status nce_divergence_finish(nce_context *context, const nce_problem *problem,
                                 nce_solution *solution);
nce_status nce_graph_check(nce_context *context, const nce_density *density,
                           const nce_source *data);
nce_status nce_graph_search(nce_context *context, const nce_problem *problem,
                            nce_solution *solution);
nce_status nce_anneal_hidden_units(nce_context *context, const nce_problem *problem,
                                   nce_solution *solution);

#endif

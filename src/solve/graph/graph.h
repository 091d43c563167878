/* The steps of the method graph. Until the fit is normalized, θ is that of nce_pairwise for centred
 * statistics, which frees the fields from the couplings; and it ends with c. */
#ifndef NCE_SOLVE_GRAPH_GRAPH_H
#define NCE_SOLVE_GRAPH_GRAPH_H

#include "solve/steps.h"

enum { NCE_MOST_DENSE_WIDTH = 1000 }; /* statistics, for which rows of them are stored */
enum { NCE_GRAPH_SETTLING = 100 };    /* sweeps from a row of the data to the model */
/* It keeps a coupling finite where two values never meet. */
static const double NCE_WEAK_RIDGE = 0.25;

typedef struct nce_graph_fit {
    const nce_density *density;
    nce_pairwise graph;
    nce_source rows;
    double total;              /* of their weights */
    double *means, *variances; /* of the statistics */
    double *base;              /* the fields of independent sites with those means */
    nce_bounds bounds;
    double ridge, tails;  /* as the site-wise loss takes them */
    bool *absent;         /* at a · cols + b, for b < a: the pair has no edge. May be NULL */
    double *together;     /* likewise, the share of the rows that has both. May be NULL */
    double design_effect; /* how many times too sure the loss is, for groups and weights */
    nce_normals *normal;  /* that it is, if it was fitted in closed form; and its covariance */
    double *covariance;
    /* For the errors: θ at the minimum, unless it is too long; and the contrast that gave it, if
     * any. */
    double *minimum;
    nce_objective contrast;
} nce_graph_fit;

/* losses.c */
nce_status nce_graph_begin(nce_context *context, const nce_problem *problem, nce_graph_fit *self);
/* Leaves absent just the pairs that are never seen together. */
void nce_reset_edges(const nce_graph_fit *self);
/* How many of a site's statistics are free to vary, and are coupled. */
size_t nce_site_freedom(const nce_graph_fit *self, size_t site);
/* Counts the parameters that the rows can tell apart. */
size_t nce_graph_freedom(const nce_graph_fit *self);
nce_status nce_sitewise_loss(nce_context *context, const nce_graph_fit *self,
                             const nce_source *rows, nce_objective *loss);
/* Gives a loss the fit's ridge, bounds and scales. A coupling that is absent has a scale of 0. */
nce_status nce_constrain_loss(nce_context *context, const nce_graph_fit *self, nce_objective *loss);
/* Does that, and minimizes it from θ. The decrement is scaled to compare with NCE_CONVERGED. */
nce_status nce_minimize_loss(nce_context *context, const nce_graph_fit *self, nce_objective *loss,
                             bool rough, double *theta, nce_minimum *minimum);

/* graph.c: the site-wise fit from θ, with the penalties as they are. */
nce_status nce_fit_sites(nce_context *context, double *theta, nce_solution *solution);
/* contrast.c: whether one will follow that. */
bool nce_takes_contrast(const nce_solution *solution);

/* penalties.c. The first tells whether the rows are too few to settle all couplings well. */
bool nce_has_few_rows(const nce_graph_fit *self);
nce_status nce_choose_graph_ridge(nce_context *context, const nce_problem *problem,
                                  nce_solution *solution, double *theta);
/* Under a weak ridge, couplings that the rows hardly settle can put mass far from all of them,
 * where no conditional sees it. Annealing then has trouble, and this takes the ridge of most
 * likelihood. */
nce_status nce_guard_ridge(nce_context *context, nce_graph_fit *self, double *theta);
/* lasso.c: sets `absent`, with zeros for them in θ. It chooses a `lasso` that is NaN. */
nce_status nce_choose_edges(nce_context *context, nce_graph_fit *self, double *lasso,
                            double *theta);

/* selection.c. The second is what the edge of two columns must gain, as χ². */
nce_status nce_find_design_effect(nce_context *context, nce_graph_fit *self, nce_grouping grouping);
double nce_edge_price(const nce_graph_fit *self, size_t a, size_t b);
/* Lowers a penalty from `first`. For each, `try_penalty` gives the extended BIC of its edges, and
 * `keep` follows if that is the best so far. */
typedef struct nce_edge_search {
    nce_status (*try_penalty)(nce_context *context, void *state, double lasso, double *criterion);
    void (*keep)(void *state);
    void *state;
} nce_edge_search;
nce_status nce_follow_penalties(nce_context *context, const nce_graph_fit *self,
                                nce_edge_search search, double first, double *chosen);

/* gaps.c: stochastic EM of the site-wise loss, from θ. Its completions become the fit's rows. */
nce_status nce_complete_graph(nce_context *context, const nce_problem *problem, nce_graph_fit *self,
                              size_t steps, double *theta);

/* modes.c: moves the fields, which the chains' model holds, until its modes have the data's shares.
 * It may make `flat` their base, unless that is NULL.
 */
nce_status nce_balance_modes(nce_context *context, const nce_graph_fit *fit, nce_sampler *model,
                             const double *flat, double *fields);

#endif

/* The steps of the method graph. Until the fit is normalized, θ is that of nce_pairwise for centred
 * statistics, which frees the fields from the couplings; and it ends with c. */
#ifndef NCE_SOLVE_GRAPH_GRAPH_H
#define NCE_SOLVE_GRAPH_GRAPH_H

#include "solve/steps.h"

enum { NCE_MOST_DENSE_WIDTH = 1000 }; /* statistics, for which rows of them are stored */

typedef struct nce_graph_fit {
    nce_pairwise graph;
    nce_source rows;
    double total;              /* of their weights */
    double *means, *variances; /* of the statistics */
    double *base;              /* the fields of independent sites with those means */
    nce_bounds bounds;
    double ridge;
    bool *absent; /* at a · cols + b, for b < a: the pair has no edge. May be NULL */
} nce_graph_fit;

/* losses.c */
nce_status nce_graph_begin(nce_context *context, const nce_pairwise *graph, const nce_source *rows,
                           nce_graph_fit *self);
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

/* penalties.c: sets the ridge, and may move θ towards its estimate. */
nce_status nce_choose_graph_ridge(nce_context *context, nce_graph_fit *self, double *theta);
/* Under a weak ridge, couplings that the rows hardly settle can put mass far from all of them,
 * where no conditional sees it. Annealing then has trouble, and this takes the ridge of most
 * likelihood. */
nce_status nce_guard_ridge(nce_context *context, nce_graph_fit *self, double *theta);
/* lasso.c: sets `absent`, with zeros for them in θ. It chooses a `lasso` that is NaN. */
nce_status nce_choose_edges(nce_context *context, nce_graph_fit *self, nce_grouping grouping,
                            double *lasso, double *theta);

/* self_contrast.c. If the states are few enough, the first lists them, and else gives no rows. */
nce_status nce_list_states(nce_context *context, const nce_pairwise *graph, nce_source *states);
/* Replaces the site-wise loss and its minimum by those of a better contrast, if there is one. */
nce_status nce_improve_graph(nce_context *context, const nce_graph_fit *self,
                             const nce_source *states, nce_objective *loss, nce_minimum *minimum);
/* The log of the total of exp(output) over the rows. */
nce_status nce_log_total(nce_context *context, const nce_model *model, const nce_source *rows,
                         double *log_total);

/* modes.c: moves the fields, which the chains' model holds, until its modes have the data's shares.
 * It may make `flat` their base, unless that is NULL.
 */
nce_status nce_balance_modes(nce_context *context, const nce_graph_fit *fit, nce_gibbs *model,
                             const double *flat, double *fields);

#endif

/* A contrast that recovers what the site-wise fit loses. Its noise is that fit's own samples, whose
 * unknown Z goes into c; or if they are few, all the states, which gives maximum likelihood. */
#include "core/linalg.h"
#include "models/quadratic.h"
#include "solve/graph/graph.h"

#include <string.h>

enum { FIRST_SWEEPS = 30, SWEEPS_BETWEEN = 3, LEAST_COPIES = 8, NOISE_FOR_EACH = 30 };
enum { MOST_STATES = 1 << 16, MOST_VALUES = 100000000, MOST_LISTED = 4000000 };

nce_status nce_list_states(nce_context *context, const nce_pairwise *graph, nce_source *states)
{
    size_t count = 1;
    *states = (nce_source){0};
    for (size_t a = 0; a < graph->cols && count <= MOST_STATES; a++)
        count *= graph->sites[a].levels;
    if (count == 0 || count > MOST_STATES || count * graph->width > MOST_LISTED)
        return NCE_OK;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, count, graph->cols, states));
    for (size_t a = 0, run = 1; a < graph->cols; run *= graph->sites[a++].levels) {
        const nce_site *site = graph->sites + a;
        const double step = (site->high - site->low) / fmax(1, (double)site->levels - 1);
        for (size_t i = 0; i < nce_padded(count); i++)
            nce_source_column(states, a)[i] = site->low + step * (double)(i / run % site->levels);
    }
    return NCE_OK;
}

static void offset_block(const void *model, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_model *self = model;
    self->family->forward(self, block, block->scratch, block->source->offset + block->first);
}

/* Gives the rows a loaded model's outputs as their offsets. */
static nce_status store_offsets(nce_context *context, const nce_model *model, nce_source *rows)
{
    NCE_NEW(context, rows->offset, rows->stride);
    const nce_job job = {offset_block, model, .scratch = model->work,
                         .outputs = {nce_into_offsets(rows)}};
    return nce_run(context, &job, rows, 1, NULL);
}

nce_status nce_log_total(nce_context *context, const nce_model *model, const nce_source *rows,
                         double *log_total)
{
    nce_source own = *rows;
    NCE_TRY(store_offsets(context, model, &own));
    *log_total = nce_softmax(own.offset, own.rows);
    return NCE_OK;
}

/* A loss on the data and that many more sources, whose model has θ loaded. */
static nce_status begin_loss(nce_context *context, const nce_graph_fit *self, size_t noises,
                             const double *theta, nce_source **sources, nce_objective *loss)
{
    nce_model *models;
    NCE_NEW(context, models, 2);
    NCE_NEW(context, *sources, 1 + noises);
    NCE_TRY(nce_quadratic_new(context, self->graph.width, self->graph.begins, models + 1));
    *models = nce_mixture_of(models + 1, 1);
    nce_model_load(models, theta, 1, models->size);
    models->stays_on_cpu = true;
    *loss = (nce_objective){models, &nce_contrastive, *sources, 1 + noises, .stage = "refining"};
    return nce_expand_rows(context, &self->graph, &self->rows, self->means, *sources);
}

static nce_status against_states(nce_context *context, const nce_graph_fit *self,
                                 const nce_source *states, double *theta, nce_objective *loss)
{
    nce_source *sources;
    double log_z;
    NCE_TRY(begin_loss(context, self, 1, theta, &sources, loss));
    NCE_TRY(nce_expand_rows(context, &self->graph, states, self->means, sources + 1));
    NCE_TRY(nce_log_total(context, loss->model, sources + 1, &log_z));
    NCE_NEW(context, sources[1].offset, sources[1].stride);
    context->kernels->shift(sources[1].offset, -log(self->total), nce_padded(states->rows));
    sources[1].is_grid = true;
    loss->estimator = &nce_likelihood;
    theta[self->graph.size] -= log_z;
    return NCE_OK;
}

/* Chains start at the data. Each gives one row to each source of noise. */
static nce_status against_samples(nce_context *context, const nce_graph_fit *self,
                                  const double *theta, nce_objective *loss)
{
    const nce_pairwise *graph = &self->graph;
    const size_t count = (size_t)fmin(ceil(self->total),
                                      (double)MOST_VALUES / (double)(LEAST_COPIES * graph->width));
    const size_t copies =
        nce_max(LEAST_COPIES, NOISE_FOR_EACH * nce_graph_freedom(self) / count + 1);
    nce_source *sources, chains;
    nce_gibbs model;
    double *plain;
    NCE_TRY(begin_loss(context, self, copies, theta, &sources, loss));
    NCE_NEW(context, plain, graph->size);
    nce_shift_fields(graph, self->means, -1, memcpy(plain, theta, graph->size * sizeof *theta));
    NCE_TRY(nce_gibbs_new(context, graph, plain, self->base, &model));
    NCE_TRY(nce_source_resample(context, &self->rows, count, &chains));
    chains.weight = 1;
    chains.is_data = false;
    for (size_t s = 0; s <= copies; s++) {
        NCE_TRY(nce_context_progress(context, "drawing noise", (double)s / (double)(copies + 1)));
        if (s) {
            const nce_walk walk = {s > 1 ? SWEEPS_BETWEEN : FIRST_SWEEPS, .first = 1};
            NCE_TRY(nce_run_chains(context, &model, walk, &chains, &chains));
            NCE_TRY(nce_expand_rows(context, graph, &chains, self->means, sources + s));
        }
        NCE_TRY(store_offsets(context, loss->model, sources + s));
        context->kernels->shift(sources[s].offset, log((double)(copies * count) / self->total),
                                nce_padded(sources[s].rows));
    }
    return NCE_OK;
}

/* The step is worth its noise if it is twice as long as the noise alone would make it. Its squared
 * length, in standard errors, is in proportion to the fall of the loss. */
static bool is_gain(const nce_graph_fit *self, const nce_objective *loss, double fall)
{
    const double ratio = nce_total_weight(loss->sources + 1, loss->count - 1) / self->total;
    return (1 + ratio) * fall > (double)nce_graph_freedom(self);
}

/* With fewer rows than parameters, the fit would learn its noise. */
nce_status nce_improve_graph(nce_context *context, const nce_graph_fit *self,
                             const nce_source *states, nce_objective *loss, nce_minimum *minimum)
{
    const size_t size = self->graph.size + 1;
    if (!states->rows &&
        (self->total < (double)nce_graph_freedom(self) || self->graph.width > NCE_MOST_DENSE_WIDTH))
        return NCE_OK;
    nce_allocation *mark = nce_memory_mark(context);
    nce_objective better;
    nce_minimum found = {0};
    double *theta, before;
    NCE_NEW(context, theta, size);
    memcpy(theta, minimum->theta, size * sizeof *theta);
    NCE_TRY(states->rows ? against_states(context, self, states, theta, &better)
                         : against_samples(context, self, theta, &better));
    NCE_TRY(nce_constrain_loss(context, self, &better));
    NCE_TRY(nce_objective_value(context, &better, theta, &before));
    if (isfinite(before))
        NCE_TRY(nce_minimize_loss(context, self, &better, false, theta, &found));
    if (!found.theta || !(states->rows || is_gain(self, &better, before - *found.values))) {
        nce_memory_release(context, mark);
        return NCE_OK;
    }
    found.theta = memcpy(minimum->theta, theta, size * sizeof *theta);
    *loss = better;
    *minimum = found;
    return NCE_OK;
}

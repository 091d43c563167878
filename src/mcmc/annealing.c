#include "mcmc/annealing.h"

#include "core/linalg.h"

#include <math.h>

enum { CHAINS = 256, FEWEST_STEPS = 40, USUAL_STEPS = 400, SETTLING = 100, BASE_SETTLING = 30 };
enum {
    LEAST_POOL = 1024,
    MOST_POOL = 8192,
    DRAWS_A_CHAIN = 8,
    MOST_POOL_EFFORT = 16,
    MOST_EFFORT = 256
};
static const double GOOD_ERROR = 0.03, FAIR_ERROR = 0.08, MOST_ERROR = 0.25; /* nats */
/* Multiplications in one way: at first; to reach a good error; and to reach a fair one. */
static const double USUAL_WORK = 3e10, MORE_WORK = 6e10, MOST_WORK = 4e11;

static size_t count_steps(const nce_gibbs *model, size_t chains, size_t effort)
{
    const double affordable =
        USUAL_WORK / (nce_gibbs_cost(model) * (double)nce_min(chains, LEAST_POOL));
    return effort * (size_t)fmax(FEWEST_STEPS, fmin(USUAL_STEPS, affordable));
}

static double work_of(const nce_gibbs *model, size_t chains, size_t effort)
{
    return nce_gibbs_cost(model) * (double)(chains * count_steps(model, chains, effort));
}

static nce_status weigh_chains(nce_context *context, nce_gibbs *model, nce_walk walk,
                               const nce_source *starts, nce_population *self)
{
    const size_t chains = starts->rows;
    NCE_NEW(context, walk.log_weights, nce_padded(chains));
    NCE_TRY(nce_run_chains(context, model, walk, starts, &self->rows));
    self->rows.counts = walk.log_weights;
    self->rows.weight = 1;
    self->log_mean = nce_softmax(walk.log_weights, chains) - log((double)chains);
    self->effective = 1 / nce_dot(walk.log_weights, walk.log_weights, chains);
    return NCE_OK;
}

static nce_status anneal_once(nce_context *context, nce_gibbs *model, size_t chains, size_t effort,
                              nce_population *self)
{
    const nce_pairwise *graph = model->graph;
    nce_source starts;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, chains, graph->cols, &starts));
    for (size_t a = 0; a < graph->cols; a++) {
        const nce_site *site = graph->sites + a;
        context->kernels->shift(nce_source_column(&starts, a),
                                site->levels ? site->low : fmin(fmax(0, site->low), site->high),
                                nce_padded(chains));
    }
    const nce_walk walk = {graph->sites->levels ? 1 : BASE_SETTLING,
                           count_steps(model, chains, effort), 0, 1};
    return weigh_chains(context, model, walk, &starts, self);
}

size_t nce_many_chains(const nce_gibbs *model)
{
    return (size_t)fmin(MOST_POOL, USUAL_WORK / (nce_gibbs_cost(model) * USUAL_STEPS));
}

nce_status nce_anneal(nce_context *context, nce_gibbs *model, size_t rows, nce_population *self,
                      bool *even)
{
    const size_t chains = nce_max(LEAST_POOL, rows);
    for (size_t effort = 1;; effort *= 4) {
        NCE_TRY(anneal_once(context, model, chains, effort, self));
        *even = self->effective > (double)chains / 16;
        if (self->effective > (double)chains / 3 || effort == MOST_POOL_EFFORT ||
            work_of(model, LEAST_POOL, 4 * effort) > MORE_WORK)
            return NCE_OK;
    }
}

bool nce_bridge_agrees(const nce_bridge *self)
{
    return self->error < MOST_ERROR;
}

nce_status nce_find_bridge(nce_context *context, nce_gibbs *model, const nce_source *data,
                           bool quick, nce_bridge *self)
{
    double base;
    nce_source starts;
    NCE_TRY(nce_independent_log_z(context, model->graph, model->base, &base));
    NCE_TRY(nce_source_resample(context, data, CHAINS, &starts));
    for (size_t effort = 1;; effort *= 4) {
        const size_t steps = count_steps(model, CHAINS, effort);
        nce_population there, back;
        NCE_TRY(nce_context_progress(context, "finding log Z", 0));
        NCE_TRY(anneal_once(context, model, CHAINS, effort, &there));
        NCE_TRY(nce_context_progress(context, "finding log Z", 0.5));
        NCE_TRY(weigh_chains(context, model, (nce_walk){nce_max(SETTLING, steps / 4), steps, 1, 0},
                             &starts, &back));
        const double gap = there.log_mean + back.log_mean,
                     variance = 1 / there.effective + 1 / back.effective - 2.0 / CHAINS;
        *self = (nce_bridge){base + there.log_mean - gap / 2, sqrt(fabs(variance) + gap * gap) / 2,
                             base + there.log_mean, base - back.log_mean};
        if (quick || !(self->error > GOOD_ERROR) || effort == MOST_EFFORT ||
            work_of(model, CHAINS, 4 * effort) > (self->error > FAIR_ERROR ? MOST_WORK : MORE_WORK))
            return NCE_OK;
    }
}

/* Each row starts at an annealed chain, drawn by its weight, and goes on until it has forgotten all
 * but that chain's mode. */
nce_status nce_draw_annealed(nce_context *context, nce_gibbs *model, size_t rows, nce_source *drawn,
                             bool *even)
{
    nce_population pool;
    size_t *order;
    NCE_TRY(nce_anneal(context, model,
                       nce_max(nce_min(rows, nce_many_chains(model)), rows / DRAWS_A_CHAIN), &pool,
                       even));
    if (!*even)
        pool.rows.counts = NULL;
    NCE_TRY(nce_source_resample(context, &pool.rows, rows, drawn));
    NCE_NEW(context, order, rows);
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SAMPLE, 0);
    for (size_t i = 0; i < rows; i++) { /* a shuffle parts the rows of one chain */
        const size_t other = (size_t)(nce_random_uniform(&random) * (double)(i + 1));
        order[i] = order[other];
        order[other] = i;
    }
    NCE_TRY(nce_source_gather(context, drawn, order, rows, &pool.rows));
    return nce_run_chains(context, model, (nce_walk){SETTLING, .first = 1}, &pool.rows, drawn);
}

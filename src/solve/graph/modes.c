/* Neither conditionals nor chains from the data see how distant modes share the mass, but annealed
 * chains do. Modes lie apart along the data's principal axes, so along each of those the fields are
 * moved until the weighted chains have the data's mean. */
#include "core/linalg.h"
#include "solve/graph/graph.h"

enum { AXES = 4, AXIS_ROWS = 128, MOST_ROUNDS = 6, HALVINGS = 40, FEWEST_CHAINS = 20 };
static const double SURE = 4.5, CLOSE = 2; /* in standard errors of the chains' mean */
static const double MOST_TILT = 200;       /* nats, across the chains */

/* They are sums of the centred rows. The field of a square stays, since it has a bound. */
static nce_status find_axes(nce_context *context, const nce_graph_fit *self, double **axes)
{
    const size_t width = self->graph.width;
    nce_source rows, statistics;
    double *gram, values[AXIS_ROWS];
    NCE_TRY(nce_source_resample(context, &self->rows, AXIS_ROWS, &rows));
    NCE_TRY(nce_expand_rows(context, &self->graph, &rows, self->means, &statistics));
    NCE_NEW(context, gram, (size_t)AXIS_ROWS * AXIS_ROWS);
    NCE_NEW(context, *axes, AXES * width);
    const size_t step = 1 + self->graph.kind->has_square;
    for (size_t j = 0; j < width; j += step)
        for (size_t i = 0; i < AXIS_ROWS; i++)
            nce_add_scaled(gram + i * AXIS_ROWS, nce_source_column(&statistics, j)[i],
                           nce_source_column(&statistics, j), i + 1);
    NCE_TRY(nce_eigen(context, gram, AXIS_ROWS, values));
    for (size_t k = 0; k < AXES && values[k] > 1e-9 * *values; k++)
        for (size_t j = 0; j < width; j += step)
            (*axes)[k * width + j] =
                nce_dot(gram + k * AXIS_ROWS, nce_source_column(&statistics, j), AXIS_ROWS);
    return NCE_OK;
}

/* Chains along one axis, where the data's mean is 0. */
typedef struct line {
    size_t count;
    double *places, *log_weights, *weights;
} line;

/* Their mean, once their weights are multiplied by exp(tilt · place). */
static double mean_at(const line *self, double tilt, double *effective)
{
    for (size_t i = 0; i < self->count; i++)
        self->weights[i] = self->log_weights[i] + tilt * self->places[i];
    nce_softmax(self->weights, self->count);
    *effective = 1 / nce_dot(self->weights, self->weights, self->count);
    return nce_dot(self->weights, self->places, self->count);
}

/* It stops short where too few chains would be left. 0 if the mean is within `limit` errors. */
static double find_tilt(const line *self, double limit)
{
    double effective;
    const double mean = mean_at(self, 0, &effective),
                 spread =
                     sqrt(nce_dot(self->places, self->places, self->count) / (double)self->count);
    if (!(fabs(mean) > limit * spread / sqrt(effective)))
        return 0;
    double near = 0, far = -copysign(MOST_TILT / spread, mean);
    for (size_t step = 0; step < HALVINGS; step++) {
        const double middle = (near + far) / 2;
        const bool is_short = mean_at(self, middle, &effective) * mean > 0;
        *(is_short && effective > FEWEST_CHAINS ? &near : &far) = middle;
    }
    return near;
}

static nce_status tilt_once(nce_context *context, const nce_graph_fit *self, nce_gibbs *model,
                            const double *axes, bool *suspects, double *fields, bool *moved)
{
    const size_t width = self->graph.width;
    nce_population pool;
    nce_source statistics;
    bool even;
    NCE_TRY(nce_anneal(context, model, 0, &pool, &even));
    NCE_TRY(nce_expand_rows(context, &self->graph, &pool.rows, self->means, &statistics));
    line chains = {pool.rows.rows, .log_weights = pool.rows.counts};
    NCE_NEW(context, chains.weights, chains.count);
    for (size_t i = 0; i < chains.count; i++)
        chains.log_weights[i] = log(chains.log_weights[i]);
    *moved = false;
    for (size_t k = 0; k < AXES && pool.effective > FEWEST_CHAINS; k++, axes += width) {
        NCE_NEW(context, chains.places, chains.count);
        for (size_t j = 0; j < width; j++)
            nce_add_scaled(chains.places, axes[j], nce_source_column(&statistics, j), chains.count);
        const double tilt = find_tilt(&chains, suspects[k] ? CLOSE : SURE);
        nce_add_scaled(fields, tilt, axes, width);
        nce_add_scaled(chains.log_weights, tilt, chains.places, chains.count);
        suspects[k] |= tilt != 0;
        *moved |= tilt != 0;
    }
    return NCE_OK;
}

nce_status nce_balance_modes(nce_context *context, const nce_graph_fit *self, nce_gibbs *model,
                             double *fields)
{
    double *axes;
    bool suspects[AXES] = {0}, moved = true;
    NCE_TRY(find_axes(context, self, &axes));
    for (size_t round = 0; moved && round < MOST_ROUNDS; round++) {
        nce_allocation *mark = nce_memory_mark(context);
        NCE_TRY(nce_context_progress(context, "weighing the modes", (double)round / MOST_ROUNDS));
        NCE_TRY(tilt_once(context, self, model, axes, suspects, fields, &moved));
        nce_memory_release(context, mark);
    }
    return NCE_OK;
}

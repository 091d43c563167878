/* Neither conditionals nor chains from the data see how distant modes share the mass, but annealed
 * chains do. Modes lie apart along the data's principal axes, so along each of those the fields are
 * moved until the weighted chains have the data's mean.
 *
 * From a base that leans to the largest mode, no chain may reach the others. It is then made flat.
 */
#include "core/linalg.h"
#include "mcmc/gibbs.h"
#include "solve/graph/graph.h"

#include <stdlib.h>
#include <string.h>

enum { AXES = 4, AXIS_ROWS = 128, PLACED_ROWS = 1024, MOST_ROUNDS = 7, HALVINGS = 40 };
enum { FEWEST_CHAINS = 20 };
static const double SUSPECT = 2.5, SURE = 4, CLOSE = 2; /* in standard errors of the chains' mean */
static const double TAIL = 0.005, MOST_BEYOND = 0.025;  /* shares of the chains, and of the data */
static const double MOST_TILT = 200;                    /* nats, across the chains */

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
    for (size_t j = 0; j < width; j++)
        for (size_t i = 0; self->graph.is_coupled[j] && i < AXIS_ROWS; i++)
            nce_add_scaled(gram + i * AXIS_ROWS, nce_source_column(&statistics, j)[i],
                           nce_source_column(&statistics, j), i + 1);
    NCE_TRY(nce_eigen(context, gram, AXIS_ROWS, values));
    for (size_t k = 0; k < AXES && values[k] > 1e-9 * *values; k++)
        for (size_t j = 0; j < width; j++)
            (*axes)[k * width + j] =
                self->graph.is_coupled[j] *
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
    double effective, variance = 0;
    const double mean = mean_at(self, 0, &effective),
                 spread =
                     sqrt(nce_dot(self->places, self->places, self->count) / (double)self->count);
    for (size_t i = 0; i < self->count; i++)
        variance += pow(self->weights[i] * (self->places[i] - mean), 2);
    if (!(fabs(mean) > limit * sqrt(variance)))
        return 0;
    double near = 0, far = -copysign(MOST_TILT / spread, mean);
    for (size_t step = 0; step < HALVINGS; step++) {
        const double middle = (near + far) / 2;
        const bool is_short = mean_at(self, middle, &effective) * mean > 0;
        *(is_short && effective > FEWEST_CHAINS ? &near : &far) = middle;
    }
    return near;
}

typedef struct balancing {
    const nce_graph_fit *fit;
    nce_sampler *model;
    double *axes, *rows; /* the second has the sorted places of some rows on each axis */
    bool tilted[AXES];
} balancing;

typedef struct placed_chains {
    nce_population pool;
    double *places; /* on each axis */
    double beyond;  /* the largest share of the data that lies past nearly all the chains */
} placed_chains;

static nce_status place(nce_context *context, const balancing *self, const nce_source *rows,
                        double **places)
{
    const size_t width = self->fit->graph.width;
    nce_source statistics;
    NCE_NEW(context, *places, AXES * rows->rows);
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(nce_expand_rows(context, &self->fit->graph, rows, self->fit->means, &statistics));
    for (size_t t = 0; t < AXES * width; t++)
        nce_add_scaled(*places + t / width * rows->rows, self->axes[t],
                       nce_source_column(&statistics, t % width), rows->rows);
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status run_chains(nce_context *context, const balancing *self, bool many,
                             placed_chains *out)
{
    double *sorted;
    NCE_TRY(nce_anneal(context, self->model, many ? nce_many_chains(self->model) : 0, &out->pool));
    NCE_TRY(place(context, self, &out->pool.rows, &out->places));
    const size_t count = out->pool.rows.rows, tail = (size_t)(TAIL * (double)count);
    NCE_NEW(context, sorted, count);
    out->beyond = 0;
    for (size_t k = 0; k < AXES; k++) {
        const double *rows = self->rows + k * PLACED_ROWS;
        qsort(memcpy(sorted, out->places + k * count, count * sizeof *sorted), count,
              sizeof *sorted, nce_compare_doubles);
        const double above =
            1 - nce_share_below(rows, PLACED_ROWS, sorted[count - 1 - tail] + 1e-6);
        out->beyond =
            fmax(out->beyond, fmax(above, nce_share_below(rows, PLACED_ROWS, sorted[tail] - 1e-6)));
    }
    return NCE_OK;
}

/* Keeps the flat base if its chains miss far less of the data. */
static nce_status try_flat_base(nce_context *context, const balancing *self, const double *flat,
                                placed_chains *chains)
{
    const double *before = self->model->gibbs->base;
    placed_chains other;
    self->model->gibbs->base = flat;
    NCE_TRY(run_chains(context, self, false, &other));
    if (other.beyond < chains->beyond / 2 && other.pool.effective > FEWEST_CHAINS)
        *chains = other;
    else
        self->model->gibbs->base = before;
    return NCE_OK;
}

/* With no `fields`, it only tells whether they may need to move. */
static nce_status tilt(nce_context *context, balancing *self, const placed_chains *found,
                       double *fields, bool *needed)
{
    const size_t width = self->fit->graph.width;
    line chains = {found->pool.rows.rows, found->places, found->pool.rows.counts};
    NCE_NEW(context, chains.weights, chains.count);
    for (size_t i = 0; i < chains.count; i++)
        chains.log_weights[i] = log(chains.log_weights[i]);
    *needed = false;
    for (size_t k = 0; k < AXES && found->pool.effective > FEWEST_CHAINS; k++) {
        const double amount = find_tilt(&chains, !fields           ? SUSPECT
                                                 : self->tilted[k] ? CLOSE
                                                                   : SURE);
        if (fields && amount != 0) {
            nce_add_scaled(fields, amount, self->axes + k * width, width);
            nce_add_scaled(chains.log_weights, amount, chains.places, chains.count);
            self->tilted[k] = true;
        }
        *needed |= amount != 0;
        chains.places += chains.count;
    }
    return NCE_OK;
}

/* By Sarle's coefficient, (skewness² + 1) / kurtosis, which is 5/9 for a uniform density. */
static bool is_bimodal(const double *places)
{
    double second = 0, third = 0, fourth = 0;
    for (const double *x = places; x < places + PLACED_ROWS; x++) {
        second += pow(*x, 2) / PLACED_ROWS;
        third += pow(*x, 3) / PLACED_ROWS;
        fourth += pow(*x, 4) / PLACED_ROWS;
    }
    return 9 * (third * third / second + second * second) > 5 * fourth;
}

nce_status nce_balance_modes(nce_context *context, const nce_graph_fit *fit, nce_sampler *model,
                             const double *flat, double *fields)
{
    balancing self = {fit, model};
    nce_source rows;
    bool needed = true;
    NCE_TRY(find_axes(context, fit, &self.axes));
    NCE_TRY(nce_source_resample(context, &fit->rows, PLACED_ROWS, &rows));
    NCE_TRY(place(context, &self, &rows, &self.rows));
    for (size_t k = 0; k < AXES; k++)
        qsort(self.rows + k * PLACED_ROWS, PLACED_ROWS, sizeof *self.rows, nce_compare_doubles);
    for (size_t round = 0; needed && round < MOST_ROUNDS; round++) {
        nce_allocation *mark = nce_memory_mark(context);
        placed_chains chains;
        NCE_TRY(nce_context_progress(context, "weighing the modes", (double)round / MOST_ROUNDS));
        NCE_TRY(run_chains(context, &self, round > 0, &chains));
        if (chains.beyond > MOST_BEYOND && flat && model->gibbs->base != flat &&
            round < (model->gibbs->is_hasty ? 1 : 3))
            NCE_TRY(try_flat_base(context, &self, flat, &chains));
        NCE_TRY(tilt(context, &self, &chains, round ? fields : NULL, &needed));
        needed |= round == 0 && is_bimodal(self.rows); /* a few chains miss a small fault */
        nce_memory_release(context, mark);
    }
    return NCE_OK;
}

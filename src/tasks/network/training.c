/* NCE by minibatches: first against the base, and then against the fit's own samples, which are
 * renewed every few steps. Each run of the loop is twice as long as the last, while the held-out
 * rows still gain. */
#include "estimators/descent.h"
#include "tasks/network/network.h"

#include <string.h>

enum {
    BATCH = 256,
    RATIO = 2,
    POOL = 1 << 15,
    FIRST_RUN = 2000,
    RUNS = 2,
    RENEWAL = 200,
    SHARES = 8
};
static const double RATE = 1e-2, WORTH_A_RUN = 0.003; /* the second in nats a row */
static const double MOST_WEIGHT = 500;                /* of a draw, over their mean */

typedef struct training {
    nce_network *network;
    const nce_source *rows, *held;
    nce_descent descent;
    nce_source pools[2], batches[2]; /* of the data and of the noise */
    nce_random random;
    size_t renewals;
    nce_network best;
    double best_gain;
} training;

static double log_mean_weight(const nce_network *network, const nce_source *drawn)
{
    double total = 0;
    for (size_t i = 0; i < drawn->rows; i++)
        total += exp(nce_tilt_of(network, drawn->offset[i]));
    return log(total / (double)drawn->rows);
}

/* The cap is the highest output on the data, unless so few draws would then be accepted. */
static void set_cap(nce_network *network, const nce_source *seen, const nce_source *drawn)
{
    network->share = 1;
    network->cap = -INFINITY;
    for (size_t i = 0; i < seen->rows; i++)
        network->cap = fmax(network->cap, seen->offset[i]);
    for (int tries = 0; tries < 20 && log_mean_weight(network, drawn) < -log(MOST_WEIGHT); tries++)
        network->cap += log_mean_weight(network, drawn) + log(MOST_WEIGHT / 2);
}

/* Keeps the network with the share of it that the held-out rows like best, if that is a record. */
static nce_status judge(nce_context *context, training *self, const nce_source *drawn)
{
    nce_network trial = *self->network;
    double *outputs;
    NCE_TRY(nce_run_network(context, &trial, self->held, &outputs));
    for (size_t s = 1; s <= SHARES; s++) {
        trial.share = (double)s / SHARES;
        double gain = -log_mean_weight(&trial, drawn);
        for (size_t i = 0; i < self->held->rows; i++)
            gain += nce_tilt_of(&trial, outputs[i]) / (double)self->held->rows;
        if (!(gain > self->best_gain))
            continue;
        self->best_gain = gain;
        self->best.share = trial.share;
        self->best.cap = trial.cap;
        memcpy(self->best.theta, trial.theta, trial.model.size * sizeof *trial.theta);
    }
    return NCE_OK;
}

static void copy_row(const nce_source *from, size_t row, const nce_source *to, size_t place)
{
    for (size_t j = 0; j < from->cols; j++)
        nce_source_column(to, j)[place] = nce_source_column(from, j)[row];
    to->offset[place] = from->offset[row];
}

/* The noise is the base's draws, resampled by their weights. Each row's offset is the log ratio of
 * that noise to the base, since the base is common to both sides. */
static nce_status renew(nce_context *context, training *self)
{
    nce_network *network = self->network;
    nce_allocation *mark = nce_memory_mark(context);
    nce_source seen, drawn, own;
    size_t *rows;
    NCE_NEW(context, rows, self->pools->rows);
    for (size_t i = 0; i < self->pools->rows; i++)
        rows[i] = self->rows->rows > POOL ? nce_random_below(&self->random, self->rows->rows) : i;
    NCE_TRY(nce_source_gather(context, self->rows, rows, self->pools->rows, &seen));
    double *outputs;
    NCE_TRY(nce_run_network(context, network, &seen, &outputs));
    seen.offset = outputs;
    NCE_TRY(nce_propose(context, network, POOL, self->renewals, &drawn));
    set_cap(network, &seen, &drawn);
    if (!isfinite(network->cap))
        return NCE_FAIL(context, NCE_ERROR_NUMERIC,
                        "the network gives no finite value on the rows");
    if (!self->renewals++) /* c, with which the untrained network's mean weight is 1 */
        network->theta[network->model.size - 1] = -network->cap - log_mean_weight(network, &drawn);
    network->share = self->renewals > 1;
    NCE_TRY(network->share > 0 ? judge(context, self, &drawn) : NCE_OK);
    const double level = log(RATIO) - log_mean_weight(network, &drawn);
    NCE_NEW(context, drawn.counts, drawn.stride);
    for (size_t i = 0; i < POOL; i++)
        drawn.counts[i] = exp(drawn.offset[i] = nce_tilt_of(network, drawn.offset[i]) + level);
    NCE_TRY(nce_source_resample(context, &drawn, POOL, &own));
    for (size_t i = 0; i < POOL; i++)
        copy_row(&own, i, &self->pools[1], i);
    for (size_t i = 0; i < seen.rows; i++) {
        seen.offset[i] = nce_tilt_of(network, seen.offset[i]) + level;
        copy_row(&seen, i, self->pools, i);
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status next_batch(nce_context *context, void *user)
{
    (void)context;
    training *self = user;
    for (size_t s = 0; s < 2; s++)
        for (size_t i = 0; i < self->batches[s].rows; i++)
            copy_row(self->pools + s, nce_random_below(&self->random, self->pools[s].rows),
                     self->batches + s, i);
    return NCE_OK;
}

static nce_status after_step(nce_context *context, void *user)
{
    training *self = user;
    return self->descent.step % RENEWAL ? NCE_OK : renew(context, self);
}

static nce_status make_room(nce_context *context, training *self)
{
    const size_t sizes[] = {nce_min(self->rows->rows, POOL), POOL, BATCH, (size_t)RATIO * BATCH};
    for (size_t s = 0; s < NCE_LENGTH(sizes); s++) {
        nce_source *own = s < 2 ? self->pools + s : self->batches + s - 2;
        NCE_TRY(nce_source_new(context, NCE_COLUMNS, sizes[s], self->rows->cols, own));
        NCE_NEW(context, own->offset, own->stride);
        own->is_data = s % 2 == 0;
        own->weight = 1.0 / BATCH;
    }
    NCE_NEW(context, self->best.theta, self->network->model.size);
    return nce_descent_new(
        context, (nce_objective){&self->network->model, &nce_contrastive, self->batches, 2}, 0,
        &self->descent);
}

nce_status nce_train_density(nce_context *context, const nce_source *rows, const nce_source *held,
                             nce_network *self, size_t *steps)
{
    const size_t size = self->model.size;
    training state = {self, rows, held, .best = *self,
                      .random = nce_random_stream(context->seed, NCE_RANDOM_BATCH, 0)};
    nce_descent *descent = &state.descent;
    NCE_TRY(make_room(context, &state));
    memcpy(state.best.theta, self->theta, size * sizeof *self->theta);
    self->theta = memcpy(descent->adam.x, self->theta, size * sizeof *self->theta);
    for (size_t j = 0; j < size; j++)
        descent->adam.scales[j] = RATE;
    descent->before = next_batch;
    descent->after = after_step;
    descent->user = &state;
    NCE_TRY(renew(context, &state));
    *steps = 0;
    for (double before = -INFINITY;
         descent->steps < FIRST_RUN << (RUNS - 1) && state.best_gain > before + WORTH_A_RUN;) {
        before = state.best_gain;
        descent->step = 0;
        descent->steps = nce_max(FIRST_RUN, 2 * descent->steps);
        NCE_TRY(nce_descend(context, descent));
        *steps += descent->steps;
    }
    *self = state.best;
    return NCE_OK;
}

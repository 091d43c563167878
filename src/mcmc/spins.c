#include "mcmc/spins.h"

#include <math.h>
#include <string.h>

enum { CHAINS = 256, FIRST_STEPS = 400, SETTLING = 100, SPARE = 6 };
static const double GOOD_ERROR = 0.03, MOST_PRODUCTS = 1e11, GREATEST_MEAN = 0.999;

/* The target's log density is the base's, plus a share of the gap from that to the model's. */
typedef struct walk {
    const nce_spin_model *model;
    const double *base; /* fields */
    uint64_t seed, round;
    size_t settling, steps; /* sweeps at the first share, and then towards the last */
    double first, last;
    double *log_weights;
} walk;

static void find_field(const walk *self, const nce_block *spins, size_t a, double *field)
{
    const size_t d = self->model->cols;
    const double bias = self->model->fields[a] - self->base[a];
    nce_block_project(spins, &(nce_directions){1, d, d, self->model->couplings + a * d}, &bias,
                      field);
}

/* It keeps each row's gap up to date. `spare` has SPARE vectors. */
static void sweep(const walk *self, const nce_block *spins, double share, size_t number,
                  double *gaps, double *spare)
{
    const size_t n = spins->padded, d = self->model->cols;
    double *field = spare, *chance = field + n, *uniforms = chance + n;
    for (size_t a = 0; a < d; a++) {
        double *spin = (double *)nce_block_column(spins, a);
        const double *uniform = uniforms + a % 4 * n;
        if (a % 4 == 0)
            spins->kernels->uniforms(uniforms, self->seed, spins->first,
                                     (self->round + 1) << 44 | (number * d + a), n);
        find_field(self, spins, a, field);
        for (size_t i = 0; i < n; i++)
            chance[i] = 2 * (share * field[i] + self->base[a]);
        nce_block_map(spins, NCE_SIGMOID, chance, chance);
        for (size_t i = 0; i < n; i++) {
            const double drawn = copysign(1, chance[i] - uniform[i]);
            gaps[i] += (drawn - spin[i]) * field[i];
            spin[i] = drawn;
        }
    }
}

static void walk_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const walk *self = arguments;
    const size_t n = block->padded, d = self->model->cols;
    double *gaps = block->scratch + d * n, *weights = gaps + n, *spare = weights + n;
    nce_block_copy(block, block->scratch);
    const nce_block spins = nce_block_of_vectors(block, block->scratch, d);
    memset(gaps, 0, 2 * n * sizeof *gaps);
    for (size_t a = 0; a < d && self->steps; a++) { /* each coupling comes twice */
        find_field(self, &spins, a, spare);
        block->kernels->shift(spare, self->model->fields[a] - self->base[a], n);
        nce_block_map_with(block, NCE_MULTIPLY, spare, spare, 0.5);
        block->kernels->multiply_add(gaps, spare, nce_block_column(&spins, a), n);
    }
    for (size_t s = 0; s < self->settling; s++)
        sweep(self, &spins, self->first, s, gaps, spare);
    for (size_t s = 1; s <= self->steps; s++) {
        const double step = (self->last - self->first) / (double)self->steps;
        nce_block_add(block, weights, step, gaps);
        sweep(self, &spins, self->first + step * (double)s, self->settling + s, gaps, spare);
    }
    if (self->log_weights)
        memcpy(self->log_weights + block->first, weights, block->rows * sizeof *weights);
}

static nce_status run_walk(nce_context *context, walk self, const nce_source *from,
                           const nce_source *to)
{
    self.seed = context->seed;
    const nce_job job = {walk_block, &self, .scratch = from->cols + 2 + SPARE,
                         .outputs = {nce_into_array(self.log_weights, sizeof(double))},
                         .target = to};
    return nce_run(context, &job, from, 1, NULL);
}

nce_status nce_run_spins(nce_context *context, const nce_spin_model *model, const nce_source *from,
                         size_t sweeps, uint64_t round, nce_source *to)
{
    NCE_TRY(nce_source_new_like(context, from, NCE_COLUMNS, from->cols, to));
    to->counts = from->counts;
    return run_walk(
        context, (walk){model, model->fields, .round = 64 + round, .settling = sweeps, .first = 1},
        from, to);
}

/* The log of the mean weight, and its variance. */
static nce_status anneal(nce_context *context, walk self, const nce_source *starts,
                         double *log_mean, double *variance)
{
    double weights[CHAINS], top = -INFINITY, total = 0, squares = 0;
    self.log_weights = weights;
    NCE_TRY(run_walk(context, self, starts, NULL));
    for (size_t i = 0; i < CHAINS; i++)
        top = fmax(top, weights[i]);
    for (size_t i = 0; i < CHAINS; i++) {
        total += exp(weights[i] - top);
        squares += exp(2 * (weights[i] - top));
    }
    *log_mean = top + log(total / CHAINS);
    *variance = fmax(0, squares / (total * total) - 1.0 / CHAINS);
    return NCE_OK;
}

nce_status nce_bridge_spins(nce_context *context, const nce_spin_model *model, const double *means,
                            const nce_source *data, nce_bridge *bridge)
{
    const size_t d = model->cols;
    size_t rows[CHAINS];
    double *base, log_base = 0, there, back, variances[2];
    nce_source starts;
    NCE_NEW(context, base, d);
    for (size_t a = 0; a < d; a++) {
        base[a] = atanh(GREATEST_MEAN * means[a]);
        log_base += log(2 * cosh(base[a]));
    }
    for (size_t i = 0; i < CHAINS; i++)
        rows[i] = i * data->rows / CHAINS;
    NCE_TRY(nce_source_gather(context, data, rows, CHAINS, &starts));
    for (size_t steps = FIRST_STEPS, round = 0;; steps *= 4, round += 2) {
        NCE_TRY(nce_context_progress(context, "finding log Z", 0));
        NCE_TRY(anneal(context, (walk){model, base, 0, round, 1, steps, 0, 1}, &starts, &there,
                       variances));
        NCE_TRY(anneal(context,
                       (walk){model, base, 0, round + 1, SETTLING + steps / 4, steps, 1, 0},
                       &starts, &back, variances + 1));
        *bridge = (nce_bridge){log_base + (there - back) / 2,
                               sqrt(variances[0] + variances[1] + pow(there + back, 2)) / 2,
                               log_base + there, log_base - back};
        if (bridge->error < GOOD_ERROR ||
            8.0 * CHAINS * (double)(steps * (d + 30) * d) > MOST_PRODUCTS)
            return NCE_OK;
    }
}

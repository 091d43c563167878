/* The automatic noise for binary columns: each spin by logistic regression on those before it.
 * A share of the rows is drawn with weaker logits, to reach what lies around the data.
 * The values are one line for each column, of which only the earlier spins' part is used. */
#include "core/linalg.h"
#include "estimators/objective.h"
#include "noise/noise.h"

#include <math.h>
#include <string.h>

enum { LEVELS = 3, MOST_ROWS = 20000 };
static const double STRENGTHS[LEVELS] = {1, 0.6, 0.15}, SHARES[LEVELS] = {0.75, 0.2, 0.05};
static const double RIDGE = 2;

static double spin(const nce_noise *self, size_t column, double value)
{
    return value == self->space->domains[column].high ? 1 : -1;
}

/* Column 0 of `spins` is ones, so that the first j + 1 columns predict spin j. */
static nce_status regress(nce_context *context, nce_source spins, size_t j, double *line)
{
    nce_allocation *mark = nce_memory_mark(context);
    size_t *labels;
    double *ridge;
    NCE_NEW(context, labels, spins.rows);
    NCE_NEW(context, ridge, j + 1);
    for (size_t i = 0; i < spins.rows; i++)
        labels[i] = nce_source_column(&spins, j + 1)[i] < 0;
    for (size_t i = 0; i <= j; i++)
        ridge[i] = RIDGE;
    spins.labels = labels;
    spins.cols = j + 1;
    nce_model linear;
    NCE_TRY(nce_model_new(context, &(nce_definition){&nce_linear, j + 1}, 1, &linear));
    const nce_objective objective = {&linear, &nce_multinomial, &spins, 1, ridge, .scales = ridge};
    nce_minimum minimum;
    NCE_TRY(nce_objective_minimize(context, &objective, line, 1, (nce_stopping){0.01, 0.01, 200},
                                   &minimum));
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status fit(nce_context *context, const nce_source *data, nce_noise *self)
{
    const size_t d = self->cols;
    nce_source sample, spins;
    self->count = d * (d + 1) / 2;
    NCE_NEW(context, self->values, self->count);
    NCE_TRY(nce_source_thin(context, data, MOST_ROWS, &sample));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, sample.rows, d + 1, &spins));
    NCE_NEW(context, spins.offset, spins.stride);
    spins.counts = sample.counts;
    for (size_t j = 0; j <= d; j++)
        for (size_t i = 0; i < sample.rows; i++)
            nce_source_column(&spins, j)[i] =
                j ? spin(self, j - 1, nce_source_column(&sample, j - 1)[i]) : 1;
    for (size_t j = 0; j < d; j++)
        NCE_TRY(regress(context, spins, j, self->values + j * (j + 1) / 2));
    return NCE_OK;
}

static nce_status open(nce_context *context, nce_noise *self)
{
    self->work = self->cols + 4 + 2 * (size_t)LEVELS;
    return self->count == self->cols * (self->cols + 1) / 2
               ? NCE_OK
               : nce_saved_damaged(context, nce_key_proposal);
}

static void draw(const nce_noise *self, nce_random *random, double *row)
{
    const double strength = STRENGTHS[nce_random_index(random, SHARES, LEVELS)];
    double *spins = row + self->cols;
    spins[0] = 1;
    for (size_t j = 0; j < self->cols; j++) {
        const double logit = strength * nce_dot(self->values + j * (j + 1) / 2, spins, j + 1);
        const bool up = nce_random_uniform(random) * (1 + exp(-logit)) < 1;
        spins[j + 1] = up ? 1 : -1;
        row[j] = up ? self->space->domains[j].high : self->space->domains[j].low;
    }
}

/* Each spin's chance is 1 / (1 + e^−t). Those divisors share a logarithm, a few at a time. */
static void log_density(const nce_noise *self, const nce_block *block, double *work, double *out)
{
    const size_t n = block->padded, d = self->cols;
    double *terms = work, *products = terms + LEVELS * n, *logit = products + LEVELS * n;
    double *odds = logit + n, *spins = odds + n;
    for (size_t l = 0; l < LEVELS; l++)
        for (size_t i = 0; i < n; i++) {
            terms[l * n + i] = log(SHARES[l]);
            products[l * n + i] = spins[i] = 1;
        }
    const nce_block earlier = nce_block_of_vectors(block, spins, d + 1);
    for (size_t j = 0; j < d; j++) {
        for (size_t i = 0; i < n; i++)
            spins[(j + 1) * n + i] = spin(self, j, nce_block_column(block, j)[i]);
        nce_block_project(&earlier, &(nce_directions){1, j + 1, 0, self->values + j * (j + 1) / 2},
                          NULL, logit);
        block->kernels->multiply(logit, logit, spins + (j + 1) * n, n);
        for (size_t l = 0; l < LEVELS; l++) {
            nce_block_map_with(block, NCE_MULTIPLY, odds, logit, -STRENGTHS[l]);
            nce_block_map(block, NCE_EXP, odds, odds);
            block->kernels->multiply_add(products + l * n, products + l * n, odds, n);
            if (j % 8 < 7 && j + 1 < d)
                continue;
            nce_block_map(block, NCE_LOG, odds, products + l * n);
            for (size_t i = 0; i < n; i++) {
                terms[l * n + i] -= odds[i];
                products[l * n + i] = 1;
            }
        }
    }
    block->kernels->softmax(terms, out, LEVELS, n);
}

const nce_noise_family nce_autoregressive_noise = {"auto", fit, open, draw, log_density};

/* The automatic noise: a mixture that EM fits to the coded data, and wider copies of it and of a
 * single component. Those hold the model down where there are no data, and cover a model that is
 * smoother than the data. The plain Gaussian mixture is the same without coding or copies.
 *
 * The values are the coding's, then for each component its statistics' means, weight and spread. */
#include "core/linalg.h"
#include "noise/factors.h"
#include "noise/noise.h"
#include "stats/em.h"
#include "stats/kmeans.h"
#include "stats/moments.h"

#include <math.h>
#include <string.h>

enum { MOST_ROWS = 5000, USUAL_MOST = 10, ROWS_A_COLUMN = 8, STARTS = 3, WIDEST = 4 };

/* A spread applies in full to one column, and less to more, where it would leave the data behind.
 */
typedef struct copy {
    bool single;
    double share, spread;
} copy;

static const copy cautious[] = {{false, 0.55, 1.15}, {false, 0.15, 2},     {true, 0.2, 1.15},
                                {true, 0.07, 2},     {true, 0.03, WIDEST}, {0}};
static const copy plain[] = {{false, 1, 1}, {0}};

typedef struct learned {
    nce_coding coding;
    nce_factors factors;
    nce_em em;
    double *weights, *natural, *samplers;
} learned;

static void statistics(const void *family, const nce_block *block, double *out)
{
    nce_factors_statistics(&((const learned *)family)->factors, block, out);
}

static double maximize(const void *family, const double *means, double *natural)
{
    const learned *self = family;
    return nce_factors_derive(&self->factors, means, 1, natural, self->samplers);
}

static nce_status set_up(nce_context *context, size_t k, learned *self)
{
    self->em = (nce_em){k, self->factors.width + 1, self, statistics, maximize, 3e-3, 30};
    NCE_NEW(context, self->weights, k);
    NCE_NEW(context, self->natural, k * self->em.width);
    NCE_NEW(context, self->samplers, k * self->factors.sampler_size);
    return NCE_OK;
}

/* Gives the means and the weight of each component. */
static nce_status run_em(nce_context *context, const nce_source *coded, size_t k, learned *self,
                         const double **means)
{
    nce_kmeans kmeans;
    nce_em_fits fits;
    NCE_TRY(set_up(context, k, self));
    NCE_TRY(nce_kmeans_fit(context, coded, k, k == 1 ? 1 : STARTS, false, &kmeans));
    NCE_TRY(nce_em_fit(context, &self->em, coded, kmeans.labels, kmeans.starts, &fits));
    if (!isfinite(fits.log_likelihood[fits.best]))
        return NCE_FAIL(context, NCE_ERROR_NUMERIC, "no noise could be learned from these rows");
    *means = fits.means + fits.best * k * self->em.width;
    return NCE_OK;
}

/* Rounded values would each draw a spike, so they are spread over their step. */
static nce_status untie(nce_context *context, const nce_space *space, nce_source *data)
{
    for (size_t j = 0; j < space->cols; j++) {
        double *sorted, step = INFINITY, *x = nce_source_column(data, j);
        size_t count = MOST_ROWS, distinct = 1;
        if (!nce_is_linear(&space->domains[j]))
            continue;
        NCE_TRY(nce_sort_column(context, data, j, &sorted, &count));
        for (size_t i = 1; i < count; i++) {
            distinct += sorted[i] > sorted[i - 1];
            step = sorted[i] > sorted[i - 1] ? fmin(step, sorted[i] - sorted[i - 1]) : step;
        }
        nce_random random = nce_random_stream(context->seed, NCE_RANDOM_JITTER, j);
        for (size_t i = 0; distinct > 1 && 4 * distinct < count && i < data->rows; i++)
            x[i] += step * (nce_random_uniform(&random) - 0.5);
    }
    return NCE_OK;
}

static nce_status learn(nce_context *context, const nce_source *data, const copy *copies,
                        nce_noise *self)
{
    learned state;
    nce_source sample, coded;
    const size_t head = nce_coding_size(self->space);
    nce_allocation *mark = nce_memory_mark(context);
    double *coding;
    NCE_NEW(context, coding, head);
    NCE_TRY(nce_source_copy(context, data, 0, &sample));
    NCE_TRY(untie(context, self->space, &sample));
    NCE_TRY(
        nce_coding_fit(context, self->space, &sample, NCE_WHITENED, coding, &state.coding, &coded));
    NCE_TRY(nce_factors_new(context, &state.coding, &state.factors));
    const size_t supported = nce_min(USUAL_MOST, sample.rows / (ROWS_A_COLUMN * (self->cols + 1)));
    const size_t k = nce_max(1, nce_min(sample.rows, nce_max(supported, self->modes)));
    const double *means[2];
    NCE_TRY(run_em(context, &coded, 1, &state, &means[true]));
    NCE_TRY(nce_source_thin(context, &coded, MOST_ROWS, &sample));
    NCE_TRY(run_em(context, &sample, k, &state, &means[false]));

    const size_t width = state.em.width;
    NCE_NEW(context, self->values, head + NCE_LENGTH(cautious) * k * (width + 1));
    memcpy(self->values, coding, head * sizeof *coding);
    self->count = head;
    for (; copies->share > 0; copies++)
        for (size_t c = 0; c < (copies->single ? 1 : k); c++, self->count += width + 1) {
            double *component = self->values + self->count;
            memcpy(component, means[copies->single] + c * width, width * sizeof *component);
            if (copies->spread == WIDEST) /* a model may have a second mode on the far side */
                nce_factors_flatten(&state.factors, component);
            component[width - 1] *= copies->share;
            component[width] = pow(copies->spread, 1 / sqrt((double)self->cols));
        }
    nce_memory_keep_newest(context, mark);
    return NCE_OK;
}

static nce_status fit(nce_context *context, const nce_source *data, nce_noise *self)
{
    return learn(context, data, cautious, self);
}

static nce_status fit_gmm(nce_context *context, const nce_source *data, nce_noise *self)
{
    nce_space *real;
    NCE_NEW(context, real, 1);
    NCE_TRY(nce_space_parse(context, NULL, NULL, NULL, NULL, self->cols, real));
    self->space = real;
    return learn(context, data, plain, self);
}

static nce_status open(nce_context *context, nce_noise *self)
{
    const size_t head = nce_coding_size(self->space);
    if (self->count <= head)
        return nce_saved_damaged(context, nce_key_proposal);
    learned *state;
    NCE_NEW(context, state, 1);
    NCE_TRY(nce_coding_open(context, self->space, self->values, &state->coding));
    NCE_TRY(nce_factors_new(context, &state->coding, &state->factors));
    const size_t width = state->factors.width + 1, k = (self->count - head) / (width + 1);
    NCE_TRY(set_up(context, k, state));
    double check = k ? state->coding.coordinates.log_determinant : NAN;
    for (size_t j = 0; j < 2 * self->cols; j++)
        check += log(self->values[j]);
    for (size_t c = 0; c < k; c++) {
        const double *component = self->values + head + c * (width + 1);
        double *natural = state->natural + c * width;
        state->weights[c] = component[width - 1];
        natural[width - 1] =
            log(state->weights[c]) -
            nce_factors_derive(&state->factors, component, component[width], natural,
                               state->samplers + c * state->factors.sampler_size);
        check += natural[width - 1];
    }
    self->state = state;
    self->work = 2 * state->coding.width + 2 + k + width;
    return isfinite(check) ? NCE_OK : nce_saved_damaged(context, nce_key_proposal);
}

static void draw(const nce_noise *self, nce_random *random, double *row)
{
    const learned *state = self->state;
    const size_t c = nce_random_index(random, state->weights, state->em.k);
    nce_factors_draw(&state->factors, state->samplers + c * state->factors.sampler_size, random,
                     row + self->cols);
    nce_decode(&state->coding, row + self->cols, row);
}

static void log_density(const nce_noise *self, const nce_block *block, double *work, double *out)
{
    const learned *state = self->state;
    const size_t n = block->padded;
    double *log_factor = work + state->coding.width * n, *spare = log_factor + n;
    nce_encode(&state->coding, block, work, log_factor, spare);
    const nce_block coded = nce_block_of_vectors(block, work, state->coding.width);
    nce_em_posterior(&state->em, state->natural, &coded, spare + state->em.k * n, spare, out);
    nce_add_scaled(out, 1, log_factor, n);
}

const nce_noise_family nce_learned_noise = {"auto", fit, open, draw, log_density};
const nce_noise_family nce_gmm_noise = {"gmm", fit_gmm, open, draw, log_density};

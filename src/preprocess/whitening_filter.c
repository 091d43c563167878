/* Whitening by one filter, for a model that is itself a bank of filters. */
#include "core/linalg.h"
#include "optim/lbfgs.h"
#include "preprocess/patches.h"

#include <math.h>
#include <string.h>

enum { ROUNDS = 3, EVALUATIONS = 400 };

/* The filter is fitted to leave every window of the model's filters white. That takes the
 * covariance of windows as large as both filters together. */
typedef struct design {
    size_t reach, inner,
        side;           /* the whitening filter's side, the model's filters', and the windows' */
    double *covariance; /* and after it the mean */
    double *placed, *half, *error; /* the filter at each inner place, that times the covariance, and
                                      the result less I */
} design;

static size_t window_index(const design *d, size_t place, size_t tap)
{
    return (place / d->inner + tap / d->reach) * d->side + place % d->inner + tap % d->reach;
}

/* The centre's row of the whitening matrix for windows of the filter's own size. */
static nce_status start_filter(nce_context *context, const design *d, double *filter)
{
    const size_t taps = d->reach * d->reach;
    double *axes, *variances;
    NCE_NEW(context, axes, taps * taps);
    NCE_NEW(context, variances, taps);
    for (size_t i = 0; i < taps * taps; i++)
        axes[i] = d->covariance[window_index(d, 0, i / taps) * d->side * d->side +
                                window_index(d, 0, i % taps)];
    NCE_TRY(nce_eigen(context, axes, taps, variances));
    if (!(variances[taps - 1] > 1e-10 * variances[0]))
        return NCE_FAIL(context, NCE_ERROR_INPUT, "the pictures are too plain to be whitened");
    memset(filter, 0, taps * sizeof *filter);
    for (size_t i = 0; i < taps; i++)
        nce_add_scaled(filter, axes[i * taps + taps / 2] / sqrt(variances[i]), axes + i * taps,
                       taps);
    return NCE_OK;
}

/* |F C Fᵀ − I|², and its gradient among filters that a half turn leaves as they are. */
static double whitening_error(const design *d, const double *filter, double *gradient)
{
    const size_t places = d->inner * d->inner, pixels = d->side * d->side,
                 taps = d->reach * d->reach;
    memset(d->placed, 0, places * pixels * sizeof *d->placed);
    for (size_t i = 0; i < places * taps; i++)
        d->placed[i / taps * pixels + window_index(d, i / taps, i % taps)] =
            (filter[i % taps] + filter[taps - 1 - i % taps]) / 2;
    nce_multiply(d->half, d->placed, d->covariance, places, pixels, pixels);
    nce_multiply_bt(d->error, d->half, d->placed, places, pixels, places);
    for (size_t i = 0; i < places; i++)
        d->error[i * (places + 1)] -= 1;
    nce_multiply(d->placed, d->error, d->half, places, places, pixels);
    memset(gradient, 0, taps * sizeof *gradient);
    for (size_t i = 0; i < places * taps; i++) {
        const double slope = 2 * d->placed[i / taps * pixels + window_index(d, i / taps, i % taps)];
        gradient[i % taps] += slope;
        gradient[taps - 1 - i % taps] += slope;
    }
    return nce_dot(d->error, d->error, places * places);
}

static nce_status refine_filter(nce_context *context, const design *d, double *filter,
                                double *correlation)
{
    const size_t taps = d->reach * d->reach;
    double *scales, *gradient;
    nce_lbfgs run;
    NCE_NEW(context, scales, taps);
    NCE_NEW(context, gradient, taps);
    for (size_t j = 0; j < taps; j++)
        scales[j] = 1;
    NCE_TRY(nce_lbfgs_new(context, taps, filter, scales, (nce_bounds){0}, &run));
    while (!run.stalled && run.evaluations < EVALUATIONS && run.decrement > 1e-7)
        nce_lbfgs_step(&run, whitening_error(d, run.trial, gradient), gradient);
    for (size_t j = 0; j < taps / 2; j++)
        filter[j] = filter[taps - 1 - j] = (filter[j] + filter[taps - 1 - j]) / 2;
    *correlation = sqrt(run.value) / (double)(d->inner * d->inner);
    return NCE_OK;
}

nce_status nce_learn_filter(nce_context *context, nce_patching *self, const nce_picture_set *set,
                            size_t inner)
{
    const size_t reach = self->filter_side, side = reach + inner - 1;
    design d = {reach, inner, side};
    double correlation = NAN;
    NCE_NEW(context, self->whitening.matrix, reach * reach);
    NCE_NEW(context, d.covariance, side * side * (side * side + 1));
    NCE_NEW(context, d.placed, inner * inner * side * side);
    NCE_NEW(context, d.half, inner * inner * side * side);
    NCE_NEW(context, d.error, inner * inner * inner * inner);
    self->whitening.matrix[reach * reach / 2] = 1;
    for (size_t round = 0; round <= ROUNDS; round++) {
        NCE_TRY(nce_context_progress(context, "whitening", 0));
        NCE_TRY(nce_pack_whitening(context, self));
        NCE_TRY(nce_measure_windows(context, self, set, side, d.covariance));
        NCE_TRY(round < 2 ? start_filter(context, &d, self->whitening.matrix)
                          : refine_filter(context, &d, self->whitening.matrix, &correlation));
    }
    return nce_put_number(context, nce_key_correlation_left, correlation);
}

/* The noise of a fit: the user's own rows, or rows drawn from densities fitted to the data.
 *
 * A noise row outside the model's space would add nothing to the loss, so it is dropped, and still
 * counts in M. That equals drawing by rejection, and subtracting the log of the accepted share. */
#include "core/linalg.h"
#include "preprocess/hold_out.h"
#include "solve/steps.h"
#include "stats/distributions.h"

#include <math.h>
#include <string.h>

enum { PILOT_ROWS = 4000, PILOT_STREAM = 1000, FAR_ROWS = 5000, FOLDS = 5 };
static const double LEAST_SHARE = 0.05, MOST_VALUES = 1e9;
/* Beyond this ratio, good noise moves an estimate by under 1% of its error. It is allowed while one
 * Hessian takes at most so many operations. */
static const double AMPLE_RATIO = 1e4, MOST_SPARE_WORK = 1e11;

nce_noise_scope nce_noise_scope_of(const nce_density *density, size_t k)
{
    return (nce_noise_scope){&density->space, k * (density->component.size + 1), k > 1 ? k + 2 : 1};
}

static nce_status drop_outside(nce_context *context, const nce_space *space, nce_source *noise)
{
    size_t *within, count;
    const size_t drawn = noise->rows;
    NCE_TRY(nce_space_find(context, space, noise, &within, &count));
    if (count < 2)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "the noise misses the model's domain: %zu of its %zu rows are inside",
                        count, drawn);
    if (count == drawn)
        return NCE_OK;
    NCE_TRY(nce_source_gather(context, noise, within, count, noise));
    noise->outside = (double)(drawn - count);
    return NCE_OK;
}

static nce_status use_given_rows(nce_context *context, const nce_space *space, nce_source *sources)
{
    NCE_TRY(drop_outside(context, space, &sources[1]));
    const double ratio = nce_total_weight(sources + 1, 1) / nce_total_weight(sources, 1);
    for (size_t s = 0; s < 2; s++)
        context->kernels->shift(sources[s].offset, log(ratio), nce_padded(sources[s].rows));
    return NCE_OK;
}

/* With good noise, M rows cost m N / 2M nats against maximum likelihood, and move each estimate by
 * √(N/M) standard errors. The cap bounds the time of one pass, until the data themselves are large.
 */
static double useful_rows(nce_noise_scope scope, const nce_source *data)
{
    const double rows = nce_total_weight(data, 1), parameters = (double)scope.parameters;
    const double wanted = fmax(1e5, fmax(scope.shared ? 2000 : 500, 20 * parameters) * rows);
    const double cap = fmin(2e6, 2e8 / parameters);
    return fmin(wanted, fmax(fmax(cap, 5 * (double)data->rows), fmin(5 * rows, 10 * cap)));
}

static nce_status check_ratio(nce_context *context, const nce_noise_plan *plan,
                              const nce_source *data)
{
    const double rows = plan->ratio * nce_total_weight(data, 1), m = (double)plan->scope.parameters;
    if (plan->ratio <= AMPLE_RATIO || rows * m * m <= MOST_SPARE_WORK)
        return NCE_OK;
    return NCE_FAIL(
        context, NCE_ERROR_USAGE,
        "that noise ratio gives %.3g rows, which is too many for %.0f parameters. Leave "
        "out --nu for as many as are useful",
        rows, m);
}

/* The paper's second noise: an ICA model from a first fit against Gaussian noise. */
static nce_status fit_ica(nce_context *context, const nce_density *density, const nce_source *data,
                          size_t restarts, nce_noise *noise)
{
    nce_density ica = {.columns = density->columns};
    NCE_TRY(nce_model_new(context, &(nce_definition){&nce_ica, data->cols}, 1, &ica.component));
    NCE_TRY(nce_space_parse(context, NULL, NULL, NULL, ica.columns, data->cols, &ica.space));
    NCE_TRY(nce_coordinates_fit(context, data, nce_ica.scaling, &ica.coordinates));
    if (!nce_space_is_all(&density->space, nce_is_linear) || ica.coordinates.dependent < data->cols)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "ICA noise needs real, positive or bounded columns that are linearly independent");
    const nce_noise_plan plan = {nce_noise_scope_of(&ica, 1), (const char *[]){"gaussian"}, 1,
                                 .ratio = 1};
    nce_contrast contrast;
    nce_solution first;
    NCE_TRY(nce_contrast_new(context, &nce_methods[NCE_BY_NOISE], &ica, data, &plan, &contrast));
    NCE_TRY(nce_solve(
        context,
        &(nce_problem){
            &nce_methods[NCE_BY_NOISE], &ica, data, &contrast, 1, 0, {.restarts = restarts}},
        &first));
    if (!first.density.theta)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "no ICA noise fits these rows; use --noise=auto");
    return nce_noise_of_density(context, &first.density, noise);
}

static nce_status fit_noise(nce_context *context, const nce_density *density,
                            const nce_source *data, const nce_noise_plan *plan, size_t index,
                            nce_noise *noise)
{
    if (index >= plan->named)
        return nce_noise_of_density(context, &plan->fits[index - plan->named], noise);
    if (strcmp(plan->names[index], "ica") == 0)
        return fit_ica(context, density, data, plan->restarts, noise);
    NCE_TRY(nce_noise_named(context, plan->names[index], plan->scope.space, noise));
    noise->modes = plan->scope.modes;
    return nce_noise_fit(context, data, noise);
}

/* Draws enough for about `wanted` rows to fall within the space. */
static nce_status draw_within(nce_context *context, const nce_space *space, bool shared,
                              const nce_noise *noise, double wanted, size_t stream,
                              nce_source *drawn)
{
    size_t *within, count = PILOT_ROWS;
    if (!shared) {
        NCE_TRY(nce_noise_draw(context, noise, PILOT_ROWS, PILOT_STREAM, drawn));
        NCE_TRY(nce_space_find(context, space, drawn, &within, &count));
    }
    const double rows = round(wanted / fmax(LEAST_SHARE, (double)count / PILOT_ROWS));
    if (!(rows >= 2 && rows * (double)(noise->cols + 2) < MOST_VALUES))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "that noise ratio gives %.3g rows, which is too %s", rows,
                        rows < 2 ? "few" : "many to hold in memory");
    NCE_TRY(nce_noise_draw(context, noise, (size_t)rows, stream, drawn));
    return drop_outside(context, space, drawn);
}

/* How far the rows reach from their mean direction, as 1 − cos. */
static double find_reach(const nce_source *data, double *direction, double *row)
{
    double reach = 0;
    for (size_t i = 0; i < data->rows; i++) {
        nce_source_row(data, i, row);
        nce_add_scaled(direction, 1, row, data->cols);
    }
    nce_scale(direction, 1 / sqrt(nce_dot(direction, direction, data->cols)), data->cols);
    for (size_t i = 0; i < data->rows; i++) {
        nce_source_row(data, i, row);
        reach = fmax(reach, 1 - nce_dot(direction, row, data->cols));
    }
    return reach;
}

/* Far from a tight cluster on a sphere, the noise is too sparse to show a narrow mode. Uniform
 * rows there have offsets that fall, though far more slowly than any density of the cluster.
 * They count as no noise, and cost nothing while the model stays under them. */
static nce_status add_far_rows(nce_context *context, const nce_source *data, nce_contrast *self)
{
    nce_source *far = self->sources + self->count;
    double *direction, *row;
    size_t count = 0;
    NCE_NEW(context, direction, data->cols);
    NCE_NEW(context, row, data->cols);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, FAR_ROWS, data->cols, far));
    NCE_NEW(context, far->offset, far->stride);
    const double reach = find_reach(data, direction, row);
    for (size_t i = 0; i < FAR_ROWS && reach > 0; i++) {
        nce_random random =
            nce_random_stream(context->seed, NCE_RANDOM_PROBE, (uint64_t)1 << 40 | i);
        nce_direction_draw(data->cols, NULL, &random, row);
        for (size_t j = 0; j < data->cols; j++)
            nce_source_column(far, j)[count] = row[j];
        far->offset[count] = (nce_dot(direction, row, data->cols) - 1) / (2 * reach);
        count += far->offset[count] < -20;
    }
    far->rows = count;
    far->is_grid = true;
    far->outside = -(double)count;
    self->count += self->has_far_rows = count > 0;
    return NCE_OK;
}

/* A noise is too high at the rows that it was fitted to, which biases the estimate by about its
 * parameters over √N standard errors. A Gaussian of few columns has too few to matter. */
static size_t count_folds(const nce_noise_plan *plan, const nce_source *data)
{
    const double d = (double)data->cols, rows = nce_total_weight(data, 1);
    bool learns = false;
    for (size_t l = 0; l < plan->named; l++)
        learns |= !strcmp(plan->names[l], "auto") || !strcmp(plan->names[l], "gmm") ||
                  (strcmp(plan->names[l], "uniform") != 0 && pow(d * (d + 3) / 2, 2) > rows);
    return learns && plan->cross_fits && data->rows >= 2 * (data->cols + FOLDS) ? FOLDS : 1;
}

/* sources[0] is the data with the fold's weights, and the others get its share of the noises. */
static nce_status draw_fold(nce_context *context, const nce_density *density,
                            const nce_source *training, const nce_noise_plan *plan, size_t fold,
                            double ratio, nce_source *sources, nce_contrast *self)
{
    const size_t count = plan->named + plan->fit_count;
    nce_noise *noises;
    NCE_NEW(context, noises, count);
    for (size_t l = 0; l < count; l++) {
        NCE_TRY(fit_noise(context, density, training, plan, l, &noises[l]));
        NCE_TRY(nce_context_progress(context, "drawing noise", 0));
        NCE_TRY(draw_within(context, &density->space, plan->scope.shared, &noises[l],
                            ratio * nce_total_weight(sources, 1) / (double)count, fold * count + l,
                            &sources[l + 1]));
        if (l < plan->named && strcmp(plan->names[l], "auto") == 0)
            self->automatic = noises[l];
    }
    self->ends_with_data = count == 1 && noises->family == &nce_uniform_noise &&
                           !nce_space_is_all(&density->space, nce_is_bounded);
    return nce_noise_set_offsets(context, noises, count, sources);
}

/* Each fold of the data meets noise that was fitted to the others. A row whose frequency is shared
 * among folds has the mean of their offsets. */
static nce_status draw_noise(nce_context *context, const nce_density *density,
                             const nce_source *data, const nce_noise_plan *plan, size_t folds,
                             nce_contrast *self)
{
    const size_t count = plan->named + plan->fit_count;
    const double ratio =
        plan->ratio > 0 ? plan->ratio : useful_rows(plan->scope, data) / nce_total_weight(data, 1);
    nce_source weights, *own;
    if (folds == 1)
        return draw_fold(context, density, data, plan, 0, ratio, self->sources, self);
    NCE_TRY(nce_split_into_folds(context, data, folds, &weights));
    NCE_NEW(context, own, 1 + count);
    NCE_NEW(context, self->sources->offset, data->stride);
    for (size_t f = 0; f < folds; f++) {
        nce_source training;
        *own = *data;
        own->counts = nce_source_column(&weights, f);
        NCE_TRY(nce_take_fold(context, data, own->counts, false, &training));
        NCE_TRY(draw_fold(context, density, &training, plan, f, ratio, own, self));
        memcpy(self->sources + 1 + f * count, own + 1, count * sizeof *own);
        for (size_t i = 0; i < data->rows; i++)
            if (own->counts[i] > 0)
                self->sources->offset[i] +=
                    own->counts[i] / (data->counts ? data->counts[i] : 1) * own->offset[i];
    }
    return NCE_OK;
}

nce_status nce_contrast_new(nce_context *context, const nce_method *method,
                            const nce_density *density, const nce_source *data,
                            const nce_noise_plan *plan, nce_contrast *self)
{
    const size_t folds = count_folds(plan, data), m = plan->scope.parameters,
                 noises = !method->takes_noise ? 0
                          : plan->rows         ? 1
                                               : folds * (plan->named + plan->fit_count);
    *self = (nce_contrast){
        .count = 1 + noises, .is_users = plan->rows != NULL, .is_whole = plan->rows || !noises};
    NCE_NEW(context, self->sources, self->count + 1);
    NCE_TRY(nce_source_copy(context, data, noises ? m * m : 0, self->sources));
    if (plan->rows) {
        self->sources[1] = *plan->rows;
        NCE_TRY(use_given_rows(context, &density->space, self->sources));
    } else if (noises) {
        NCE_TRY(check_ratio(context, plan, data));
        NCE_TRY(nce_context_progress(context, "learning the noise", 0));
        NCE_TRY(draw_noise(context, density, data, plan, folds, self));
        if (density->component.family->hides_modes && !density->space.inside)
            NCE_TRY(add_far_rows(context, data, self));
    }
    for (size_t s = 0; s < self->count; s++) {
        self->noise_rows += s && s <= noises ? (double)self->sources[s].rows : 0;
        if (density->component.family->scaling != NCE_RAW)
            NCE_TRY(nce_coordinates_apply(context, &density->coordinates, &self->sources[s]));
    }
    return NCE_OK;
}

nce_status nce_contrast_redraw(nce_context *context, const nce_density *density,
                               const nce_source *data, const nce_noise *automatic, size_t rows,
                               nce_source sources[2])
{
    sources[0] = *data;
    NCE_TRY(draw_within(context, &density->space, false, automatic, (double)rows, PILOT_STREAM + 1,
                        sources + 1));
    return nce_noise_set_offsets(context, automatic, 1, sources);
}

/* The work holds a row's results, those of one integral, the scores, and the predictors' work. */
#include "quadrature/normalized.h"

#include "core/linalg.h"
#include "stats/moments.h"

#include <string.h>

enum { MOST_KEPT = 28, HINTS = 17, SORTED_ROWS = 20000 };
/* Beyond this, rounding would be a visible part of log p̃ − log Z. */
static const double LARGEST = 1e11;
static const double SHARED_TOLERANCE = 1e-8, COARSE_TOLERANCE = 1e-3;

typedef struct normalized {
    nce_integrator integrator;
    size_t integrals, depth; /* in a row's output, and the responses of each */
    double tolerance;
    size_t hints;
    nce_source anchors; /* with no given columns: a central row, and then the hints */
    double *log_z;      /* and the results of its integral */

    /* Else the data's results are kept, since a gradient and a Hessian are often wanted at one θ.
     */
    const void *data;
    double *kept,
        *kept_theta; /* the vectors of each block in turn; and after θ, the integrator's mode */
    size_t *versions, version; /* of each block's first row, and of that θ */
} normalized;

nce_integrator *nce_integrator_of(const nce_model *self)
{
    return &((normalized *)self->state)->integrator;
}

const double *nce_shared_log_z(const nce_model *self)
{
    return ((const normalized *)self->state)->log_z;
}

void nce_set_coarse(const nce_model *self, bool coarse)
{
    const normalized *state = self->state;
    nce_rule *rules = state->integrator.rules;
    for (size_t j = 0; j < nce_responses(&state->integrator.space); j++) {
        rules[j].coarse = coarse;
        rules[j].tolerance = coarse ? COARSE_TOLERANCE : state->tolerance;
    }
    rules->hint_count = coarse ? 0 : state->hints;
}

static bool are_usable(const double *values, size_t count)
{
    bool usable = true;
    for (size_t i = 0; i < count; i++)
        usable &= fabs(values[i]) < LARGEST;
    return usable;
}

static void prepare(nce_model *self)
{
    normalized *state = self->state;
    const double mode = state->integrator.expected + 2 * state->integrator.is_rough;
    nce_predictors_load(&state->integrator.model, self->theta);
    if (state->kept &&
        (memcmp(state->kept_theta, self->theta, self->size * sizeof *self->theta) != 0 ||
         state->kept_theta[self->size] != mode)) {
        memcpy(state->kept_theta, self->theta, self->size * sizeof *self->theta);
        state->kept_theta[self->size] = mode;
        state->version++;
    }
    if (!state->log_z)
        return;
    const nce_source *anchors = &state->anchors;
    double values[1 + HINTS];
    nce_integrate(&state->integrator, 0, (nce_path){0},
                  (nce_rows){anchors->values, anchors->rows, anchors->stride}, 0, values, 1);
    *state->log_z = NAN;
    if (are_usable(values + 1, state->hints))
        nce_integrate(&state->integrator, 0, (nce_path){0, state->depth},
                      (nce_rows){anchors->values, 1, anchors->stride}, self->order, state->log_z,
                      1);
}

static size_t result_room(const normalized *state)
{
    return nce_result_vectors(state->integrator.model.inner->size, 2);
}

static double *predictors_work(const nce_model *self, const nce_block *block, double *work)
{
    return work + (2 * result_room(self->state) + self->size) * block->padded;
}

static void subtract_integrals(const normalized *state, const nce_block *rows, int order,
                               double *results)
{
    const size_t n = rows->padded,
                 vectors = nce_result_vectors(state->integrator.model.inner->size, order);
    double *part = results + result_room(state) * n;
    for (size_t v = 0; state->log_z && v < vectors; v++)
        rows->kernels->shift(results + v * n, -state->log_z[v], n);
    for (size_t first = 0; !state->log_z && first < state->integrals; first++) {
        nce_integrate_rows(&state->integrator, rows, (nce_path){first, state->depth}, order,
                           results, part);
        rows->kernels->add_scaled(results, -1, part, vectors * n);
    }
}

/* A censored row has the integral over all that its response may be, in place of its own value. */
static void integrate_censored(const normalized *state, const nce_block *rows, int order,
                               double *results)
{
    const size_t n = rows->padded,
                 vectors = nce_result_vectors(state->integrator.model.inner->size, order);
    double *part = results + result_room(state) * n;
    nce_rows own = nce_rows_of(rows);
    own.censored = rows->source->censored + rows->first;
    nce_integrate(&state->integrator, rows->thread, (nce_path){0, 1}, own, order, part, n);
    for (size_t i = 0; i < rows->rows; i++)
        for (size_t v = 0; own.censored[i] != NCE_SEEN && v < vectors; v++)
            results[v * n + i] = part[v * n + i];
}

static void find_results(const normalized *state, const nce_block *rows, int order, double *results)
{
    const nce_integrator *integrator = &state->integrator;
    const size_t n = rows->padded,
                 vectors = nce_result_vectors(integrator->model.inner->size, order);
    nce_integrate(integrator, rows->thread, (nce_path){0}, nce_rows_of(rows), order, results, n);
    if (rows->source->censored)
        integrate_censored(state, rows, order, results);
    for (size_t i = 0; i < rows->rows; i++)
        results[i] = fabs(results[i]) < LARGEST ? results[i] : NAN;
    const bool hopeless = integrator->rules->coarse && !are_usable(results, rows->rows);
    if (state->integrals > 1)
        nce_scale(results, (double)state->integrals, vectors * n);
    if (!hopeless)
        subtract_integrals(state, rows, order, results);
    nce_block_pad(rows, results, vectors, 0);
    for (size_t i = 0; i < n; i++)
        results[i] = isfinite(results[i]) ? results[i] : -INFINITY;
    rows->kernels->apply(NCE_FINITE, results + n, nce_vector(results + n), nce_vector(results + n),
                         (vectors - 1) * n);
}

void nce_normalized_results(const nce_model *self, const nce_block *rows, int order,
                            double *results)
{
    find_results(self->state, rows, order, results);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const normalized *state = self->state;
    const size_t bytes = result_room(state) * block->padded * sizeof *work;
    const nce_block rows =
        nce_predictors_apply(&state->integrator.model, block, predictors_work(self, block, work));
    if (!state->kept || block->source->values != state->data || !self->order) {
        find_results(state, &rows, self->order, work);
    } else if (state->versions[block->first] == state->version) {
        memcpy(work, state->kept + block->first * result_room(state), bytes);
    } else {
        find_results(state, &rows, 2, work);
        memcpy(state->kept + block->first * result_room(state), work, bytes);
        state->versions[block->first] = state->version;
    }
    memcpy(out, work, block->padded * sizeof *out);
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    nce_predictors_scores(&nce_integrator_of(self)->model, block,
                          predictors_work(self, block, work), work + block->padded, scores);
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    double *own = work + 2 * result_room(self->state) * block->padded;
    scores(self, block, work, own);
    for (size_t j = 0; j < self->size; j++)
        gradient[j] += block->kernels->dot(own + j * block->padded, weights, block->padded);
}

static void curvature(const nce_model *self, const nce_block *block, double *work,
                      const double *weights, double *hessian)
{
    const nce_predictors *model = &nce_integrator_of(self)->model;
    nce_predictors_curvature(model, block, predictors_work(self, block, work),
                             work + (1 + model->inner->size) * block->padded, weights, hessian,
                             self->stride);
}

static const nce_family family = {
    .name = "normalized",
    .blocks = {{NCE_USERS}},
    .prepare = prepare,
    .forward = forward,
    .gradient = gradient,
    .scores = scores,
    .curvature = curvature,
};

/* The hints of a lone column are its quantiles, from the least value to the greatest. */
static nce_status share_integral(nce_context *context, const nce_density *density,
                                 const nce_source *data, normalized *state)
{
    const size_t cols = density->space.cols;
    state->hints = data && cols == 1 ? HINTS : 0;
    state->tolerance = cols == 1 ? SHARED_TOLERANCE : state->tolerance;
    NCE_NEW(context, state->log_z, result_room(state));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, 1 + state->hints, cols, &state->anchors));
    for (size_t j = 0; j < cols; j++)
        for (size_t i = 0; i < nce_padded(state->anchors.rows); i++)
            nce_source_column(&state->anchors, j)[i] = density->space.domains[j].centre;
    if (!state->hints)
        return NCE_OK;
    double *sorted, *hints = nce_source_column(&state->anchors, 0) + 1;
    size_t count = SORTED_ROWS;
    NCE_TRY(nce_sort_column(context, data, 0, &sorted, &count));
    for (size_t h = 0; h < HINTS; h++)
        hints[h] = sorted[h * (count - 1) / (HINTS - 1)];
    nce_source_range(data, 0, hints, hints + HINTS - 1);
    state->integrator.rules->hints = hints;
    return NCE_OK;
}

static nce_status keep_results(nce_context *context, const nce_source *data, normalized *state)
{
    state->data = data->values;
    state->version = 1;
    NCE_NEW(context, state->kept, nce_padded(data->rows) * result_room(state));
    NCE_NEW(context, state->kept_theta, state->integrator.model.size + 1);
    NCE_NEW(context, state->versions, data->rows);
    return NCE_OK;
}

static nce_status create(nce_context *context, const nce_density *density, const nce_source *data,
                         size_t depth, nce_model *model)
{
    const nce_model *plain = &density->component;
    normalized *state;
    NCE_NEW(context, state, 1);
    NCE_TRY(nce_integrator_new(context, density, depth, &state->integrator));
    state->depth = depth;
    state->integrals = nce_responses(&density->space) / depth;
    state->tolerance = state->integrator.rules->tolerance;
    if (depth == density->space.cols && !nce_is_regression(density))
        NCE_TRY(share_integral(context, density, data, state));
    else if (data && state->integrator.model.inner->definition.expression &&
             result_room(state) <= MOST_KEPT)
        NCE_TRY(keep_results(context, data, state));
    *model =
        (nce_model){&family,
                    plain->definition,
                    plain->cols,
                    plain->size,
                    plain->size,
                    .outputs = 1,
                    .work = 2 * result_room(state) + plain->size + state->integrator.model.work,
                    .capacity = 1,
                    .state = state,
                    .order = 1};
    nce_set_coarse(model, false);
    return NCE_OK;
}

nce_status nce_normalized_new(nce_context *context, const nce_density *density,
                              const nce_source *data, size_t capacity, nce_model *model)
{
    (void)capacity;
    return create(context, density, data, nce_responses(&density->space), model);
}

nce_status nce_conditionals_new(nce_context *context, const nce_density *density,
                                const nce_source *data, size_t capacity, nce_model *model)
{
    (void)capacity;
    return create(context, density, data, 1, model);
}

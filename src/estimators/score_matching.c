/* With f = log p̃ and a speed v along each column, a row's loss is
 *
 *     Σ_columns ½ (v f′)² + v² f″ + 2 v′ (v f′).
 *
 * 1/v is 1/deviation + 1/(x − low) + 1/(high − x). Far from the ends that is the plain form; at an
 * end v vanishes, and with it the term that integrating by parts would leave (Hyvärinen 2007). On a
 * sphere the moves are projected back, which gives its own gradient and Laplacian.
 *
 * v f′ and v² f″ are central differences, so a model needs no derivative in x. */
#include "estimators/score_matching.h"

#include "core/linalg.h"
#include "stats/moments.h"

#include <math.h>
#include <string.h>

static const double STEP = 2e-3; /* in widths of the column */

typedef struct matching {
    nce_model inner;
    const nce_density *density;
    const nce_source *data;
    double *deviations, *steps; /* a step moves x by that many times v */
} matching;

/* The rows moved both ways along one column, and the model there. */
typedef struct pair {
    nce_block rows[2];
    double *places[2], *work[2], *values[2];
    double *speed, *bend, *slope; /* v, 2 v′, and v f′ for each set */
    double *spare;
} pair;

static pair lay_out(const nce_model *self, const nce_block *block, double *work)
{
    const size_t n = block->padded, inner = ((const matching *)self->state)->inner.work;
    pair p = {0};
    for (size_t side = 0; side < 2; side++) {
        p.places[side] = work;
        p.values[side] = p.places[side] + self->cols * n;
        p.work[side] = p.values[side] + self->sets * n;
        work = p.work[side] + self->sets * inner * n;
    }
    p.speed = work;
    p.bend = p.speed + n;
    p.slope = p.bend + n;
    p.spare = p.slope + self->sets * n;
    return p;
}

static void find_speed(const matching *self, const nce_block *block, size_t column, const pair *p)
{
    const nce_domain *domain = &self->density->space.domains[column];
    const double *x = nce_source_column(self->data, column) + block->first;
    const bool ends = nce_has_ends(domain);
    for (size_t i = 0; i < block->padded; i++) {
        p->speed[i] = self->deviations[column];
        p->bend[i] = 0;
    }
    for (size_t i = 0; ends && i < block->padded; i++) {
        const double below = x[i] - domain->low, above = domain->high - x[i];
        const double v = p->speed[i] = 1 / (1 / p->speed[i] + 1 / below + 1 / above);
        p->bend[i] = v > 0 ? 2 * (pow(v / below, 2) - pow(v / above, 2)) : 0;
    }
}

static void visit(const nce_model *self, const nce_block *block, size_t column, pair *p)
{
    const matching *state = self->state;
    const size_t n = block->padded, d = self->cols;
    const double step = state->steps[column], *matrix = state->density->coordinates.matrix;
    find_speed(state, block, column, p);
    for (size_t side = 0; side < 2; side++) {
        nce_block_copy(block, p->places[side]);
        for (size_t j = column; j < d; j++)
            if (matrix[j * d + column] != 0)
                nce_block_add(block, p->places[side] + j * n,
                              (side ? -step : step) * matrix[j * d + column], p->speed);
        if (state->density->space.domains->kind == NCE_SPHERE)
            nce_block_normalize(block, p->places[side], d, p->slope);
        p->rows[side] = nce_block_of_vectors(block, p->places[side], d);
        state->inner.family->forward(&state->inner, &p->rows[side], p->work[side], p->values[side]);
    }
    for (size_t i = 0; i < self->sets * n; i++)
        p->slope[i] = (p->values[0][i] - p->values[1][i]) / (2 * step);
}

static void prepare(nce_model *self)
{
    nce_model_load(&((matching *)self->state)->inner, self->theta, self->sets, self->stride);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const matching *state = self->state;
    const size_t n = block->padded;
    pair p = lay_out(self, block, work);
    double *centre = p.spare;
    state->inner.family->forward(&state->inner, block, p.work[0], centre);
    memset(out, 0, self->sets * n * sizeof *out);
    for (size_t column = 0; column < self->cols; column++) {
        visit(self, block, column, &p);
        const double square = pow(state->steps[column], -2);
        for (size_t at = 0; at < self->sets * n; at += n)
            for (size_t i = at; i < at + n; i++)
                out[i] += p.slope[i] * (p.slope[i] / 2 + p.bend[i - at]) +
                          (p.values[0][i] + p.values[1][i] - 2 * centre[i]) * square;
    }
}

typedef void operation(const nce_model *inner, const nce_block *rows, double *work,
                       const double *factors, double *sums, double *spare);

/* Gives `apply` each set of places at which the loss takes f, with the loss's derivatives in those
 * values, times the weights if there are any. */
static void pass_back(const nce_model *self, const nce_block *block, double *work,
                      const double *weights, operation *apply, double *sums)
{
    const matching *state = self->state;
    const size_t n = block->padded, length = self->sets * n;
    pair p = lay_out(self, block, work);
    double *factors = p.spare, *spare = factors + length, central = 0;
    for (size_t column = 0; column < self->cols; column++) {
        const double step = state->steps[column], square = 1 / (step * step);
        visit(self, block, column, &p);
        central -= 2 * square;
        for (size_t side = 0; side < 2; side++) {
            const double half = (side ? -0.5 : 0.5) / step;
            for (size_t at = 0; at < length; at += n)
                for (size_t i = at; i < at + n; i++)
                    factors[i] = square + half * (p.slope[i] + p.bend[i - at]);
            if (weights)
                block->kernels->multiply(factors, factors, weights, length);
            apply(&state->inner, &p.rows[side], p.work[side], factors, sums, spare);
        }
    }
    for (size_t i = 0; i < length; i++)
        factors[i] = weights ? central * weights[i] : central;
    state->inner.family->forward(&state->inner, block, p.work[0], p.values[0]);
    apply(&state->inner, block, p.work[0], factors, sums, spare);
}

static void add_gradient(const nce_model *inner, const nce_block *rows, double *work,
                         const double *factors, double *sums, double *spare)
{
    (void)spare;
    inner->family->gradient(inner, rows, work, factors, sums);
}

static void add_scores(const nce_model *inner, const nce_block *rows, double *work,
                       const double *factors, double *sums, double *spare)
{
    const size_t n = rows->padded;
    inner->family->scores(inner, rows, work, spare);
    for (size_t j = 0; j < inner->size; j++)
        rows->kernels->multiply_add(sums + j * n, spare + j * n, factors, n);
}

static void add_curvature(const nce_model *inner, const nce_block *rows, double *work,
                          const double *factors, double *sums, double *spare)
{
    inner->family->scores(inner, rows, work, spare);
    inner->family->curvature(inner, rows, work, factors, sums);
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    pass_back(self, block, work, weights, add_gradient, gradient);
}

/* This and the next take one set. */
static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    memset(scores, 0, self->size * block->padded * sizeof *scores);
    pass_back(self, block, work, NULL, add_scores, scores);
}

static void curvature(const nce_model *self, const nce_block *block, double *work,
                      const double *weights, double *hessian)
{
    const matching *state = self->state;
    const size_t length = self->size * block->padded;
    pair p = lay_out(self, block, work);
    for (size_t column = 0; column < self->cols; column++) {
        visit(self, block, column, &p);
        for (size_t side = 0; side < 2; side++)
            state->inner.family->scores(&state->inner, &p.rows[side], p.work[side],
                                        p.spare + side * length);
        for (size_t i = 0; i < length; i++)
            p.spare[i] = (p.spare[i] - p.spare[length + i]) / (2 * state->steps[column]);
        nce_block_add_gram(block, p.spare, self->size, weights, p.spare + length, hessian,
                           self->stride);
    }
    if (!state->inner.convex)
        pass_back(self, block, work, weights, add_curvature, hessian);
}

static const nce_family family = {
    .name = "score matching",
    .prepare = prepare,
    .forward = forward,
    .gradient = gradient,
    .scores = scores,
    .curvature = curvature,
};

/* Heavy tails raise a deviation far above the width of the peak, so the quartiles set the step. */
static nce_status measure(nce_context *context, matching *self)
{
    const size_t d = self->data->cols;
    const bool sphere = self->density->space.domains->kind == NCE_SPHERE;
    double *means, *covariance, quartiles[3], total = 0;
    NCE_NEW(context, self->deviations, d);
    NCE_NEW(context, self->steps, d);
    NCE_NEW(context, means, d);
    NCE_NEW(context, covariance, d * d);
    NCE_TRY(nce_covariance(context, self->data, means, covariance));
    for (size_t j = 0; j < d; j++)
        total += covariance[j * (d + 1)];
    for (size_t j = 0; j < d; j++) {
        NCE_TRY(nce_quartiles(context, self->data, j, quartiles));
        const double width = quartiles[2] - quartiles[0];
        self->deviations[j] = sphere ? sqrt(total / (double)d)
                              : self->density->space.domains[j].kind == NCE_CIRCLE
                                  ? 1
                                  : sqrt(covariance[j * (d + 1)]);
        self->steps[j] = STEP * (width > 0 && !sphere ? fmin(1, width / self->deviations[j]) : 1);
    }
    return NCE_OK;
}

nce_status nce_score_matching_new(nce_context *context, const nce_density *density,
                                  const nce_source *data, size_t capacity, nce_model *self)
{
    if (density->component.family == &nce_ica) {
        nce_definition smoothed = density->component.definition;
        smoothed.family = &nce_ica_score_matching;
        return nce_model_new(context, &smoothed, capacity, self);
    }
    matching *state;
    NCE_NEW(context, state, 1);
    *state = (matching){.density = density, .data = data};
    NCE_TRY(nce_model_new(context, &density->component.definition, capacity, &state->inner));
    *self = state->inner;
    self->family = &family;
    self->state = state;
    self->convex = false;
    self->work = 2 * (self->cols + 1 + self->work + self->size) + 4;
    return measure(context, state);
}

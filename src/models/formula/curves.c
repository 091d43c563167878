/* poly(x, n) gives the polynomials that are orthonormal over the rows, as R's does. ns(x, n) gives
 * the natural cubic splines with knots at the ends and at even quantiles, as R's does, in the basis
 * of truncated powers (Hastie, Tibshirani and Friedman 2009, section 5.2.1). */
#include "core/linalg.h"
#include "engine/engine.h"
#include "models/formula/program.h"
#include "models/formula/terms.h"

#include <math.h>
#include <stdlib.h>

typedef struct argument {
    nce_program program;
    size_t node;
} argument;

static void evaluate_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const argument *self = arguments;
    double *work = block->scratch + block->padded;
    const nce_frame frame = nce_frame_of(&self->program, block, work, 0);
    nce_program_run(&self->program, 0, &frame);
    const nce_operand result = nce_program_result(&self->program, self->node, &frame);
    block->kernels->apply(NCE_MIN, block->scratch, result, result, block->padded);
}

/* Each polynomial is (x − centre) times the last, less a multiple of the one before. The knots are
 * each one's centre and length. */
static nce_status fit_polynomials(nce_context *context, const double *x, size_t n, size_t degree,
                                  double *knots)
{
    double *last, *before;
    NCE_NEW(context, last, n);
    NCE_NEW(context, before, n);
    for (size_t i = 0; i < n; i++)
        last[i] = 1 / sqrt((double)n);
    for (size_t d = 0; d < degree; d++, knots += 2) {
        knots[0] = knots[1] = 0;
        for (size_t i = 0; i < n; i++)
            knots[0] += x[i] * last[i] * last[i];
        for (size_t i = 0; i < n; i++) {
            const double next = (x[i] - knots[0]) * last[i] - (d ? knots[-1] * before[i] : 0);
            before[i] = last[i];
            knots[1] += next * (last[i] = next);
        }
        nce_scale(last, 1 / (knots[1] = sqrt(knots[1])), n);
    }
    knots[0] = 1 / sqrt((double)n);
    return NCE_OK;
}

static nce_status find_knots(nce_context *context, const nce_expression *expression,
                             const nce_variable *curve, const nce_source *rows, double *knots)
{
    const size_t n = rows->rows, count = curve->functions;
    NCE_ASSERT(count > 0);
    argument own = {.node = curve->node};
    nce_source values;
    NCE_TRY(nce_program_new(context, expression, &(nce_stage){&own.node, 1}, 1, 1, &own.program));
    nce_program_load(&own.program, NULL, 0);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, n, 1, &values));
    const nce_job job = {evaluate_block, &own, .scratch = 1 + own.program.work, .target = &values};
    NCE_TRY(nce_run(context, &job, rows, 1, NULL));
    double *x = values.values;
    if (!isfinite(nce_dot(x, x, n)))
        return NCE_FAIL(context, NCE_ERROR_INPUT, "in some rows, '%s' is taken of no number",
                        curve->text);
    qsort(x, n, sizeof *x, nce_compare_doubles);
    size_t distinct = 1;
    for (size_t i = 1; i < n; i++)
        distinct += x[i] > x[i - 1];
    for (size_t k = 0; k <= count && curve->curve == NCE_SPLINE; k++) {
        const size_t below = k * (n - 1) / count;
        knots[k] = x[below] + (double)(k * (n - 1) % count) / (double)count *
                                  (x[nce_min(below + 1, n - 1)] - x[below]);
        distinct *= !k || knots[k] > knots[k - 1];
    }
    if (distinct <= count)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "'%s' needs more distinct values, or fewer ties; give it a smaller number",
                        curve->text);
    return curve->curve == NCE_SPLINE ? NCE_OK : fit_polynomials(context, x, n, count, knots);
}

/* (x − centre) / unit */
static size_t scaled(nce_expression *self, size_t x, double centre, double unit)
{
    return nce_expression_binary(
        self, NCE_MULTIPLY,
        nce_expression_binary(self, NCE_SUBTRACT, x, nce_expression_constant(self, centre)),
        nce_expression_constant(self, 1 / unit));
}

static void make_polynomials(nce_expression *self, const nce_variable *curve, const double *knots)
{
    size_t last = nce_expression_constant(self, knots[2 * curve->functions]), before = NCE_ZERO;
    for (size_t d = 0; d < curve->functions; d++, knots += 2) {
        curve->nodes[d] = nce_expression_binary(
            self, NCE_SUBTRACT,
            nce_expression_binary(self, NCE_MULTIPLY, scaled(self, curve->node, knots[0], knots[1]),
                                  last),
            d ? scaled(self, before, 0, knots[1] / knots[-1]) : NCE_ZERO);
        before = last;
        last = curve->nodes[d];
    }
}

/* The cube beyond a knot less that beyond the last, over their distance. */
static size_t cubes_from(nce_expression *self, size_t x, double knot, double last, double range)
{
    size_t cubes[2];
    for (size_t e = 0; e < 2; e++)
        cubes[e] = nce_expression_binary(
            self, NCE_POWER,
            nce_expression_binary(self, NCE_MAX, scaled(self, x, e ? last : knot, range), NCE_ZERO),
            nce_expression_constant(self, 3));
    return scaled(self, nce_expression_binary(self, NCE_SUBTRACT, cubes[0], cubes[1]), 0,
                  (last - knot) / range);
}

static void make_splines(nce_expression *self, const nce_variable *curve, const double *knots)
{
    const size_t n = curve->functions;
    const double range = knots[n] - knots[0];
    curve->nodes[0] = scaled(self, curve->node, knots[0], range);
    for (size_t k = 1; k < n; k++)
        curve->nodes[k] = nce_expression_binary(
            self, NCE_SUBTRACT, cubes_from(self, curve->node, knots[k - 1], knots[n], range),
            cubes_from(self, curve->node, knots[n - 1], knots[n], range));
}

static nce_status expand(nce_context *context, nce_expression *expression, nce_variable *curve,
                         nce_knots *knots)
{
    const size_t first = knots->used;
    knots->used += 2 * curve->functions + 1;
    NCE_NEW(context, curve->nodes, curve->functions);
    for (size_t f = 0; f < curve->functions; f++)
        curve->nodes[f] = curve->node;
    if (knots->used > knots->count)
        return NCE_OK;
    if (knots->rows)
        NCE_TRY(find_knots(context, expression, curve, knots->rows, knots->values + first));
    (curve->curve == NCE_SPLINE ? make_splines : make_polynomials)(expression, curve,
                                                                   knots->values + first);
    return NCE_OK;
}

nce_status nce_expand_curves(nce_context *context, const nce_terms *self, nce_knots *knots)
{
    for (nce_term *term = self->terms; term < self->terms + self->count; term++)
        for (nce_variable *one = term->variables; one < term->variables + term->count; one++)
            if (one->curve)
                NCE_TRY(expand(context, self->scope.expression, one, knots));
    return NCE_OK;
}

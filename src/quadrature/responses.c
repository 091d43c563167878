#include "quadrature/responses.h"

#include "core/linalg.h"
#include "quadrature/curves.h"
#include "quadrature/distribution.h"
#include "stats/distributions.h"

#include <stdlib.h>

typedef struct pass {
    nce_integrator integrator;
    nce_interpolant *series; /* may be NULL */
    size_t responses, copies;
    uint64_t seed, stream;
    const double *reaches;
    double *draws;
    nce_response_summary *summaries;
} pass;

/* Where a visit is. */
typedef struct place {
    const pass *pass;
    const nce_block *rows;
    size_t response, copy;
    const size_t *numbers; /* in the block, of the rows that are visited; NULL if all are */
} place;

static nce_status begin(nce_context *context, const nce_density *density, pass *self)
{
    self->responses = nce_responses(&density->space);
    NCE_ASSERT(nce_is_jointly_integrable(density));
    self->seed = context->seed;
    NCE_TRY(nce_integrator_new(context, density, self->responses, &self->integrator));
    nce_predictors_load(&self->integrator.model, density->theta);
    return nce_interpolants_new(context, &self->integrator, NCE_MOST_CURVES, &self->series);
}

static nce_random stream_of(const place *at, size_t row)
{
    const pass *self = at->pass;
    const uint64_t step = at->copy * self->responses + at->response;
    return nce_random_stream(self->seed + (self->stream << 48), NCE_RANDOM_RESPONSE,
                             (at->rows->first + row) << 28 | step);
}

static double *own_value(const place *at, size_t row)
{
    return (double *)nce_block_column(at->rows, at->response) + row;
}

static double *draws_of(const place *at, size_t row)
{
    return at->pass->draws +
           ((at->rows->first + row) * at->pass->copies + at->copy) * at->pass->responses;
}

static double draw(const nce_distribution *from, nce_random *random)
{
    const double y = nce_quantile(from, nce_random_uniform(random));
    return from->domain.kind == NCE_CIRCLE ? nce_value_of_point(&from->domain, y) : y;
}

/* The first response of every copy comes from one distribution. */
static void draw_first(void *state, size_t row, const nce_quadrature *integral)
{
    const place *at = state;
    nce_distribution found;
    row = at->numbers ? at->numbers[row] : row;
    nce_random random = stream_of(at, row);
    nce_distribution_of(integral, &found);
    for (size_t c = 0; c < at->pass->copies; c++)
        draws_of(at, row)[c * at->pass->responses] = draw(&found, &random);
}

static void redraw(void *state, size_t row, const nce_quadrature *integral)
{
    const place *at = state;
    nce_distribution found;
    nce_random random = stream_of(at, row);
    nce_distribution_of(integral, &found);
    draws_of(at, row)[at->response] = draw(&found, &random);
    *own_value(at, row) = found.count ? draws_of(at, row)[at->response] : *own_value(at, row);
}

static void visit(place *at, size_t count, void (*action)(void *, size_t, const nce_quadrature *))
{
    nce_visit_quadratures(&at->pass->integrator, at->rows->thread, (nce_path){at->response, count},
                          nce_rows_of(at->rows), (nce_visitor){action, at, true});
}

/* Serves a row from its curves, and tells whether they reached far enough. */
typedef bool curve_action(const place *at, size_t row, nce_curves curves);

/* False if the block has no curves. The rows that they do not serve get their own quadratures. */
static bool follow_curves(place at, curve_action *serve,
                          void (*action)(void *, size_t, const nce_quadrature *))
{
    const nce_integrator *integrator = &at.pass->integrator;
    const nce_interpolant *series = nce_find_curves(integrator, at.pass->series, at.rows);
    for (size_t first = 0; series && first < at.rows->rows; first += NCE_AT_ONCE) {
        const nce_rows some = {nce_block_column(at.rows, 0) + first,
                               nce_min(NCE_AT_ONCE, at.rows->rows - first), at.rows->stride};
        bool is_within[NCE_AT_ONCE];
        size_t others[NCE_AT_ONCE], count = 0;
        const double *values = nce_sum_series(series, some, is_within);
        for (size_t i = 0; i < some.count; i++)
            if (!is_within[i] ||
                !serve(&at, first + i,
                       (nce_curves){integrator->space.domains, values + i, series->vectors - 2}))
                others[count++] = first + i;
        at.numbers = others;
        if (count)
            nce_visit_quadratures(integrator, at.rows->thread, (nce_path){0, 1},
                                  nce_gather_nodes(series, nce_rows_of(at.rows), others, count),
                                  (nce_visitor){action, &at, true});
    }
    return series != NULL;
}

static bool draw_on_curves(const place *at, size_t row, nce_curves curves)
{
    nce_random random = stream_of(at, row);
    double total = 0;
    for (size_t c = 0; c < at->pass->copies; c++)
        total += draws_of(at, row)[c] =
            nce_curve_quantile(curves, nce_normal_score(nce_random_uniform(&random)));
    return !isnan(total);
}

static void draw_in_turn(place *at)
{
    const pass *self = at->pass;
    visit(at, self->responses, draw_first);
    for (; self->responses > 1 && at->copy < self->copies; at->copy++) {
        at->response = 0;
        for (size_t i = 0; i < at->rows->rows; i++)
            *own_value(at, i) = *draws_of(at, i);
        for (at->response = 1; at->response < self->responses; at->response++)
            visit(at, self->responses - at->response, redraw);
    }
}

static void draw_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const pass *self = arguments;
    const nce_block rows = nce_predictors_apply(&self->integrator.model, block, block->scratch);
    if (!follow_curves((place){self, &rows}, draw_on_curves, draw_first))
        draw_in_turn(&(place){self, &rows});
}

nce_status nce_draw_responses(nce_context *context, const nce_density *density,
                              const nce_source *rows, size_t copies, uint64_t stream,
                              double **values)
{
    pass self = {.copies = copies, .stream = stream};
    NCE_TRY(begin(context, density, &self));
    NCE_NEW(context, self.draws, rows->rows * copies * self.responses);
    *values = self.draws;
    const nce_job job = {
        draw_block, &self, .scratch = self.integrator.model.work,
        .outputs = {nce_into_array(self.draws, copies * self.responses * sizeof *self.draws)}};
    return nce_run(context, &job, rows, 1, NULL);
}

static void summarize(void *state, size_t row, const nce_quadrature *integral)
{
    const place *at = state;
    const pass *self = at->pass;
    nce_distribution found;
    row = at->numbers ? at->numbers[row] : row;
    nce_random random = stream_of(at, row);
    nce_distribution_of(integral, &found);
    const size_t i = at->rows->first + row;
    const double *censored = at->rows->source->censored, side = censored ? censored[i] : NCE_SEEN,
                 chance = nce_random_uniform(&random), reach = self->reaches[i];
    const double own = side == NCE_ABOVE || side == NCE_AT_OR_BELOW,
                 share =
                     nce_share_up_to(&found, *own_value(at, row), side == NCE_SEEN ? chance : own);
    self->summaries[i * self->responses + at->response] = (nce_response_summary){
        found.mean, nce_quantile_at_score(&found, -reach), nce_quantile_at_score(&found, reach),
        nce_normal_score(side == NCE_SEEN ? share : share + chance * ((side > 0) - share)),
        found.variance};
}

static bool summarize_on_curves(const place *at, size_t row, nce_curves curves)
{
    const size_t i = at->rows->first + row;
    const double reach = at->pass->reaches[i], value = *own_value(at, row);
    nce_random random = stream_of(at, row);
    nce_response_summary *own = at->pass->summaries + i;
    *own = (nce_response_summary){
        *curves.values, nce_curve_quantile(curves, -reach), nce_curve_quantile(curves, reach),
        isnan(value)
            ? NAN
            : nce_curve_score(curves, value,
                              nce_is_discrete(curves.domain) ? nce_random_uniform(&random) : 0),
        curves.values[NCE_AT_ONCE]};
    return !isnan(own->lower + own->upper) && (isnan(value) || !isnan(own->score));
}

static void summarize_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const pass *self = arguments;
    const nce_block rows = nce_predictors_apply(&self->integrator.model, block, block->scratch);
    if (follow_curves((place){self, &rows}, summarize_on_curves, summarize))
        return;
    for (place at = {self, &rows}; at.response < self->responses; at.response++)
        visit(&at, self->responses, summarize);
}

nce_status nce_summarize_responses(nce_context *context, const nce_density *density,
                                   const nce_source *rows, const double *reaches,
                                   nce_response_summary **summaries)
{
    pass self = {.reaches = reaches};
    NCE_TRY(begin(context, density, &self));
    const size_t responses = self.responses;
    NCE_NEW(context, self.summaries, rows->rows * responses);
    *summaries = self.summaries;
    const nce_job job = {
        summarize_block, &self, .scratch = self.integrator.model.work,
        .outputs = {nce_into_array(self.summaries, responses * sizeof *self.summaries)}};
    return nce_run(context, &job, rows, 1, NULL);
}

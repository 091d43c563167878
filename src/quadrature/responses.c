#include "quadrature/responses.h"

#include "core/linalg.h"
#include "quadrature/distribution.h"
#include "quadrature/integral.h"

#include <stdlib.h>

typedef struct pass {
    nce_integrator integrator;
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
} place;

static nce_status begin(nce_context *context, const nce_density *density, pass *self)
{
    self->responses = nce_responses(&density->space);
    NCE_ASSERT(nce_is_jointly_integrable(density));
    self->seed = context->seed;
    NCE_TRY(nce_integrator_new(context, density, self->responses, &self->integrator));
    nce_predictors_load(&self->integrator.model, density->theta);
    return NCE_OK;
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
        side == NCE_SEEN ? share : share + chance * ((side > 0) - share), found.variance};
}

static void summarize_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const pass *self = arguments;
    const nce_block rows = nce_predictors_apply(&self->integrator.model, block, block->scratch);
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

#include "quadrature/responses.h"

#include "core/linalg.h"
#include "quadrature/distribution.h"
#include "quadrature/integral.h"

#include <stdlib.h>

enum { FIRST_SWEEPS = 40, SWEEPS_BETWEEN = 3, SUMMARY_DRAWS = 200 };

typedef struct pass {
    nce_integrator integrator;
    size_t responses, copies;
    bool jointly;
    uint64_t seed, stream;
    double level;
    double *draws;
    nce_response_summary *summaries;
} pass;

/* Where a visit is. */
typedef struct place {
    const pass *pass;
    const nce_block *rows;
    size_t response, copy, sweep;
} place;

static nce_status begin(nce_context *context, const nce_density *density, pass *self)
{
    self->responses = nce_responses(&density->space);
    self->jointly = nce_is_jointly_integrable(density);
    self->seed = context->seed;
    NCE_TRY(nce_integrator_new(context, density, self->jointly ? self->responses : 1,
                               &self->integrator));
    nce_predictors_load(&self->integrator.model, density->theta);
    return NCE_OK;
}

static nce_random stream_of(const place *at, size_t row)
{
    const pass *self = at->pass;
    const uint64_t step = (at->copy * FIRST_SWEEPS + at->sweep) * self->responses + at->response;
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

static void draw_by_gibbs_steps(place *at)
{
    const pass *self = at->pass;
    for (; at->response < self->responses; at->response++)
        for (size_t i = 0; i < at->rows->rows; i++)
            *own_value(at, i) = isnan(*own_value(at, i))
                                    ? self->integrator.space.domains[at->response].centre
                                    : *own_value(at, i);
    for (; at->copy < self->copies; at->copy++)
        for (at->sweep = 0; at->sweep < (at->copy ? SWEEPS_BETWEEN : FIRST_SWEEPS); at->sweep++)
            for (at->response = 0; at->response < self->responses; at->response++)
                visit(at, 1, redraw);
}

static void draw_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const pass *self = arguments;
    const nce_block rows = nce_predictors_apply(&self->integrator.model, block, block->scratch);
    (self->jointly ? draw_in_turn : draw_by_gibbs_steps)(&(place){self, &rows});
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
    const double tail = (1 - self->level) / 2;
    self->summaries[(at->rows->first + row) * self->responses + at->response] =
        (nce_response_summary){
            found.mean, nce_quantile(&found, tail), nce_quantile(&found, 1 - tail),
            nce_share_up_to(&found, *own_value(at, row), nce_random_uniform(&random))};
}

static void summarize_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const pass *self = arguments;
    const nce_block rows = nce_predictors_apply(&self->integrator.model, block, block->scratch);
    for (place at = {self, &rows}; at.response < self->responses; at.response++)
        visit(&at, self->responses, summarize);
}

/* `draws` lie `stride` apart. */
static nce_response_summary summarize_draws(const nce_domain *domain, const double *draws,
                                            size_t stride, double level, double own, double chance)
{
    const bool round = domain->kind == NCE_CIRCLE;
    double sorted[SUMMARY_DRAWS], sums[2] = {0}, below = chance;
    for (size_t c = 0; c < SUMMARY_DRAWS; c++) {
        sums[0] += round ? sin(draws[c * stride]) : draws[c * stride];
        sums[1] += round ? cos(draws[c * stride]) : 1;
    }
    const double mean =
        round ? nce_value_of_point(domain, atan2(sums[0], sums[1])) : sums[0] / sums[1];
    own = round ? mean + remainder(own - mean, 2 * M_PI) : own;
    for (size_t c = 0; c < SUMMARY_DRAWS; c++) {
        sorted[c] =
            round ? mean + remainder(draws[c * stride] - mean, 2 * M_PI) : draws[c * stride];
        below += sorted[c] < own ? 1 : sorted[c] == own ? chance : 0;
    }
    qsort(sorted, SUMMARY_DRAWS, sizeof *sorted, nce_compare_doubles);
    const size_t tail = (size_t)fmax(1, floor((1 - level) / 2 * (SUMMARY_DRAWS + 1)));
    return (nce_response_summary){mean, sorted[tail - 1], sorted[SUMMARY_DRAWS - tail],
                                  isnan(own) ? NAN : below / (SUMMARY_DRAWS + 1)};
}

nce_status nce_summarize_responses(nce_context *context, const nce_density *density,
                                   const nce_source *rows, double level,
                                   nce_response_summary **summaries)
{
    pass self = {.level = level};
    NCE_TRY(begin(context, density, &self));
    const size_t responses = self.responses;
    NCE_NEW(context, self.summaries, rows->rows * responses);
    *summaries = self.summaries;
    const nce_job job = {
        summarize_block, &self, .scratch = self.integrator.model.work,
        .outputs = {nce_into_array(self.summaries, responses * sizeof *self.summaries)}};
    if (self.jointly)
        return nce_run(context, &job, rows, 1, NULL);
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_RESPONSE, UINT64_MAX);
    NCE_TRY(nce_draw_responses(context, density, rows, SUMMARY_DRAWS, 1, &self.draws));
    for (size_t i = 0; i < rows->rows; i++)
        for (size_t j = 0; j < responses; j++)
            self.summaries[i * responses + j] = summarize_draws(
                &density->space.domains[j], self.draws + i * SUMMARY_DRAWS * responses + j,
                responses, level, nce_source_column(rows, j)[i], nce_random_uniform(&random));
    return NCE_OK;
}

/* A regression's responses, where they are too many to be integrated: each row gets a Markov chain.
 */
#include "core/linalg.h"
#include "quadrature/distribution.h"
#include "quadrature/integral.h"
#include "stats/distributions.h"
#include "tasks/fit/fit.h"

#include <stdlib.h>

enum { SUMMARY_DRAWS = 200, FEWEST_CHAINS = 1024, MOST_STEPS = 2048 };

typedef struct keeping {
    size_t responses, copies;
    double *values;
} keeping;

static void keep_draw(const void *arguments, const nce_block *rows, size_t seen, double *scratch,
                      double *sums)
{
    (void)scratch, (void)sums;
    const keeping *self = arguments;
    for (size_t i = 0; i < rows->rows; i++)
        for (size_t j = 0; j < self->responses; j++)
            self->values[((rows->first + i) * self->copies + seen) * self->responses + j] =
                nce_block_column(rows, j)[i];
}

/* A response that is missing starts near the middle of the data. A few rows get more chains than
 * they need, by which to tune them. */
static nce_status start(nce_context *context, const nce_density *density, const nce_source *rows,
                        uint64_t stream, nce_source *chains)
{
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_RESPONSE, stream);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, nce_max(rows->rows, FEWEST_CHAINS), rows->cols,
                           chains));
    for (size_t j = 0; j < rows->cols; j++) {
        const nce_domain *domain = &density->space.domains[j];
        for (size_t i = 0; i < nce_padded(chains->rows); i++) {
            const double own = nce_source_column(rows, j)[i % rows->rows];
            const bool serves =
                j >= nce_responses(&density->space) ||
                (i < rows->rows && nce_domain_holds(domain, own) && own != domain->low);
            nce_source_column(chains, j)[i] =
                serves ? own
                       : nce_draw_near(domain, domain->centre + domain->spread / 8, domain->spread,
                                       &random);
        }
    }
    return NCE_OK;
}

nce_status nce_draw_given(nce_context *context, const nce_density *density, const nce_source *rows,
                          size_t copies, uint64_t stream, double **values)
{
    if (nce_is_jointly_integrable(density))
        return nce_draw_responses(context, density, rows, copies, stream, values);
    keeping kept = {nce_responses(&density->space), copies};
    const size_t width = copies * kept.responses;
    nce_sampler sampler;
    nce_source chains;
    size_t steps;
    double *ends;
    NCE_NEW(context, kept.values, rows->rows * width);
    NCE_NEW(context, ends, rows->rows);
    NCE_TRY(nce_sampler_new(context, density, &sampler));
    NCE_TRY(start(context, density, rows, stream, &chains));
    NCE_TRY(nce_settle_chains(context, &sampler, &chains, MOST_STEPS, &steps));
    if (!steps)
        return NCE_FAIL(context, NCE_ERROR_NUMERIC,
                        "the responses cannot be sampled: their Markov chains move too slowly");
    chains.rows = rows->rows;
    const nce_observer observer = {keep_draw, &kept, steps,
                                   .output = nce_into_array(kept.values, width * sizeof(double))};
    NCE_TRY(nce_run_chains(context, &sampler,
                           (nce_walk){2 * steps, (copies - 1) * steps, .observer = observer, true},
                           &chains));
    NCE_TRY(nce_density_apply(context, density, &chains, ends, NULL));
    for (size_t i = 0; i < rows->rows; i++)
        nce_scale(kept.values + i * width, isfinite(ends[i]) ? 1 : NAN, width);
    *values = kept.values;
    return NCE_OK;
}

/* `draws` lie `stride` apart. */
static nce_response_summary summarize_draws(const nce_domain *domain, const double *draws,
                                            size_t stride, double reach, double own, double chance)
{
    const bool round = domain->kind == NCE_CIRCLE;
    double sorted[SUMMARY_DRAWS], sums[2] = {0}, below = chance, squares = 0;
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
        squares += pow(sorted[c] - mean, 2);
        below += sorted[c] < own ? 1 : sorted[c] == own ? chance : 0;
    }
    qsort(sorted, SUMMARY_DRAWS, sizeof *sorted, nce_compare_doubles);
    const size_t tail = (size_t)fmax(1, floor(erfc(reach / M_SQRT2) / 2 * (SUMMARY_DRAWS + 1)));
    return (nce_response_summary){mean, sorted[tail - 1], sorted[SUMMARY_DRAWS - tail],
                                  isnan(own) ? NAN : nce_normal_score(below / (SUMMARY_DRAWS + 1)),
                                  round ? NAN : squares / (SUMMARY_DRAWS - 1)};
}

nce_status nce_summarize_given(nce_context *context, const nce_density *density,
                               const nce_source *rows, const double *reaches,
                               nce_response_summary **summaries)
{
    if (nce_is_jointly_integrable(density))
        return nce_summarize_responses(context, density, rows, reaches, summaries);
    const size_t responses = nce_responses(&density->space);
    double *draws;
    NCE_NEW(context, *summaries, rows->rows * responses);
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_RESPONSE, UINT64_MAX);
    NCE_TRY(nce_draw_given(context, density, rows, SUMMARY_DRAWS, 1, &draws));
    for (size_t i = 0; i < rows->rows; i++)
        for (size_t j = 0; j < responses; j++)
            (*summaries)[i * responses + j] = summarize_draws(
                &density->space.domains[j], draws + i * SUMMARY_DRAWS * responses + j, responses,
                reaches[i], nce_source_column(rows, j)[i], nce_random_uniform(&random));
    return NCE_OK;
}

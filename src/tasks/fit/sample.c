/* Rows from a saved fit: exact where the model has a sampler or a quadrature. Elsewhere each is the
 * end of a Markov chain of its own. Where those cannot pass between the modes, they are annealed.
 */
#include "core/linalg.h"
#include "mcmc/gibbs.h"
#include "tasks/field/field.h"
#include "tasks/network/network.h"
#include "tasks/predict.h"

#include <math.h>
#include <string.h>

enum {
    ORIGINS = 2048,
    MOST_ORIGINS = 1 << 15,
    SETTLING = 100,
    DRAWS_A_CHAIN = 8,
    MOST_STEPS = 2048,
    COPIES = 512
};
static const double MOST_VALUES = 5e8, MOST_RELAXATION = 1e5;

/* Each row starts at an annealed chain, drawn by its weight, and goes on until it has forgotten all
 * but that chain's mode. */
static nce_status draw_annealed(nce_context *context, nce_sampler *sampler, size_t rows,
                                nce_source *drawn, nce_sample_quality *quality)
{
    nce_population pool;
    NCE_TRY(nce_anneal(context, sampler,
                       nce_max(nce_min(rows, nce_many_chains(sampler)), rows / DRAWS_A_CHAIN),
                       &pool));
    if (!pool.is_even) {
        pool.rows.counts = NULL;
        *quality = sampler->gibbs ? NCE_UNEVEN : NCE_UNMIXED;
    }
    NCE_TRY(nce_resample_chains(context, &pool, rows, drawn));
    return nce_advance(context, sampler, SETTLING, drawn);
}

/* The sampler is tuned again once its chains have come to the model. */
static nce_status draw_by_chains(nce_context *context, const nce_result *fit,
                                 const nce_density *density, size_t rows, size_t most_steps,
                                 nce_source *drawn, nce_sample_quality *quality)
{
    nce_sampler sampler;
    nce_source origins;
    size_t steps = 0;
    double *values;
    NCE_TRY(nce_sampler_new(context, density, &sampler));
    NCE_TRY(nce_draw_origins(context, fit, density, ORIGINS, &origins));
    NCE_TRY(nce_sampler_enter(context, &sampler, &origins));
    NCE_TRY(nce_settle_chains(context, &sampler, &origins, most_steps, &steps));
    const double known = fmin(fmax(0, nce_result_number(fit, nce_key_relaxation)), MOST_RELAXATION);
    if (steps) {
        /* Copies of one chain share what it is slow to forget, such as its mode. */
        NCE_TRY(nce_start_chains(context, &sampler, &origins,
                                 nce_max(ORIGINS, nce_min(rows, MOST_ORIGINS)), &origins));
        NCE_TRY(nce_advance(context, &sampler, known > (double)steps ? 3 * (size_t)known : 0,
                            &origins));
        NCE_TRY(nce_start_chains(context, &sampler, &origins, rows, drawn));
        NCE_TRY(nce_advance(context, &sampler, 3 * steps, drawn));
    } else {
        NCE_TRY(draw_annealed(context, &sampler, rows, drawn, quality));
    }
    nce_sampler_leave(&sampler, drawn);
    NCE_NEW(context, values, rows);
    NCE_TRY(nce_density_apply(context, density, drawn, values, NULL));
    for (size_t i = 0; i < rows; i++)
        *quality = isfinite(values[i]) ? *quality : NCE_LOST;
    return NCE_OK;
}

static nce_status draw_by_quadrature(nce_context *context, const nce_density *density, size_t rows,
                                     nce_source *drawn, nce_sample_quality *quality)
{
    const size_t cols = density->space.cols;
    nce_source anchors;
    double *values;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, (rows + COPIES - 1) / COPIES, cols, &anchors));
    nce_scale(anchors.values, NAN, cols * anchors.stride);
    NCE_TRY(nce_draw_responses(context, density, &anchors, COPIES, 0, &values));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows, cols, drawn));
    for (size_t i = 0; i < rows * cols; i++) {
        nce_source_column(drawn, i % cols)[i / cols] = values[i];
        *quality = isnan(values[i]) ? NCE_LOST : *quality;
    }
    return NCE_OK;
}

static nce_status draw_graph(nce_context *context, const nce_result *fit,
                             const nce_density *density, size_t rows, nce_source *drawn,
                             nce_sample_quality *quality)
{
    nce_sampler sampler;
    double *base;
    if (!density->component.family->sites || density->k > 1)
        return nce_saved_damaged(context, nce_key_base_fields);
    NCE_TRY(nce_sampler_of_pairs(context, density, NULL, &sampler));
    NCE_TRY(
        nce_saved_values(context, fit, nce_key_base_fields, sampler.gibbs->graph.width, 1, &base));
    sampler.gibbs->base = base;
    NCE_TRY(draw_annealed(context, &sampler, rows, drawn, quality));
    nce_sampler_leave(&sampler, drawn);
    return NCE_OK;
}

bool nce_draws_by_chains(const nce_result *fit, const nce_density *density)
{
    return nce_has_origins(fit) || (nce_result_kind(fit, nce_key_base_fields) != NCE_ABSENT &&
                                    !nce_density_is_exact(density));
}

bool nce_can_draw_rows(const nce_result *fit, const nce_density *density)
{
    return nce_result_number(fit, nce_key_normalizable) == 1 &&
           (nce_draws_by_chains(fit, density) || nce_result_rows(fit, nce_key_scales) ||
            density->component.family->exact);
}

nce_status nce_draw_rows(nce_context *context, const nce_result *fit, const nce_density *density,
                         size_t rows, size_t steps, nce_source *drawn, nce_sample_quality *quality)
{
    nce_noise exact;
    *quality = NCE_SOUND;
    if (nce_has_origins(fit))
        return draw_by_chains(context, fit, density, rows, steps, drawn, quality);
    if (nce_draws_by_chains(fit, density))
        return draw_graph(context, fit, density, rows, drawn, quality);
    if (!density->component.family->exact)
        return draw_by_quadrature(context, density, rows, drawn, quality);
    NCE_TRY(nce_noise_of_density(context, density, &exact));
    NCE_TRY(nce_noise_draw(context, &exact, rows, UINT16_MAX, drawn));
    return nce_source_fetch(context, drawn, rows, drawn);
}

nce_status nce_put_sample(nce_context *context, const nce_density *density, double *values,
                          size_t rows)
{
    const size_t cols = nce_responses(&density->space);
    for (size_t i = 0; i < rows * cols; i++)
        values[i] *= density->space.domains[i % cols].unit == NCE_DEGREES ? 180 / M_PI : 1;
    for (size_t j = 0; j < cols; j++)
        NCE_TRY(nce_append_text(context, nce_key_columns, density->columns[j]));
    return nce_put_matrix(context, nce_key_values, values, rows, cols);
}

static nce_status sample(nce_context *context, const nce_result *fit, size_t rows)
{
    nce_density density;
    nce_columns columns;
    NCE_TRY(nce_load_model(context, fit, &density, &columns));
    const size_t cols = density.space.cols;
    if (nce_is_regression(&density))
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "a regression draws a response for each row of a table: give that with --given-rows");
    if (rows == 0 || (double)rows * (double)cols > MOST_VALUES)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "a sample of this model has 1 to %.0f rows",
                        MOST_VALUES / (double)cols);
    if (!nce_can_draw_rows(fit, &density))
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "the model is no normalized density of its columns, so it cannot be sampled");
    nce_source drawn;
    nce_sample_quality quality;
    double *values;
    NCE_TRY(nce_put_text(context, nce_key_sampler,
                         nce_draws_by_chains(fit, &density) ? "chains" : "exact"));
    NCE_TRY(nce_context_progress(context, "sampling", 0));
    NCE_TRY(nce_draw_rows(context, fit, &density, rows, MOST_STEPS, &drawn, &quality));
    if (quality == NCE_LOST)
        return NCE_FAIL(context, NCE_ERROR_NUMERIC,
                        "the sampler could not find the model's region");
    if (quality == NCE_UNMIXED)
        return NCE_FAIL(context, NCE_ERROR_NUMERIC,
                        "the model cannot be sampled: its Markov chains do not pass between its "
                        "modes, and annealing cannot weigh them");
    if (quality == NCE_UNEVEN)
        NCE_TRY(nce_warn(context, "the sampler's chains seldom jumped, so the rows may not follow "
                                  "the model, above all in the shares of its modes"));
    NCE_NEW(context, values, rows * cols);
    for (size_t i = 0; i < rows; i++)
        nce_source_row(&drawn, i, values + i * cols);
    NCE_TRY(nce_save_categories(context, columns));
    return nce_put_sample(context, &density, values, rows);
}

nce_status nce_sample(nce_context *context, const nce_result *fit, size_t rows, nce_result **result)
{
    NCE_TRY(nce_call_begin(context));
    if (nce_is_field(fit))
        return nce_call_end(context, nce_draw_patterns(context, fit, NULL, rows), result);
    return nce_call_end(
        context, (nce_is_network(fit) ? nce_sample_network : sample)(context, fit, rows), result);
}

/* Rows from a saved fit: exact where the model has a sampler or a quadrature, and annealed for a
 * graph. Elsewhere each row is the end of a chain of its own, whose Metropolis-Hastings steps
 * propose from the fit's automatic noise, with Gibbs steps for binary columns, and stretches for
 * tails that are heavier than the noise's. */
#include "core/linalg.h"
#include "mcmc/chains.h"
#include "quadrature/responses.h"
#include "tasks/fit/fit.h"
#include "tasks/predict.h"

#include <math.h>
#include <string.h>

/* A block's chains go on until they have moved this often on average. */
enum { MOVES = 15, MOST_STEPS = 1500, MOST_SWEEPS = 60, COPIES = 512 };
static const double MOST_VALUES = 5e8;

typedef struct sampling {
    nce_density density;
    nce_model *mixture;
    nce_noise proposal;
    uint64_t seed;
    size_t steps;
} sampling;

static void target(const void *arguments, const nce_block *block, double *work, double *out)
{
    const sampling *self = arguments;
    nce_density_forward(&self->density, self->mixture, block, work, out);
}

static void proposal_density(const sampling *self, const nce_chains *chains, const double *places,
                             double *out)
{
    const nce_block rows = nce_block_of_vectors(chains->block, places, chains->cols);
    self->proposal.family->log_density(&self->proposal, &rows, chains->work, out);
}

/* `spare` holds cols + 3 vectors. Counts the chains that
 * accepted, and those for which that was another place. */
static void jump(const sampling *self, nce_chains *chains, double *spare, size_t *accepted,
                 size_t *moved)
{
    const size_t n = chains->block->padded, cols = chains->cols;
    double *value = spare, *there = value + n, *here = there + n, *places = here + n;
    for (size_t i = 0; i < n; i++) {
        self->proposal.family->draw(&self->proposal, &chains->randoms[i], chains->work);
        for (size_t j = 0; j < cols; j++)
            places[j * n + i] = chains->work[j];
    }
    nce_chains_evaluate(chains, places, value);
    proposal_density(self, chains, places, there);
    proposal_density(self, chains, chains->places, here);
    for (size_t i = 0; i < n; i++) {
        const double gain = value[i] - there[i] - chains->values[i] + here[i];
        if (!isfinite(value[i]) || log(nce_random_uniform(&chains->randoms[i])) > gain)
            continue;
        bool elsewhere = false;
        chains->values[i] = value[i];
        for (size_t j = 0; j < cols; j++) {
            elsewhere |= chains->places[j * n + i] != places[j * n + i];
            chains->places[j * n + i] = places[j * n + i];
        }
        *accepted += 1;
        *moved += elsewhere;
    }
}

/* The sums count the rows whose chains moved too seldom, and those that never found the space. */
static void chain_block(const void *arguments, const nce_block *block, double *sums)
{
    const sampling *self = arguments;
    const size_t n = block->padded, cols = self->density.space.cols;
    double *spare = block->scratch + (cols + 1) * n, *streams = spare + (cols + 3) * n;
    nce_chains chains = {block,
                         cols,
                         block->scratch + n,
                         block->scratch,
                         NULL,
                         target,
                         self,
                         streams + NCE_RANDOM_VECTORS * n};
    nce_chains_seed(&chains, streams, self->seed, 0);
    for (size_t i = 0; i < (cols + 1) * n; i++)
        block->scratch[i] = i < n ? -INFINITY : 0;
    size_t accepted = 0, moves = 0;
    for (size_t step = 0; step < self->steps && moves < MOVES * n; step++) {
        jump(self, &chains, spare, &accepted, &moves);
        nce_stretch_step(&chains, self->density.space.domains, step % cols, spare);
        nce_gibbs_sweep(&chains, self->density.space.domains, spare);
    }
    sums[0] += accepted < MOVES * n ? (double)block->rows : 0;
    for (size_t i = 0; i < block->rows; i++)
        sums[1] += isinf(chains.values[i]) != 0;
    nce_source_write(block->source, block, chains.places);
}

static nce_status run_chains(nce_context *context, const nce_result *fit, sampling *self,
                             size_t rows, nce_source *drawn, nce_sample_quality *quality)
{
    const nce_space *space = &self->density.space;
    double failures[2];
    NCE_TRY(nce_noise_named(context, "auto", space, &self->proposal));
    self->proposal.count = nce_result_rows(fit, nce_key_proposal);
    NCE_TRY(nce_saved_values(context, fit, nce_key_proposal, self->proposal.count, 1,
                             &self->proposal.values));
    NCE_TRY(self->proposal.family->open(context, &self->proposal));
    NCE_TRY(nce_density_model(context, &self->density, 1, &self->mixture));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows, space->cols, drawn));
    self->steps = nce_space_is_all(space, nce_is_binary) ? MOST_SWEEPS : self->steps;
    const size_t work =
        nce_max(nce_density_work(&self->density, self->mixture), self->proposal.work + space->cols);
    const nce_job job = {chain_block, self, 2, 2 * space->cols + 4 + NCE_RANDOM_VECTORS + work,
                         .has_side_effects = true};
    NCE_TRY(nce_run(context, &job, drawn, 1, failures));
    *quality = failures[1] > 0                  ? NCE_LOST
               : failures[0] > (double)rows / 2 ? NCE_SELDOM_MOVED
                                                : NCE_SOUND;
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
    nce_pairwise graph;
    nce_gibbs model;
    double *base, *theta = density->theta;
    bool even;
    if (!density->component.family->sites || density->k > 1)
        return nce_saved_damaged(context, nce_key_base_fields);
    NCE_TRY(nce_pairwise_of(context, density, &graph));
    NCE_TRY(nce_saved_values(context, fit, nce_key_base_fields, graph.width, 1, &base));
    if (graph.kind->has_square)
        NCE_NEW(context, theta, graph.size);
    nce_pairwise_from_family(&graph, density->theta, theta);
    NCE_TRY(nce_gibbs_new(context, &graph, theta, base, &model));
    NCE_TRY(nce_draw_annealed(context, &model, rows, drawn, &even));
    *quality = even ? NCE_SOUND : NCE_SELDOM_MOVED;
    const nce_coordinates *units = &density->coordinates;
    for (size_t j = 0; j < graph.cols && !nce_has_categories(&graph); j++) {
        const nce_domain *domain = density->space.domains + j;
        double *row = nce_source_column(drawn, j);
        for (size_t i = 0; i < nce_padded(rows); i++)
            row[i] = nce_is_binary(domain)
                         ? (row[i] > 0 ? domain->high : domain->low)
                         : units->centre[j] + units->inverse[j * (graph.cols + 1)] * row[i];
    }
    return NCE_OK;
}

bool nce_draws_by_chains(const nce_result *fit, const nce_density *density)
{
    return nce_result_kind(fit, nce_key_proposal) != NCE_ABSENT ||
           (nce_result_kind(fit, nce_key_base_fields) != NCE_ABSENT &&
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
    sampling self = {*density, .seed = context->seed, .steps = steps};
    *quality = NCE_SOUND;
    if (nce_result_kind(fit, nce_key_proposal) != NCE_ABSENT)
        return run_chains(context, fit, &self, rows, drawn, quality);
    if (nce_draws_by_chains(fit, density))
        return draw_graph(context, fit, density, rows, drawn, quality);
    if (!density->component.family->exact)
        return draw_by_quadrature(context, density, rows, drawn, quality);
    NCE_TRY(nce_noise_of_density(context, density, &self.proposal));
    NCE_TRY(nce_noise_draw(context, &self.proposal, rows, UINT16_MAX, drawn));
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
    if (quality == NCE_SELDOM_MOVED)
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
    return nce_call_end(context, sample(context, fit, rows), result);
}

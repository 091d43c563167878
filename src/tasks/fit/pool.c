#include "tasks/fit/pool.h"

#include "core/linalg.h"
#include "stats/distributions.h"

#include <math.h>

enum { FEWEST_ROWS = 10, MOST_ROWS = 2000, MOST_SCORES = 200, CELL_SIZE = 10 };
enum { DRAWS_FOR_EACH = 3, FEWEST_DRAWS = 1000, FEWEST_AFFORDED = 64, CHAIN_STEPS = 256 };
static const double CHAIN_WORK = 2e8; /* draws × the parameters met in one step of a chain */

static double weight_of(const nce_source *data, size_t row)
{
    return data->counts ? data->counts[row] : 1;
}

/* The number of independent observations that each row can give. A group gives about one. */
static nce_status count_units(nce_context *context, const nce_fit_input *input, double *units)
{
    const nce_source *data = &input->data;
    const nce_grouping *grouping = &input->grouping;
    double *totals, *marks, heaviest = 0;
    NCE_NEW(context, totals, grouping->count);
    NCE_NEW(context, marks, grouping->count);
    for (size_t i = 0; i < data->rows; i++) {
        heaviest = fmax(heaviest, weight_of(data, i));
        if (grouping->groups)
            totals[grouping->groups[i]] += weight_of(data, i);
    }
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_CHECK, 0);
    heaviest = grouping->groups ? totals[nce_argmax(totals, grouping->count)] : heaviest;
    for (size_t g = 0; g < grouping->count; g++)
        marks[g] =
            nce_random_uniform(&random) * (grouping->is_weighted_sample ? heaviest : totals[g]);
    for (size_t i = 0; i < data->rows; i++) {
        units[i] = weight_of(data, i) / (grouping->is_weighted_sample ? heaviest : 1);
        if (grouping->groups) {
            double *mark = &marks[grouping->groups[i]];
            units[i] = *mark > 0 && *mark <= weight_of(data, i);
            *mark -= weight_of(data, i);
        }
    }
    return NCE_OK;
}

/* About `most` rows at the most, which are independent and have equal weights. */
static nce_status pick_rows(nce_context *context, const nce_fit_input *input, size_t most,
                            size_t **rows, size_t *count)
{
    double *units, total = 0;
    NCE_NEW(context, units, input->data.rows);
    NCE_NEW(context, *rows, 2 * most);
    NCE_TRY(count_units(context, input, units));
    for (size_t i = 0; i < input->data.rows; i++)
        total += units[i];
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_CHECK, 1);
    *count = 0;
    for (size_t i = 0; i < input->data.rows; i++)
        for (size_t copies = nce_thin_units(units[i], fmin(1, (double)most / total), &random);
             copies-- && *count < 2 * most;)
            (*rows)[(*count)++] = i;
    return NCE_OK;
}

static nce_status pool_responses(nce_context *context, const nce_fit_input *input,
                                 const nce_density *density, nce_pool *self)
{
    const size_t responses = nce_responses(&density->space), size = CELL_SIZE;
    size_t *rows, *copies, count;
    nce_source picked;
    double *drawn;
    NCE_TRY(pick_rows(context, input, MOST_ROWS / (responses * responses) + FEWEST_ROWS, &rows,
                      &count));
    self->cells = (nce_cells){count, size, 1};
    if (count < FEWEST_ROWS)
        return NCE_OK;
    NCE_TRY(nce_source_gather(context, &input->data, rows, count, &picked));
    NCE_TRY(nce_draw_given(context, density, &picked, size - 1, 3, &drawn));
    NCE_NEW(context, copies, count * size);
    for (size_t i = 0; i < count * size; i++)
        copies[i] = i / size;
    NCE_TRY(nce_source_gather(context, &picked, copies, count * size, &self->rows));
    for (size_t i = 0; i < count * size; i++)
        for (size_t j = 0; i % size && j < responses; j++)
            nce_source_column(&self->rows, j)[i] = *drawn++;
    return NCE_OK;
}

/* A fit that ran chains has its draws. Otherwise a large model gets fewer of them. */
static nce_status pool_rows(nce_context *context, const nce_fit_input *input,
                            const nce_solution *solution, nce_pool *self)
{
    const nce_density *density = &solution->density;
    const nce_simulation *run = solution->graph ? NULL : solution->simulation;
    const bool chains = !run && nce_draws_by_chains(context->result, density);
    double work = (double)(density->k * density->component.size + density->space.cols),
           evaluations = 3;
    for (size_t j = 0; j < density->space.cols; j++)
        evaluations += nce_is_discrete(&density->space.domains[j]);
    const size_t affordable = (size_t)fmin(DRAWS_FOR_EACH * MOST_ROWS,
                                           chains ? CHAIN_WORK / (work * evaluations) : INFINITY);
    size_t *rows, count;
    nce_source drawn;
    nce_sample_quality quality = NCE_SOUND;
    if (affordable < FEWEST_AFFORDED) {
        self->obstacle = "the model is too large to be sampled quickly";
        return NCE_OK;
    }
    NCE_TRY(pick_rows(context, input, affordable / DRAWS_FOR_EACH, &rows, &count));
    const size_t draws =
        nce_min(run ? run->chains.rows : SIZE_MAX,
                nce_max(DRAWS_FOR_EACH * count, nce_min(affordable, FEWEST_DRAWS)));
    self->cells = (nce_cells){1, count + draws, count};
    if (count < FEWEST_ROWS)
        return NCE_OK;
    if (run) {
        NCE_TRY(nce_source_resample(context, &run->chains, draws, &drawn));
        nce_sampler_leave(&run->sampler, &drawn);
    } else {
        NCE_TRY(
            nce_draw_rows(context, context->result, density, draws, CHAIN_STEPS, &drawn, &quality));
    }
    if (quality != NCE_SOUND) {
        self->obstacle = "the sampler's chains move too slowly";
        return NCE_OK;
    }
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, count + draws, drawn.cols, &self->rows));
    for (size_t j = 0; j < drawn.cols; j++)
        for (size_t i = 0; i < nce_padded(count + draws); i++)
            nce_source_column(&self->rows, j)[i] =
                i < count ? nce_source_column(&solution->completed, j)[rows[i]]
                          : nce_source_column(&drawn, j)[(i - count) % draws];
    return NCE_OK;
}

typedef struct scoring {
    const nce_density *density;
    const nce_model *mixture;
    size_t scores;
} scoring;

static void score_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const scoring *self = arguments;
    const nce_model *model = self->mixture;
    double *scaled = block->scratch + (1 + self->scores) * block->padded,
           *work = scaled + block->cols * block->padded;
    const nce_block rows = self->density->component.family->scaling == NCE_RAW
                               ? *block
                               : nce_coordinates_block(&self->density->coordinates, block, scaled);
    model->family->forward(model, &rows, work, block->scratch);
    if (self->scores)
        model->family->scores(model, &rows, work, block->scratch + block->padded);
}

nce_status nce_pool_new(nce_context *context, const nce_fit_input *input,
                        const nce_solution *solution, nce_pool *self)
{
    const nce_density *density = &solution->density;
    *self = (nce_pool){0};
    if (nce_result_number(context->result, nce_key_censored_rows) > 0)
        self->obstacle = "some rows are censored";
    else if (!nce_can_draw_rows(context->result, density))
        self->obstacle = "the model cannot be sampled";
    else
        NCE_TRY(nce_is_regression(density) ? pool_responses(context, input, density, self)
                                           : pool_rows(context, input, solution, self));
    if (!self->obstacle && self->cells.count * self->cells.observed < FEWEST_ROWS)
        self->obstacle = "there are too few independent rows";
    if (self->obstacle)
        return NCE_OK;
    nce_model *mixture;
    NCE_TRY(nce_density_model(context, density, 1, &mixture));
    const scoring pass = {
        density, mixture,
        mixture->size <= nce_min(MOST_SCORES, self->rows.rows / 10) ? mixture->size : 0};
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, self->rows.rows, 1 + pass.scores, &self->outputs));
    const nce_job job = {score_block, &pass,
                         .scratch = 1 + pass.scores + self->rows.cols + mixture->work,
                         .target = &self->outputs};
    return nce_run(context, &job, &self->rows, 1, NULL);
}

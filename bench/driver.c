/* Times one loss and gradient, or one search for neighbours, on arrays that driver.py holds. */
#include "estimators/offload.h"
#include "models/mixture.h"
#include "solve/graph/graph.h"
#include "stats/points.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct work {
    const char *model, *parameters; /* with parameters, the model is a formula in x and y */
    const void *values;             /* the data, then the noise, row by row */
    const double *offsets, *theta;
    size_t data_rows, noise_rows, cols, value_size, k, starts, threads, units, filter_side;
    double *sums; /* each start's loss, then the gradients */
    const char *device;
} work;

static void copy_rows(const nce_maker *self, const nce_block *block, float *rows, float *spare)
{
    (void)spare;
    const size_t cols = block->cols;
    for (size_t i = 0; i < block->rows; i++) {
        memcpy(rows + i * block->stride, (const float *)self->arguments + (block->first + i) * cols,
               cols * sizeof *rows);
        memset(rows + i * block->stride + cols, 0, (block->stride - cols) * sizeof *rows);
    }
}

/* Floats are read in place, as nce cluster does; doubles are stored by column, as nce fit does. */
static nce_status open_source(nce_context *context, const work *self, bool is_data,
                              nce_table **table, nce_source *source)
{
    const size_t first = is_data ? 0 : self->data_rows;
    const size_t rows = is_data ? self->data_rows : self->noise_rows;
    const bool single = self->value_size == sizeof(float);
    float *centre;
    NCE_NEW(context, centre, self->cols);
    NCE_TRY(nce_table_new(context, "rows",
                          (const char *)self->values + first * self->cols * self->value_size,
                          single ? NCE_FLOAT32 : NCE_FLOAT64, rows, self->cols, table));
    *source = nce_source_of_table(*table, single ? NCE_FEATURES : NCE_COLUMNS, centre, 1);
    if (!single) {
        const nce_source mapped = *source;
        NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows, self->cols, source));
        NCE_TRY(nce_transform(context, &mapped, NULL, source));
    }
    source->is_data = is_data;
    NCE_NEW(context, source->offset, nce_padded(rows));
    memcpy(source->offset, self->offsets + first, rows * sizeof(double));
    return NCE_OK;
}

static nce_status define(nce_context *context, const work *self, nce_definition *definition)
{
    *definition =
        (nce_definition){&nce_formula, self->cols, self->units, .filter_side = self->filter_side};
    if (!*self->parameters)
        return nce_family_named(context, self->model, self->units > 0, &definition->family);
    const char **names;
    nce_parameters declared;
    NCE_NEW(context, names, self->cols);
    for (size_t j = 0; j < self->cols; j++)
        NCE_FORMAT(context, names + j, "x%zu", j);
    nce_scope scope = {NULL, &declared, names, self->cols};
    NCE_TRY(nce_expression_of_size(context, NCE_MOST_NODES, &scope.expression));
    NCE_TRY(nce_parse_vectors(context, "x", names, self->cols, self->cols, &scope.axes));
    NCE_TRY(nce_parse_parameters(context, self->parameters, &scope.axes, &declared));
    NCE_TRY(nce_parse_formula(context, &scope, "the formula", self->model, &definition->root));
    definition->expression = scope.expression;
    return nce_keep_used(context, &scope, definition->root, &definition->parameters);
}

/* `sums` gets each row's distance to its last neighbour. */
static nce_status search(nce_context *context, const work *self, const void *points)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_neighbour *nearest;
    NCE_TRY(nce_find_nearest(context, points, points, self->units, &nearest));
    for (size_t i = 0; i < self->data_rows; i++)
        self->sums[1 + i] = nearest[(i + 1) * self->units - 1].distance;
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status evaluate(nce_context *context, const work *self, const void *objective)
{
    return nce_objective_evaluate(context, objective, self->theta, self->starts, self->sums);
}

static nce_status repeat(nce_context *context, const work *self, __typeof__(evaluate) *step,
                         const void *subject, double *seconds)
{
    *seconds = INFINITY;
    for (size_t run = 0; run < 2; run++) /* the first may be spent on uploading the rows */
        for (const double end = omp_get_wtime() + 0.5; omp_get_wtime() < end;) {
            const double start = omp_get_wtime();
            NCE_TRY(step(context, self, subject));
            *seconds = fmin(*seconds, omp_get_wtime() - start);
        }
    return NCE_OK;
}

static nce_status time_objective(nce_context *context, const work *self, nce_objective *objective,
                                 double *seconds)
{
    NCE_TRY(nce_offload_hold(context, objective, self->starts, true));
    return nce_offload_release(context, objective,
                               repeat(context, self, evaluate, objective, seconds));
}

static nce_status time_search(nce_context *context, const work *self, double *seconds)
{
    nce_source points;
    NCE_TRY(nce_points_new(context, self->data_rows, self->cols, &points));
    for (size_t i = 0; i < points.rows; i++)
        memcpy(nce_point(&points, i), (const float *)self->values + i * self->cols,
               self->cols * sizeof(float));
    return repeat(context, self, search, &points, seconds);
}

/* With `units` categories in each column, or else spins. */
static nce_status time_sites(nce_context *context, const work *self, const nce_source *rows,
                             double *seconds)
{
    nce_categories *categories;
    nce_graph_fit fit = {0};
    nce_objective objective;
    NCE_NEW(context, categories, self->cols);
    for (size_t a = 0; a < self->cols; a++)
        categories[a].count = self->units;
    NCE_TRY(nce_pairwise_new(context, self->units ? &nce_category_site : &nce_spin_site,
                             &(nce_definition){.cols = self->cols, .categories = categories},
                             &fit.graph));
    NCE_NEW(context, fit.means, fit.graph.width);
    NCE_TRY(nce_sitewise_loss(context, &fit, rows, &objective));
    return time_objective(context, self, &objective, seconds);
}

static nce_status time_work(nce_context *context, const work *self, nce_table **tables,
                            double *seconds)
{
    nce_source sources[2];
    nce_definition definition;
    nce_model component;
    NCE_TRY(nce_context_set_device(context, self->device));
    if (getenv("NCE_KERNELS"))
        NCE_TRY(nce_context_set_kernels(context, getenv("NCE_KERNELS")));
    if (strcmp(self->model, "nearest") == 0)
        return time_search(context, self, seconds);
    NCE_TRY(open_source(context, self, true, &tables[0], &sources[0]));
    if (strcmp(self->model, "sites") == 0)
        return time_sites(context, self, sources, seconds);
    NCE_TRY(open_source(context, self, false, &tables[1], &sources[1]));
    NCE_TRY(define(context, self, &definition));
    nce_maker makers[2];
    for (size_t s = 0; definition.family->for_images && s < 2; s++) { /* as nce images makes them */
        const size_t rows = definition.family->block_rows;
        makers[s] =
            (nce_maker){copy_rows, tables[s]->values, .block_rows = rows, .chunk_rows = rows};
        sources[s].maker = &makers[s];
    }
    NCE_TRY(nce_model_new(context, &definition, self->k * self->starts, &component));
    nce_model mixture = nce_mixture_of(&component, self->k);
    return time_objective(context, self, &(nce_objective){&mixture, &nce_contrastive, sources, 2},
                          seconds);
}

/* The least of the times, or NaN after a failure. */
NCE_API double bench_evaluate(const work *self)
{
    nce_context *context = nce_context_new();
    nce_table *tables[2] = {0};
    nce_result *result = NULL;
    double seconds = NAN;
    nce_context_set_threads(context, self->threads);
    if (nce_call_begin(context) == NCE_OK)
        nce_call_end(context, time_work(context, self, tables, &seconds), &result);
    seconds = result ? seconds : NAN;
    if (!result)
        fprintf(stderr, "%s\n", nce_context_message(context));
    nce_result_free(result);
    nce_table_free(tables[0]);
    nce_table_free(tables[1]);
    nce_context_free(context);
    return seconds;
}

/* The least seconds that a thread takes for one exponential or logarithm in cache. */
NCE_API double bench_function(const char *kernels, bool logarithm)
{
    enum { VALUES = 1024, RUNS = 100 };
    _Alignas(NCE_CACHE_LINE) double in[VALUES], out[VALUES];
    const nce_kernels *own = nce_kernels_available(0);
    for (size_t i = 1; strcmp(own->name, kernels) != 0; i++)
        own = nce_kernels_available(i);
    double seconds = INFINITY;
    for (size_t i = 0; i < VALUES; i++)
        in[i] = 1 + (double)i / VALUES;
    for (size_t trial = 0; trial < RUNS; trial++) {
        const double start = omp_get_wtime();
        for (size_t run = 0; run < RUNS; run++)
            own->apply(logarithm ? NCE_LOG : NCE_EXP, out, nce_vector(in), nce_vector(in), VALUES);
        seconds = fmin(seconds, (omp_get_wtime() - start) / RUNS / VALUES);
    }
    return seconds;
}

/* The map of a prediction's rows. */
#include "core/linalg.h"
#include "stats/layout.h"
#include "tasks/cluster/clustering.h"
#include "tasks/predict.h"

#include <math.h>
#include <string.h>

enum { LAID_ROWS = 20000, AXIS_ROWS = 5000, AXES = 128, NEIGHBOURS = 15 };
/* The other rows are placed among as many of those as this many distances allow. */
enum { FEWEST_PLACES = 2000 };
static const double DISTANCES = 2e9;

/* It starts from the principal plane. */
static nce_status lay_out(nce_context *context, const nce_subsample *sample, double *places)
{
    nce_source points;
    nce_nearest nearest;
    nce_neighbours graph;
    NCE_TRY(nce_make_points(context, sample, AXES, false, &points));
    for (size_t i = 0; i < 2 * points.rows; i++)
        places[i] = nce_point(&points, i / 2)[i % 2];
    NCE_TRY(nce_nearest_new(context, &points, NEIGHBOURS, &nearest));
    NCE_TRY(nce_neighbours_new(context, &nearest, NEIGHBOURS, 1, &graph));
    return nce_lay_out(context, &graph, places);
}

typedef struct placing {
    nce_interpolation between;
    double *places;
} placing;

static void place_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const placing *self = arguments;
    double *out = block->scratch;
    nce_interpolate(&self->between, block, out + 2 * block->padded, out);
    for (size_t i = 0; i < 2 * block->rows; i++)
        self->places[2 * block->first + i] = out[i % 2 * block->padded + i / 2];
}

/* The rows outside the sample go between their nearest in it. */
static nce_status place_others(nce_context *context, const nce_subsample *sample,
                               const double *laid, const nce_source *all, double *places)
{
    const size_t rows = sample->rows.rows;
    nce_prototypes known = {
        .count = nce_min(rows, nce_max(FEWEST_PLACES, (size_t)(DISTANCES / (double)all->rows))), 2};
    placing pass = {.places = places};
    NCE_TRY(nce_project_sample(context, sample, NCE_VIEW_AXES, false, &known.projection,
                               &known.places));
    NCE_NEW(context, known.values, 2 * known.count);
    for (size_t p = 0, axes = known.projection.count; p < known.count; p++) {
        const size_t row = p * rows / known.count;
        memmove(known.places + p * axes, known.places + row * axes, axes * sizeof(double));
        memcpy(known.values + 2 * p, laid + 2 * row, 2 * sizeof *laid);
    }
    NCE_TRY(nce_interpolation_new(context, &known, all, &pass.between));
    const nce_job job = {place_block, &pass, .scratch = 2 + pass.between.work,
                         .outputs = {nce_into_array(places, 2 * sizeof *places)}};
    return nce_run(context, &job, all, 1, NULL);
}

static nce_status find_places(nce_context *context, const nce_source *all, double *places)
{
    nce_subsample sample = {*all};
    nce_source some = *all;
    double *laid;
    NCE_TRY(nce_source_sample(context, &sample.rows, LAID_ROWS, 0));
    NCE_TRY(nce_source_sample(context, &some, AXIS_ROWS, 0));
    NCE_TRY(nce_principal_axes(context, &some, 1, AXES, &sample.axes));
    if (sample.axes.count == 0)
        return NCE_OK;
    NCE_NEW(context, laid, 2 * sample.rows.rows);
    NCE_TRY(lay_out(context, &sample, laid));
    if (sample.rows.rows < all->rows)
        NCE_TRY(place_others(context, &sample, laid, all, places));
    for (size_t i = 0; i < sample.rows.rows; i++)
        memcpy(places + 2 * nce_source_table_row(&sample.rows, i), laid + 2 * i, 2 * sizeof *laid);
    return NCE_OK;
}

/* Rows of one or two columns are their own map, and so few that all are neighbours keep their
 * principal plane. */
static nce_status map(nce_context *context, const nce_result *fit, nce_table features)
{
    const size_t rows = features.rows;
    const double *across = nce_result_values(context->result, nce_key_view_x),
                 *up = nce_result_values(context->result, nce_key_view_y);
    if (nce_result_rows(context->result, nce_key_view_x) != rows || !across ||
        nce_result_rows(context->result, nce_key_view_y) != rows || !up)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a map needs a model from nce cluster, and its prediction of these rows");
    nce_source all;
    size_t *kept;
    double *places;
    NCE_NEW(context, places, 2 * rows);
    NCE_TRY(nce_open_saved_rows(context, fit, &features, &kept, &all));
    for (size_t i = 0; i < all.rows; i++)
        for (size_t j = 0; j < nce_min(2, all.cols); j++)
            places[2 * i + j] = all.cols <= 2 ? nce_table_value(&features, i, j)
                                              : (j ? up : across)[kept ? kept[i] : i];
    if (all.cols > 2 && all.rows > NEIGHBOURS + 1)
        NCE_TRY(find_places(context, &all, places));
    nce_spread_rows(places, 2, kept, all.rows, rows);
    return nce_put_matrix(context, nce_key_map, places, rows, 2);
}

nce_status nce_map(nce_context *context, const nce_result *fit, const nce_table *features,
                   nce_result *prediction)
{
    NCE_TRY(nce_amend_begin(context, prediction));
    return nce_amend_end(context, map(context, fit, *features));
}

/* A prediction's rows, as the plot and the page show them. */
#include "clusters.h"

#include <math.h>
#include <stdlib.h>

enum { CANDIDATES = 100 };

double confidence(const points *self, size_t row)
{
    return isnan(self->cluster[row]) ? NAN
                                     : self->posterior[row * self->k + (size_t)self->cluster[row]];
}

const char *cluster_name(const points *self, size_t cluster)
{
    const char *name = nce_result_text(self->prediction, nce_key_cluster_names, cluster);
    return name ? name : "";
}

/* A mean may lie off a cluster that is bent or in pieces. This is the medoid of some of its rows.
 */
static void find_middle(const points *self, size_t cluster)
{
    size_t rows[CANDIDATES], count = 0, seen = 0;
    const size_t step = 1 + (size_t)self->sizes[cluster] / CANDIDATES;
    double least = INFINITY, *middle = self->middles + 2 * cluster;
    for (size_t i = 0; i < self->rows; i++)
        if (self->cluster[i] == (double)cluster && seen++ % step == 0)
            rows[count++] = i;
    middle[0] = middle[1] = NAN;
    for (const size_t *a = rows; a < rows + count; a++) {
        double total = 0;
        for (const size_t *b = rows; b < rows + count; b++)
            total += hypot(self->x[*a] - self->x[*b], self->y[*a] - self->y[*b]);
        if (total < least) {
            least = total;
            middle[0] = self->x[*a];
            middle[1] = self->y[*a];
        }
    }
}

/* The colour that is farthest from the cluster, among those that the earlier ones have. */
static size_t pick_colour(const points *self, size_t cluster)
{
    const double *own = self->middles + 2 * cluster;
    double nearest[FEW_CLUSTERS];
    size_t best = 0;
    for (size_t colour = 0; colour < FEW_CLUSTERS; colour++)
        nearest[colour] = INFINITY;
    for (size_t c = 0; c < cluster; c++) {
        double *least = nearest + (size_t)self->colours[c];
        *least =
            fmin(*least, hypot(own[0] - self->middles[2 * c], own[1] - self->middles[2 * c + 1]));
    }
    for (size_t colour = 0; colour < FEW_CLUSTERS; colour++)
        best = nearest[colour] > nearest[best] ? colour : best;
    return cluster < FEW_CLUSTERS ? cluster : best;
}

nce_status open_points(nce_context *context, const nce_result *prediction, points *self)
{
    const size_t rows = nce_result_rows(prediction, nce_key_cluster),
                 k = nce_result_columns(prediction, nce_key_posterior);
    const double *map = nce_result_values(prediction, nce_key_map),
                 *across = nce_result_values(prediction, nce_key_view_x),
                 *up = nce_result_values(prediction, nce_key_view_y);
    *self = (points){prediction,
                     rows,
                     k,
                     nce_result_values(prediction, nce_key_cluster),
                     nce_result_values(prediction, nce_key_posterior),
                     nce_result_number(prediction, nce_key_estimated_errors),
                     map != NULL};
    if (!rows || !k || !across || !up)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "a map needs the prediction of a clustering");
    if ((self->x = calloc(2 * rows + 4 * k, sizeof *self->x)) == NULL)
        return NCE_FAIL(context, NCE_ERROR_MEMORY, "out of memory");
    self->y = self->x + rows;
    self->sizes = self->y + rows;
    self->colours = self->sizes + k;
    self->middles = self->colours + k;
    for (size_t i = 0; i < rows; i++) {
        self->x[i] = map ? map[2 * i] : across[i];
        self->y[i] = map ? map[2 * i + 1] : up[i];
        if (self->cluster[i] >= 0)
            self->sizes[(size_t)self->cluster[i]] += 1;
    }
    for (size_t c = 0; c < k; c++) {
        find_middle(self, c);
        self->colours[c] = (double)pick_colour(self, c);
    }
    return NCE_OK;
}

/* What a clustering reports and saves. */
#include "core/linalg.h"
#include "tasks/cluster/clustering.h"

#include <math.h>
#include <string.h>

enum { NEAREST_CLASSES = 3 };
static const double DOUBTFUL = 0.2;

/* Moves the rows that have labels to their own clusters' counts, as sure ones. */
static nce_status tally_labels(nce_context *context, const nce_clustering *self,
                               const nce_clusters *clusters, double *tallies)
{
    const nce_labels *given = &self->given.read;
    const size_t width = self->cols + 2;
    nce_source rows = self->all;
    double *guessed, *row;
    bool *wanted;
    NCE_NEW(context, wanted, rows.rows);
    NCE_NEW(context, row, self->cols);
    for (size_t i = 0; i < rows.rows; i++) {
        wanted[i] = given->classes[i] < given->count;
        if (!wanted[i])
            continue;
        nce_source_row(&rows, i, row);
        nce_add_scaled(tallies + given->classes[i] * width, 1, row, self->cols);
        tallies[given->classes[i] * width + self->cols] += 1;
    }
    NCE_TRY(nce_source_select(context, &rows, wanted));
    NCE_TRY(nce_clusters_tally(context, clusters, &rows, &guessed));
    nce_add_scaled(tallies, -1, guessed, clusters->k * width);
    return NCE_OK;
}

/* Class order[c] has become cluster c. */
static nce_status save_labels(nce_context *context, const nce_clustering *self, size_t k,
                              const size_t *order)
{
    const nce_labels *given = &self->given.read;
    double *places, *table;
    NCE_NEW(context, places, k);
    NCE_NEW(context, table, 2 * self->given.rows);
    for (size_t c = 0; c < k; c++) {
        places[order[c]] = (double)c;
        NCE_TRY(order[c] < given->count
                    ? nce_append_label(context, nce_key_cluster_names, &self->given.table,
                                       given->values[order[c]])
                    : nce_append_text(context, nce_key_cluster_names, ""));
    }
    for (size_t i = 0, next = 0; i < self->all.rows; i++)
        if (given->classes[i] < given->count) {
            table[next++] = (double)nce_users_row(self, i);
            table[next++] = places[given->classes[i]];
        }
    return nce_put_matrix(context, nce_key_labelled, table, self->given.rows, 2);
}

/* Sorts the clusters, and gives their sizes and centres. */
static nce_status count_clusters(nce_context *context, const nce_clustering *self,
                                 nce_clusters *clusters, nce_groups *groups)
{
    const size_t k = clusters->k, rows = self->all.rows, cols = self->cols;
    double *tallies, *sorted, *centres, errors = 0;
    size_t *order, empty = 0;
    NCE_NEW(context, sorted, 2 * k);
    NCE_NEW(context, centres, k * cols);
    NCE_NEW(context, order, k);
    *groups = (nce_groups){k, self->sample.rows.rows, cols, NULL, sorted, centres};
    NCE_TRY(nce_clusters_tally(context, clusters, &self->all, &tallies));
    if (self->given.rows)
        NCE_TRY(tally_labels(context, self, clusters, tallies));
    for (size_t c = 0; c < k; c++)
        sorted[c] = tallies[c * (cols + 2) + cols];
    nce_order_descending(sorted, k, order);
    for (size_t m = 0; m < clusters->members; m++)
        NCE_TRY(nce_clusters_reorder(context, clusters, cols, m, order));
    for (size_t c = 0; c < k; c++) {
        const double *tally = tallies + order[c] * (cols + 2);
        sorted[c] = tally[cols];
        empty += sorted[c] == 0;
        errors += sorted[k + c] = self->has_estimate ? fmax(0, tally[cols + 1]) : NAN;
        nce_add_scaled(centres + c * cols, 1 / fmax(1, sorted[c]), tally, cols);
    }
    if (self->given.rows)
        NCE_TRY(save_labels(context, self, k, order));
    if (empty && !self->options->is_start)
        NCE_TRY(nce_warn(context, "no row falls in %zu of the %zu clusters: try fewer", empty, k));
    if (errors > DOUBTFUL * (double)rows && !self->options->is_start)
        NCE_TRY(nce_warn(context,
                         "the clusters overlap so much that %.0f%% of the rows are likely wrong: "
                         "try %s%s",
                         100 * errors / (double)rows,
                         self->given.rows ? "more labels" : "fewer clusters",
                         self->options->fitted_rows || !self->options->weight
                             ? ""
                             : ", and check that the head is that of the features"));
    NCE_TRY(nce_put_vector(context, nce_key_sizes, sorted, k));
    NCE_TRY(nce_put_vector(context, nce_key_cluster_errors, sorted + k, k));
    return nce_put_number(context, nce_key_estimated_errors, errors);
}

/* The classes with the highest mean posterior in each cluster. */
static nce_status name_clusters(nce_context *context, const nce_clustering *self, size_t k,
                                const double *posterior)
{
    const size_t classes = self->head.classes, top = nce_min(NEAREST_CLASSES, classes);
    const nce_table *labels = self->options->reference_labels;
    double *means, *shares;
    size_t *order;
    NCE_NEW(context, means, classes);
    NCE_NEW(context, shares, k * top);
    NCE_NEW(context, order, classes);
    for (size_t c = 0; c < k; c++) {
        double total = 1e-300;
        for (size_t l = 0; l < classes; l++) {
            means[l] = 0;
            for (size_t i = 0; i < self->sample.rows.rows; i++)
                means[l] += posterior[i * k + c] * nce_source_column(&self->classes, l)[i];
            total += means[l];
        }
        nce_order_descending(means, classes, order);
        for (size_t t = 0; t < top; t++) {
            shares[c * top + t] = means[order[t]] / total;
            NCE_TRY(nce_append_label(context, nce_key_nearest_classes, labels,
                                     self->head.labels[order[t]]));
        }
    }
    if (labels && nce_table_is_text(labels, 0))
        NCE_TRY(nce_append_text(context, nce_key_unsaved, nce_key_nearest_classes));
    return nce_put_matrix(context, nce_key_nearest_shares, shares, k, top);
}

static nce_status save_prototypes(nce_context *context, const nce_prototypes *self, size_t cols)
{
    const nce_projection *along = &self->projection;
    NCE_TRY(nce_put_number(context, nce_key_by_angle, along->by_angle));
    NCE_TRY(nce_put_matrix(context, nce_key_prototype_axes, along->axes, along->count, cols + 1));
    NCE_TRY(nce_put_matrix(context, nce_key_prototypes, self->places, self->count, along->count));
    return nce_put_matrix(context, nce_key_prototype_shares, self->values, self->count,
                          self->width);
}

static nce_status save_plane(nce_context *context, const nce_clustering *self)
{
    const size_t cols = self->cols;
    double *lines;
    NCE_NEW(context, lines, 2 * (cols + 1));
    for (size_t r = 0; r < nce_min(2, self->sample.axes.count); r++)
        memcpy(lines + r * (cols + 1), self->sample.axes.directions + r * cols,
               cols * sizeof *lines);
    return nce_put_matrix(context, nce_key_view, lines, 2, cols + 1);
}

static nce_status save_rule(nce_context *context, const nce_clustering *self,
                            const nce_clusters *clusters)
{
    const nce_table *features = self->sample.rows.table;
    double *centre;
    NCE_NEW(context, centre, self->cols);
    for (size_t j = 0; j < self->cols; j++) {
        centre[j] = self->sample.rows.centre[j];
        if (nce_table_column_name(features, j))
            NCE_TRY(nce_append_text(context, nce_key_columns, nce_table_column_name(features, j)));
    }
    NCE_TRY(nce_put_vector(context, nce_key_centre, centre, self->cols));
    NCE_TRY(nce_put_number(context, nce_key_scale, self->sample.rows.scale));
    if (clusters->form == NCE_PROTOTYPES)
        return save_prototypes(context, &clusters->prototypes, self->cols);
    if (clusters->classes) {
        NCE_TRY(nce_put_matrix(context, nce_key_head, clusters->head, clusters->classes,
                               self->cols + 1));
        NCE_TRY(nce_put_matrix(context, nce_key_blends, clusters->blends,
                               clusters->members * clusters->k, clusters->classes));
    }
    return nce_put_matrix(context, nce_key_lines, clusters->lines, clusters->members * clusters->k,
                          nce_clusters_width(clusters, self->cols));
}

nce_status nce_clustering_summarize(nce_context *context, const nce_clustering *self,
                                    nce_clusters *clusters)
{
    NCE_TRY(nce_context_progress(context, "assigning the rows", 0));
    NCE_TRY(nce_put_number(context, nce_key_k, (double)clusters->k));
    NCE_TRY(nce_put_number(context, nce_key_rows, (double)self->all.rows));
    NCE_TRY(nce_put_number(context, nce_key_objective, clusters->objective));
    NCE_TRY(nce_put_number(context, nce_key_converged, clusters->converged));
    nce_groups groups;
    NCE_TRY(count_clusters(context, self, clusters, &groups));

    double *posterior;
    NCE_NEW(context, posterior, self->sample.rows.rows * clusters->k);
    NCE_TRY(nce_clusters_posterior(context, clusters, &self->sample.rows, posterior, NULL));
    if (self->head.classes)
        NCE_TRY(name_clusters(context, self, clusters->k, posterior));
    if (self->options->ask)
        NCE_TRY(nce_ask_for_labels(context, self, posterior));
    NCE_NEW(context, groups.of_row, groups.rows);
    for (size_t i = 0; i < groups.rows; i++)
        groups.of_row[i] = nce_argmax(posterior + i * clusters->k, clusters->k);
    if (!self->options->fitted_rows) {
        NCE_TRY(nce_save_centres(context, &self->typical, groups.means, clusters->k));
        NCE_TRY(nce_save_tree(context, self, &groups));
    }
    NCE_TRY(save_plane(context, self));
    return save_rule(context, self, clusters);
}

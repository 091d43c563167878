/* The order in which clusters join, and coarser predictions from it. */
#include "core/linalg.h"
#include "tasks/cluster/clustering.h"

#include <math.h>

/* Each of the k clusters is in one of the `nodes` of the tree. Two of those become a new one. */
static void join(size_t *nodes, size_t k, const double pair[2], size_t step)
{
    for (size_t c = 0; c < k; c++)
        if ((double)nodes[c] == pair[0] || (double)nodes[c] == pair[1])
            nodes[c] = k + step;
}

static nce_status new_leaves(nce_context *context, size_t k, size_t **nodes)
{
    NCE_NEW(context, *nodes, k);
    for (size_t c = 0; c < k; c++)
        (*nodes)[c] = c;
    return NCE_OK;
}

/* By the pairs of neighbours between them; or with no neighbours, by Ward's method. */
nce_status nce_save_tree(nce_context *context, const nce_clustering *self,
                         const nce_groups *clusters)
{
    const size_t k = clusters->count;
    nce_groups filled = *clusters;
    nce_merge *merges;
    size_t *nodes;
    double *tree;
    if (k == 1)
        return NCE_OK;
    NCE_NEW(context, tree, 2 * k);
    NCE_NEW(context, filled.sizes, k);
    NCE_TRY(new_leaves(context, k, &nodes));
    for (size_t c = 0; c < k; c++)
        filled.sizes[c] = clusters->sizes[c] + 1e-6;
    NCE_TRY(self->views.count
                ? nce_agglomerate_links(context, &filled,
                                        &self->views.each[self->views.by_angle].graph, &merges)
                : nce_agglomerate(context, &filled, NCE_WARD, &merges));
    for (size_t step = 0; step + 1 < k; step++) {
        const size_t a = nodes[merges[step].first], b = nodes[merges[step].second];
        tree[2 * step] = (double)nce_min(a, b);
        tree[2 * step + 1] = (double)nce_max(a, b);
        join(nodes, k, tree + 2 * step, step);
    }
    return nce_put_matrix(context, nce_key_tree, tree, k - 1, 2);
}

/* Gives each of the `fine` clusters its number among the k that remain. */
static nce_status cut(nce_context *context, const nce_result *fit, size_t fine, size_t k,
                      size_t **numbers)
{
    double *tree, *sizes, *totals;
    size_t *order, *places;
    NCE_TRY(nce_saved_values(context, fit, nce_key_tree, fine - 1, 2, &tree));
    NCE_TRY(nce_saved_values(context, fit, nce_key_sizes, fine, 1, &sizes));
    NCE_TRY(new_leaves(context, fine, numbers));
    NCE_NEW(context, totals, 2 * fine);
    NCE_NEW(context, order, 2 * fine);
    NCE_NEW(context, places, 2 * fine);
    for (size_t step = 0; step + k < fine; step++)
        join(*numbers, fine, tree + 2 * step, step);
    for (size_t c = 0; c < fine; c++)
        totals[(*numbers)[c]] += fabs(sizes[c]) + 1e-6;
    nce_order_descending(totals, 2 * fine, order);
    if (totals[order[k - 1]] == 0 || totals[order[k]] > 0)
        return nce_saved_damaged(context, nce_key_tree);
    for (size_t c = 0; c < k; c++)
        places[order[c]] = c;
    for (size_t c = 0; c < fine; c++)
        (*numbers)[c] = places[(*numbers)[c]];
    return NCE_OK;
}

static nce_status join_names(nce_context *context, const nce_result *fit, const size_t *numbers,
                             size_t fine, size_t k)
{
    if (nce_result_rows(context->result, nce_key_cluster_names))
        NCE_TRY(nce_put_text(context, nce_key_cluster_names, "")); /* which the list replaces */
    for (size_t c = 0; c < k && nce_result_text(fit, nce_key_cluster_names, fine - 1); c++) {
        const char *all = "";
        size_t unnamed = 0;
        for (size_t f = 0; f < fine; f++) {
            const char *name = nce_result_text(fit, nce_key_cluster_names, f);
            if (numbers[f] == c && *name)
                NCE_FORMAT(context, &all, "%s%s%s", all, *all ? " + " : "", name);
            unnamed += numbers[f] == c && !*name;
        }
        if (*all && unnamed)
            NCE_FORMAT(context, &all, "%s + %zu more", all, unnamed);
        NCE_TRY(nce_append_text(context, nce_key_cluster_names, all));
    }
    return NCE_OK;
}

static nce_status join_clusters(nce_context *context, const nce_result *fit, size_t k)
{
    const double *posterior = nce_result_values(context->result, nce_key_posterior);
    const size_t rows = nce_result_rows(context->result, nce_key_posterior),
                 fine = nce_result_columns(context->result, nce_key_posterior);
    if (!posterior || (k != fine && nce_result_kind(fit, nce_key_tree) == NCE_ABSENT && fine > 1))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the model has no tree of clusters to cut: make it anew by nce cluster");
    if (k < 1 || k > fine)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the model has %zu clusters, which can only be joined: %zu cannot be made",
                        fine, k);
    if (k == fine)
        return NCE_OK;
    size_t *numbers;
    double *joined;
    NCE_TRY(cut(context, fit, fine, k, &numbers));
    NCE_NEW(context, joined, rows * k);
    for (size_t i = 0; i < rows; i++)
        for (size_t c = 0; c < fine; c++) {
            double *share = joined + i * k + numbers[c];
            *share += posterior[i * fine + c];
            *share = *share > 1 || k == 1 ? 1 : *share;
        }
    NCE_TRY(join_names(context, fit, numbers, fine, k));
    return nce_set_clusters(context, fit, joined, rows, k);
}

nce_status nce_join_clusters(nce_context *context, const nce_result *fit, size_t k,
                             nce_result *prediction)
{
    NCE_TRY(nce_amend_begin(context, prediction));
    return nce_amend_end(context, join_clusters(context, fit, k));
}

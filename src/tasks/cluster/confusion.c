/* The confusion table of true labels and clusters. */
#include "stats/labels.h"

#include <math.h>
#include <nce/cluster.h>

enum { MOST_LABELS = 2000 };

static nce_status report(nce_context *context, const nce_table *truth, const nce_labels *labels,
                         const double *square, size_t side, size_t k)
{
    size_t *match;
    double *counts, *matched, errors = 0;
    NCE_NEW(context, match, side);
    NCE_NEW(context, counts, labels->count * k);
    NCE_NEW(context, matched, labels->count);
    NCE_TRY(nce_match(context, square, side, match));
    for (size_t l = 0; l < labels->count; l++) {
        for (size_t c = 0; c < k; c++)
            counts[l * k + c] = square[l * side + c];
        matched[l] = match[l] < k ? (double)match[l] : NAN;
        errors += labels->sizes[l] - square[l * side + match[l]];
        NCE_TRY(nce_append_label(context, nce_key_labels, truth, labels->values[l]));
    }
    NCE_TRY(nce_put_matrix(context, nce_key_counts, counts, labels->count, k));
    NCE_TRY(nce_put_vector(context, nce_key_matches, matched, labels->count));
    return nce_put_number(context, nce_key_errors, errors);
}

static nce_status confusion(nce_context *context, const nce_result *prediction,
                            const nce_table *truth)
{
    const double *clusters = nce_result_values(prediction, nce_key_cluster);
    const size_t rows = nce_result_rows(prediction, nce_key_cluster);
    const size_t k = nce_result_columns(prediction, nce_key_posterior);
    if (!clusters)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "there are no clusters to compare with %s",
                        truth->name);
    nce_labels labels;
    nce_table by_row;
    NCE_TRY(nce_labels_by_row(context, truth, NULL, "keep", &by_row));
    truth = &by_row;
    NCE_TRY(nce_labels_read(context, truth, rows, "the data", false, &labels));
    if (labels.count > MOST_LABELS)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has %zu different labels; the limit is %d",
                        truth->name, labels.count, MOST_LABELS);
    const size_t side = nce_max(k, labels.count);
    double *square;
    NCE_NEW(context, square, side * side);
    for (size_t i = 0; i < rows; i++)
        if (labels.classes[i] < labels.count && clusters[i] >= 0 && clusters[i] < (double)k)
            square[labels.classes[i] * side + (size_t)clusters[i]] += 1;
        else
            labels.sizes[labels.classes[i]] -= 1;
    return report(context, truth, &labels, square, side, k);
}

nce_status nce_confusion(nce_context *context, const nce_result *prediction, const nce_table *truth,
                         nce_result **result)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, confusion(context, prediction, truth), result);
}

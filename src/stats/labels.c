#include "stats/labels.h"

#include "core/linalg.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

nce_status nce_labels_read(nce_context *context, const nce_table *table, size_t rows,
                           const char *owner, bool complete, nce_labels *self)
{
    if (table->rows != rows || table->cols != 1)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s is %zu x %zu, but should be one column with a label for each of the "
                        "%zu rows of %s",
                        table->name, table->rows, table->cols, rows, owner);
    *self = (nce_labels){0};
    NCE_NEW(context, self->values, rows);
    NCE_NEW(context, self->classes, rows);
    size_t known = 0;
    for (size_t i = 0; i < rows; i++) {
        self->values[known] = nce_table_value(table, i, 0);
        if (complete || !isnan(self->values[known]))
            NCE_TRY(nce_table_require_finite(context, table, i, 0));
        known += isnan(self->values[known]) ? 0 : 1;
    }
    qsort(self->values, known, sizeof *self->values, nce_compare_doubles);
    for (size_t i = 0; i < known; i++)
        if (i == 0 || self->values[i] != self->values[self->count - 1])
            self->values[self->count++] = self->values[i];

    NCE_NEW(context, self->sizes, self->count + 1);
    for (size_t i = 0; i < rows; i++) {
        const double value = nce_table_value(table, i, 0);
        const double *found =
            bsearch(&value, self->values, self->count, sizeof value, nce_compare_doubles);
        self->classes[i] = isnan(value) ? self->count : (size_t)(found - self->values);
        self->sizes[self->classes[i]] += 1;
    }
    return NCE_OK;
}

nce_status nce_append_label(nce_context *context, const char *name, const nce_table *table,
                            double value)
{
    const char *text;
    if (table && nce_table_is_text(table, 0) && value >= 0 &&
        value < (double)table->columns->level_count)
        text = table->columns->levels[(size_t)value];
    else
        NCE_FORMAT(context, &text, "%.15g", value);
    return nce_append_text(context, name, text);
}

/* The pairs of rows that share a label in both. `order` lists the rows by their first label. */
static double count_pairs(const size_t *first, const size_t *second, const size_t *order,
                          size_t rows, size_t *seen)
{
    size_t pairs = 0;
    for (size_t begin = 0, end = 0; begin < rows;) {
        while (end < rows && first[order[end]] == first[order[begin]])
            pairs += seen[second[order[end++]]]++;
        while (begin < end)
            seen[second[order[begin++]]] = 0;
    }
    return (double)pairs;
}

nce_status nce_rand_indices(nce_context *context, const size_t *const *labellings, size_t count,
                            size_t rows, double *indices)
{
    nce_allocation *mark = nce_memory_mark(context);
    size_t *order, *seen;
    double *own;
    NCE_NEW(context, order, rows);
    NCE_NEW(context, seen, rows + 1);
    NCE_NEW(context, own, count);
    for (size_t a = 0; a < count; a++) {
        const size_t *labels = labellings[a];
        for (size_t i = 0; i < rows; i++)
            own[a] += (double)seen[labels[i] + 1]++;
        for (size_t l = 0; l < rows; l++)
            seen[l + 1] += seen[l];
        for (size_t i = 0; i < rows; i++)
            order[seen[labels[i]]++] = i;
        memset(seen, 0, (rows + 1) * sizeof *seen);
        for (size_t b = 0; b <= a; b++) {
            const double chance = 2 * own[a] * own[b] / ((double)rows * (double)(rows - 1));
            const double most = (own[a] + own[b]) / 2 - chance;
            const double found = count_pairs(labels, labellings[b], order, rows, seen) - chance;
            indices[a * count + b] = most > 1e-6 ? found / most : 1;
        }
    }
    nce_mirror_lower(indices, count);
    nce_memory_release(context, mark);
    return NCE_OK;
}

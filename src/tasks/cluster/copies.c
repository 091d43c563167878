/* Rows that are copies of each other, as canned replies are. */
#include "core/linalg.h"
#include "tasks/cluster/clustering.h"

#include <stdlib.h>

enum { FEWEST_DISTINCT = 100, DISTINCT_A_CLUSTER = 10 };
enum { USUAL_CLUSTERS = 10, FEWEST_IN_A_PILE = 20 };

typedef struct signature {
    double value; /* first, for nce_compare_doubles */
    size_t row;
} signature;

/* Rows are taken as copies if they agree along one random direction. This sorts them along it. */
static nce_status sort_rows(nce_context *context, const nce_source *rows, signature **sorted)
{
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_AXES, 1);
    double *direction, *values;
    NCE_NEW(context, direction, rows->cols);
    NCE_NEW(context, values, rows->cols);
    NCE_NEW(context, *sorted, rows->rows);
    for (size_t j = 0; j < rows->cols; j++)
        direction[j] = nce_random_normal(&random);
    for (size_t i = 0; i < rows->rows; i++) {
        nce_source_row(rows, i, values);
        (*sorted)[i] = (signature){nce_dot(direction, values, rows->cols), i};
    }
    qsort(*sorted, rows->rows, sizeof **sorted, nce_compare_doubles);
    return NCE_OK;
}

static size_t end_of_copies(const signature *sorted, size_t begin, size_t rows)
{
    size_t end = begin + 1;
    while (end < rows && sorted[end].value == sorted[begin].value)
        end++;
    return end;
}

/* Wants those with labels, and then the first, until they are `count`. Each other one is replaced
 * by one of these. */
static void thin(const nce_clustering *self, const signature *copies, size_t size, size_t count,
                 bool *wanted, size_t *replacements)
{
    size_t kept = 0, last = 0;
    for (size_t pass = 0; pass < 2; pass++)
        for (const signature *one = copies; one < copies + size; one++)
            if (!wanted[one->row] && (pass ? kept < count : nce_is_labelled(self, one->row))) {
                wanted[last = one->row] = true;
                kept++;
            }
    for (const signature *one = copies; one < copies + size; one++)
        replacements[one->row] = wanted[one->row] ? one->row : last;
}

nce_status nce_drop_copies(nce_context *context, nce_clustering *self)
{
    const nce_range range = self->options->k;
    const size_t rows = self->drawn_rows = self->sample.rows.rows;
    const size_t k = nce_max(range.least, range.least < range.most ? USUAL_CLUSTERS : 1);
    const size_t least =
        nce_max(range.least < range.most ? 0 : FEWEST_DISTINCT, DISTINCT_A_CLUSTER * range.least);
    signature *sorted;
    size_t *places, distinct = 0;
    bool *wanted;
    NCE_TRY(sort_rows(context, &self->sample.rows, &sorted));
    for (size_t begin = 0; begin < rows; distinct++)
        begin = end_of_copies(sorted, begin, rows);
    if (distinct < least || distinct == rows)
        return NCE_OK;
    NCE_NEW(context, wanted, rows);
    NCE_NEW(context, places, rows);
    NCE_NEW(context, self->stand_ins, rows);
    for (size_t begin = 0, size; begin < rows; begin += size) {
        size = end_of_copies(sorted, begin, rows) - begin;
        const bool is_pile = size >= FEWEST_IN_A_PILE && 2 * k * size >= rows;
        thin(self, sorted + begin, size, is_pile ? nce_max(FEWEST_IN_A_PILE, distinct / k) : 1,
             wanted, self->stand_ins);
    }
    for (size_t i = 0, next = 0; i < rows; next += wanted[i++])
        places[i] = next;
    for (size_t i = 0; i < rows; i++)
        self->stand_ins[i] = places[self->stand_ins[i]];
    return nce_source_select(context, &self->sample.rows, wanted);
}

nce_status nce_label_copies(nce_context *context, nce_clustering *self)
{
    const size_t rows = self->all.rows, none = self->given.read.count;
    size_t *classes = self->given.read.classes;
    nce_allocation *mark = nce_memory_mark(context);
    signature *sorted;
    NCE_TRY(sort_rows(context, &self->all, &sorted));
    for (size_t begin = 0, end; begin < rows; begin = end) {
        size_t label = none;
        end = end_of_copies(sorted, begin, rows);
        for (size_t i = begin; i < end; i++)
            label = nce_min(label, classes[sorted[i].row]);
        for (size_t i = begin; i < end && label < none; i++)
            if (classes[sorted[i].row] == none) {
                classes[sorted[i].row] = label;
                self->given.rows++;
            }
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

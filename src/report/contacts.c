#include "contacts.h"

#include <math.h>
#include <string.h>

const char *cluster_label(const clustered *self, size_t cluster)
{
    const double *matches =
        self->truth ? nce_result_values(self->confusion, nce_key_matches) : NULL;
    for (size_t l = 0; matches && l < nce_result_rows(self->confusion, nce_key_matches); l++)
        if (matches[l] == (double)cluster)
            return nce_result_text(self->confusion, nce_key_labels, l);
    return NULL;
}

const char *wrong_label(const clustered *self, size_t row, char room[LABEL_ROOM])
{
    if (!self->truth || isnan(nce_table_value(self->truth, row, 0)))
        return NULL;
    const char *text = nce_table_text(self->truth, row, 0);
    const char *matched =
        cluster_label(self, (size_t)nce_result_values(self->prediction, nce_key_cluster)[row]);
    snprintf(room, LABEL_ROOM, "%.15g", nce_table_value(self->truth, row, 0));
    const char *label = text ? text : room;
    return matched && strcmp(label, matched) == 0 ? NULL : label;
}

/* The other clusters' posterior, which still tells rows apart where their own rounds to 1. */
static double uncertainty(const clustered *self, size_t row)
{
    const size_t k = nce_result_columns(self->prediction, nce_key_posterior);
    const double *posterior = nce_result_values(self->prediction, nce_key_posterior) + row * k;
    const size_t own = (size_t)nce_result_values(self->prediction, nce_key_cluster)[row];
    double sum = 0;
    for (size_t c = 0; c < k; c++)
        sum += c == own ? 0 : posterior[c];
    return sum;
}

/* Rows come in order. Ties favour the first as surest and the last as most doubtful. */
static void offer(const clustered *self, contacts *picked, strip_kind kind, size_t row)
{
    strip *best = &picked->strips[kind];
    const double own = uncertainty(self, row);
    size_t place = best->count;
    for (; place > 0 && (own < uncertainty(self, best->rows[place - 1])) != (kind == DOUBTFUL);
         place--)
        best->rows[place] = best->rows[place - 1];
    best->rows[place] = row;
    best->count += best->count < STRIP_LENGTH;
}

contacts pick_contacts(const clustered *self, size_t cluster)
{
    const double *clusters = nce_result_values(self->prediction, nce_key_cluster);
    contacts picked = {0};
    char room[LABEL_ROOM];
    for (size_t i = 0, rows = nce_result_rows(self->prediction, nce_key_cluster); i < rows; i++) {
        if (clusters[i] != (double)cluster)
            continue;
        picked.size++;
        offer(self, &picked, SUREST, i);
        offer(self, &picked, DOUBTFUL, i);
        if (wrong_label(self, i, room)) {
            picked.wrong++;
            offer(self, &picked, WRONG, i);
        }
    }
    if (picked.size < (size_t)2 * STRIP_LENGTH) {
        picked.strips[SUREST].count = (picked.size + 1) / 2;
        picked.strips[DOUBTFUL].count = picked.size / 2;
    }
    return picked;
}

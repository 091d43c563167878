#include "tasks/fit/aligned.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGER_THAN_A_WORD = 20, MOST_CATEGORIES = 50 };

/* They are sequences unless they could serve as the categories of one column. */
const nce_table *nce_table_to_fit(const nce_fit_options *options, const nce_table *table)
{
    const nce_table *lines = table->sequences;
    if (!lines || !options->model || strcmp(options->model, "potts") != 0)
        return table;
    const size_t words = nce_table_is_text(table, 0) ? table->columns->level_count : 0;
    return lines->cols >= LONGER_THAN_A_WORD || words > nce_most_words(table, MOST_CATEGORIES)
               ? lines
               : table;
}

nce_status nce_save_target(nce_context *context, const nce_fit_input *input)
{
    const nce_table *table = input->table;
    double *places;
    if (!table->is_alignment || !table->first_sequence)
        return NCE_OK;
    NCE_NEW(context, places, input->columns.count);
    for (size_t j = 0, column; j < input->columns.count; j++) {
        NCE_TRY(nce_table_find(context, table, input->columns.names[j], &column));
        places[j] = (double)column + 1;
    }
    NCE_TRY(nce_put_vector(context, nce_key_aligned_columns, places, input->columns.count));
    NCE_TRY(nce_put_text(context, nce_key_first_sequence, table->first_sequence));
    if (table->first_residue)
        NCE_TRY(nce_put_number(context, nce_key_first_residue, (double)table->first_residue));
    return table->doubt ? nce_warn(context, "%s: %s", table->name, table->doubt) : NCE_OK;
}

static nce_status load_letters(nce_context *context, const nce_result *fit, size_t cols,
                               nce_target *self)
{
    const size_t length = strlen(self->letters);
    size_t *offsets, count = 0;
    NCE_NEW(context, offsets, length + 1);
    NCE_NEW(context, self->offsets, cols);
    for (size_t t = 0; t < length; t++) {
        const char letter = self->letters[t];
        if (!nce_is_left_out(letter) && letter != '-' && (letter < 'A' || letter > 'Z'))
            return nce_saved_damaged(context, nce_key_first_sequence);
        offsets[count] = t;
        count += !nce_is_left_out(letter);
    }
    if (count != self->aligned)
        return nce_saved_damaged(context, nce_key_first_sequence);
    for (size_t j = 0; j < cols; j++)
        self->offsets[j] = offsets[self->places[j]];
    return nce_result_rows(fit, nce_key_first_residue)
               ? nce_saved_count(context, fit, nce_key_first_residue, SIZE_MAX >> 16, &self->first)
               : NCE_OK;
}

/* An older model's columns are named by their places. */
nce_status nce_load_target(nce_context *context, const nce_result *fit, const nce_columns *columns,
                           nce_target *self)
{
    double *saved = NULL;
    *self = (nce_target){nce_result_text(fit, nce_key_first_sequence, 0)};
    NCE_TRY(nce_saved_count(context, fit, nce_key_table_columns, UINT32_MAX, &self->aligned));
    NCE_NEW(context, self->places, columns->count);
    if (self->letters)
        NCE_TRY(nce_saved_values(context, fit, nce_key_aligned_columns, columns->count, 1, &saved));
    for (size_t j = 0; j < columns->count; j++) {
        const char *end = "";
        const double place = saved ? saved[j] : nce_read_number(columns->names[j], &end);
        if (!*end && place >= 1 && place <= (double)self->aligned && place == floor(place))
            self->places[j] = (size_t)place - 1;
        else if (saved)
            return nce_saved_damaged(context, nce_key_aligned_columns);
        else
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "the model's column '%s' is no column of an alignment",
                            columns->names[j]);
    }
    return self->letters ? load_letters(context, fit, columns->count, self) : NCE_OK;
}

/* Sequences may have the alignment's columns; the model's, as its samples do; the first sequence's
 * residues; or those and its gaps. */
typedef enum layout { AS_ALIGNED, AS_MODELLED, AS_RESIDUES, AS_WRITTEN, LAYOUTS } layout;

static size_t count_residues(const char *letters, size_t length)
{
    size_t count = 0;
    for (size_t t = 0; t < length; t++)
        count += letters[t] != '-';
    return count;
}

/* Returns the length of such sequences, or 0. A column that they lack has the place SIZE_MAX. */
static size_t find_places(const nce_target *target, size_t cols, layout kind, size_t *places)
{
    if (kind >= AS_RESIDUES && !target->letters)
        return 0;
    for (size_t j = 0; j < cols; j++)
        places[j] = kind == AS_ALIGNED    ? target->places[j]
                    : kind == AS_MODELLED ? j
                    : kind == AS_WRITTEN  ? target->offsets[j]
                    : target->letters[target->offsets[j]] == '-'
                        ? SIZE_MAX
                        : count_residues(target->letters, target->offsets[j]);
    switch (kind) {
    case AS_ALIGNED: return target->aligned;
    case AS_MODELLED: return cols == target->aligned ? 0 : cols;
    case AS_RESIDUES: return count_residues(target->letters, strlen(target->letters));
    default: return strlen(target->letters);
    }
}

static size_t count_agreements(const nce_target *target, size_t cols, const size_t *places,
                               const nce_table *data)
{
    const size_t enough_rows = 100;
    size_t count = 0;
    for (size_t i = 0; target->letters && i < nce_min(data->rows, enough_rows); i++)
        for (size_t j = 0; j < cols; j++) {
            const char own = target->letters[target->offsets[j]];
            count += own != '-' && *nce_table_text(data, i, places[j]) == own;
        }
    return count;
}

/* Of layouts of the same length, it takes that in which the sequences are most like the first. */
static nce_status choose_places(nce_context *context, const nce_target *target, size_t cols,
                                const nce_table *data, size_t *places)
{
    layout best = LAYOUTS;
    size_t most = 0;
    for (layout kind = AS_ALIGNED; kind < LAYOUTS; kind++) {
        if (find_places(target, cols, kind, places) != data->cols)
            continue;
        const size_t agreements = 1 + count_agreements(target, cols, places, data);
        best = agreements > most ? kind : best;
        most = nce_max(most, agreements);
    }
    const size_t residues = find_places(target, cols, AS_RESIDUES, places);
    const char *remark = "";
    if (residues && residues != target->aligned)
        NCE_FORMAT(context, &remark, ". Whole sequences need the %zu residues of its first",
                   residues);
    if (best == LAYOUTS)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %zu aligned columns, and the model's alignment had %zu%s",
                        data->name, data->cols, target->aligned, remark);
    find_places(target, cols, best, places);
    return NCE_OK;
}

nce_status nce_align_to_model(nce_context *context, const nce_result *fit,
                              const nce_columns *columns, const nce_table **data)
{
    static char gap[] = "-", *only_gap[] = {gap};
    const nce_table *given = columns->alphabet && (*data)->sequences ? (*data)->sequences : *data;
    const size_t cols = columns->count;
    nce_target target;
    nce_table *own;
    size_t *places;
    uint8_t *values;
    if (!given->is_alignment)
        return NCE_OK;
    NCE_TRY(nce_load_target(context, fit, columns, &target));
    NCE_NEW(context, places, cols);
    NCE_TRY(choose_places(context, &target, cols, given, places));
    NCE_NEW(context, own, 1);
    NCE_NEW(context, values, given->rows * cols);
    *own = nce_table_view(given->name, values, NCE_UINT8, given->rows, cols, cols);
    own->is_alignment = true;
    NCE_NEW(context, own->columns, cols);
    for (size_t j = 0; j < cols; j++) {
        own->columns[j] =
            places[j] == SIZE_MAX ? (nce_column){.levels = only_gap, 1} : given->columns[places[j]];
        own->columns[j].name = (char *)columns->names[j];
    }
    for (size_t i = 0; i < given->rows; i++)
        for (size_t j = 0; j < cols; j++)
            if (places[j] != SIZE_MAX)
                values[i * cols + j] = (uint8_t)nce_table_value(given, i, places[j]);
    *data = own;
    return NCE_OK;
}

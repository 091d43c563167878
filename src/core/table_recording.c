/* A table as a recording. */
#include "core/recording.h"
#include "core/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct series {
    nce_table *table;
    nce_table view;   /* one sample to a row */
    size_t columns[]; /* of each channel */
} series;

static void release(void *user)
{
    nce_table_free(((series *)user)->table);
    free(user);
}

static void read_column(void *user, size_t channel, size_t first, size_t count, double *values)
{
    const series *self = user;
    const nce_table *view = &self->view;
    const size_t column = self->columns[channel];
    const char *cell = view->pieces || view->swapped ? NULL : nce_table_cell(view, first, column);
    const ptrdiff_t step = view->row_stride;
    if (cell && view->type == NCE_FLOAT32)
        for (size_t i = 0; i < count; i++) {
            float value;
            memcpy(&value, cell + (ptrdiff_t)i * step, sizeof value);
            values[i] = value;
        }
    else if (cell && view->type == NCE_FLOAT64)
        for (size_t i = 0; i < count; i++)
            memcpy(values + i, cell + (ptrdiff_t)i * step, sizeof *values);
    else
        for (size_t i = 0; i < count; i++)
            values[i] = nce_table_value(view, first + i, column);
}

static nce_table one_sample_to_a_row(const nce_table *table)
{
    nce_table view = *table;
    if (table->cols > table->rows && !table->columns && !table->pieces) {
        view.rows = table->cols;
        view.cols = table->rows;
        nce_table_set_strides(&view, table->col_stride, table->row_stride);
    }
    return view;
}

static nce_status add_channels(nce_context *context, series *self, double rate,
                               const char **reasons, nce_recording *recording)
{
    const nce_table *view = &self->view;
    char room[NCE_LABEL_ROOM];
    NCE_TRY(nce_table_require_rows(context, view));
    recording->unnamed = !nce_table_column_name(view, 0);
    if (view->columns)
        NCE_TRY(nce_table_sift(context, view, (nce_sieve){0}, reasons));
    for (size_t j = 0; j < view->cols; j++) {
        const char *name = nce_table_label(view, j, room);
        if (reasons[j]) {
            char remark[sizeof context->message];
            snprintf(remark, sizeof remark, "%s: column '%s' %s, and is left out", view->name, name,
                     reasons[j]);
            NCE_TRY(nce_recording_add_warning(context, recording, remark));
            continue;
        }
        NCE_TRY(nce_table_require_numbers(context, view, j));
        self->columns[recording->channel_count] = j;
        NCE_TRY(nce_recording_add_channel(context, recording, name, "", rate, view->rows));
    }
    return NCE_OK;
}

nce_status nce_recording_of_table(nce_context *context, nce_table *table, double rate,
                                  nce_recording **recording)
{
    const nce_table view = one_sample_to_a_row(table);
    series *self = malloc(sizeof *self + view.cols * sizeof *self->columns);
    *recording = NULL;
    nce_status status =
        self ? nce_recording_new(context, table->name, read_column, release, self, recording)
             : nce_no_memory(context, table->name);
    if (status != NCE_OK) {
        nce_table_free(table);
        free(self);
        return status;
    }
    *self = (series){table, view};
    const char **reasons = calloc(view.cols + 1, sizeof *reasons);
    status = reasons ? add_channels(context, self, rate, reasons, *recording)
                     : nce_no_memory(context, table->name);
    free(reasons);
    if (status != NCE_OK) {
        nce_recording_free(*recording);
        *recording = NULL;
    }
    return status;
}

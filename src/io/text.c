/* From delimited text to a table. */
#include "text.h"

#include <stdlib.h>
#include <string.h>

/* 0, 1, 2 and so on, which pandas writes above an array, are no names. */
static nce_status name_columns(const nce_text *text, const nce_head *head,
                               const nce_reading *reading, nce_table *table)
{
    const size_t cols = nce_table_columns(table);
    const char **names = calloc(cols, sizeof *names);
    bool numbered = true;
    if (!names)
        return nce_out_of_memory(text->context, text->path);
    for (size_t j = 0; j < cols; j++) {
        names[j] = nce_head_cell(head, reading->header, reading->index + j - reading->shift);
        numbered &= nce_cell_is_whole(names[j]) && strtoul(names[j], NULL, 10) == j;
    }
    const nce_status status =
        numbered ? NCE_OK : nce_table_set_column_names(text->context, table, names);
    free(names);
    return status;
}

nce_status nce_text_read(nce_context *context, nce_file *file, const char *encoding, size_t labels,
                         nce_table **table)
{
    nce_text text = {context, file->path, .labels = labels};
    nce_head head = {0};
    nce_reading reading;
    NCE_TRY(nce_file_text(context, file, encoding, &text.first));
    text.end = file->bytes + file->size;
    nce_status status = nce_choose_reading(&text, &head, &reading);
    status = status == NCE_OK ? nce_read_body(&text, &reading, table) : status;
    if (status == NCE_OK && reading.header != SIZE_MAX)
        status = name_columns(&text, &head, &reading, *table);
    nce_head_free(&head);
    if (status != NCE_OK) {
        nce_table_free(*table);
        *table = NULL;
    }
    return status;
}

/* What a run reads. */
#include "command.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static nce_status read_shards(const run *self, const char *name, const nce_result *list,
                              nce_table **table)
{
    const size_t count = nce_result_rows(list, nce_key_files);
    nce_table **shards = calloc(count + 1, sizeof(nce_table *));
    nce_status status = NCE_OK;
    if (!shards)
        return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    for (size_t s = 0; s < count && status == NCE_OK; s++) {
        const char *path = nce_result_text(list, nce_key_files, s);
        status = refuse_as_output(self, path);
        if (status == NCE_OK)
            status =
                nce_read_table(self->context, path, self->options[OPTION_ENCODING], &shards[s]);
    }
    for (size_t s = 0; s < count && status != NCE_OK; s++)
        nce_table_free(shards[s]);
    if (status == NCE_OK)
        status = nce_table_join(self->context, name, shards, count, table);
    free(shards);
    return status;
}

static nce_status read_rows(const run *self, const char *path, size_t labels,
                            const nce_table *owner, const char *letter_case, nce_table **table)
{
    const char *encoding = self->options[OPTION_ENCODING];
    if (!path)
        return NCE_OK;
    if (*path != '@' || access(path, F_OK) == 0)
        return nce_read_labels_of(self->context, path, encoding, labels, owner, letter_case, table);
    nce_result *list;
    NCE_TRY(refuse_as_output(self, path + 1));
    NCE_TRY(nce_read_shard_list(self->context, path + 1, encoding, &list));
    const nce_status status = read_shards(self, path + 1, list, table);
    nce_result_free(list);
    return status;
}

/* A hash of a few rows, as reading all would defeat the sharing. It tells a stale copy of a file.
 */
static uint64_t spot_check(const nce_table *table)
{
    const size_t rows = nce_table_rows(table), spots = 16;
    uint64_t hash = rows, bits;
    for (size_t s = 0; rows && s < spots; s++)
        for (size_t j = 0; j < nce_table_columns(table); j++) {
            memcpy(&bits, &(double){nce_table_value(table, (rows - 1) * s / (spots - 1), j)},
                   sizeof bits);
            hash = hash * 131 + (bits ^ bits >> 32);
        }
    return hash;
}

nce_status read_table(const run *self, const char *path, nce_table **table)
{
    NCE_TRY(read_rows(self, path, 0, NULL, NULL, table));
    return path ? compare_ranks(self->context, spot_check(*table)) : NCE_OK;
}

nce_status read_if_file(const run *self, const char *name, nce_table **table)
{
    const char *value = task_option(self, name);
    if (!value || (access(value, F_OK) != 0 &&
                   (strchr(value, ',') || strstr(value, "..") || !strpbrk(value, "./"))))
        return NCE_OK;
    NCE_TRY(refuse_as_output(self, value));
    return read_table(self, value, table);
}

nce_status read_labels(const run *self, option id, size_t rows, nce_table **table)
{
    const char *rule = self->options[OPTION_LETTER_CASE];
    return read_rows(self, self->options[id], rows,
                     id == OPTION_TRUTH || id == OPTION_LABELS ? self->data
                     : id == OPTION_REFERENCE_LABELS           ? self->reference
                                                               : NULL,
                     id == OPTION_CLASS_NAMES ? "keep"
                     : rule                   ? rule
                                              : task_option(self, "letter_case"),
                     table);
}

nce_status read_truth(run *self, size_t rows, const char *owner)
{
    NCE_TRY(read_labels(self, OPTION_TRUTH, rows, &self->truth));
    if (self->truth && (nce_table_rows(self->truth) != rows || nce_table_columns(self->truth) != 1))
        return NCE_FAIL(self->context, NCE_ERROR_INPUT,
                        "%s is %zu x %zu, but the truth should be %zu x 1, as %s has %zu rows",
                        nce_table_name(self->truth), nce_table_rows(self->truth),
                        nce_table_columns(self->truth), rows, owner, rows);
    return NCE_OK;
}

nce_status predict_rows(run *self)
{
    NCE_TRY(nce_predict(self->context, self->fit, self->data, &self->prediction));
    NCE_TRY(nce_keep_labels(self->context, self->fit, self->prediction));
    if (self->options[OPTION_CLUSTERS]) {
        uint64_t k;
        NCE_TRY(parse_count(self, OPTION_CLUSTERS, "-k", 1, &k));
        NCE_TRY(nce_join_clusters(self->context, self->fit, k, self->prediction));
    }
    return self->truth
               ? nce_confusion(self->context, self->prediction, self->truth, &self->confusion)
               : NCE_OK;
}

nce_status list_pictures(const run *self, const char *path, nce_result **list)
{
    if (!path)
        return NCE_OK;
    NCE_TRY(nce_list_pictures(self->context, path, list));
    for (size_t i = 0; i < nce_result_rows(*list, nce_key_files); i++)
        NCE_TRY(refuse_as_output(self, nce_result_text(*list, nce_key_files, i)));
    return NCE_OK;
}

nce_status blame_model(const run *self, const char *path, nce_status status)
{
    if (status != NCE_ERROR_INPUT)
        return status;
    return NCE_FAIL(self->context, status, "cannot use %s: %s", path,
                    nce_context_message(self->context));
}

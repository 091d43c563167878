/* A list of files, one to a line. */
#include "file.h"

#include <stdlib.h>
#include <string.h>

static nce_status add_lines(nce_context *context, const char *path, const char *text,
                            nce_result *list)
{
    const int folder = (int)(basename(path) - path);
    for (const char *line = text; *(line += strspn(line, "\r\n")); line += strcspn(line, "\r\n")) {
        int length = (int)strcspn(line, "\r\n");
        char *whole;
        while (length && strchr(" \t", line[length - 1]))
            length--;
        if (!length)
            continue;
        if (asprintf(&whole, "%.*s%.*s", *line == '/' ? 0 : folder, path, length, line) < 0)
            return nce_out_of_memory(context, path);
        const nce_status status = nce_result_add_text(context, list, nce_key_files, whole);
        free(whole);
        NCE_TRY(status);
    }
    return NCE_OK;
}

nce_status nce_read_shard_list(nce_context *context, const char *path, const char *encoding,
                               nce_result **list)
{
    nce_file *file;
    const char *text;
    *list = NULL;
    nce_status status = nce_file_open(context, path, &file);
    status = status == NCE_OK ? nce_file_text(context, file, encoding, &text) : status;
    status = status == NCE_OK ? nce_result_new(context, list) : status;
    status = status == NCE_OK ? add_lines(context, file->path, text, *list) : status;
    nce_file_release(file);
    if (status != NCE_OK) {
        nce_result_free(*list);
        *list = NULL;
    }
    return status;
}

/* A list of files, one to a line. */
#include "file.h"

#include <stdlib.h>
#include <string.h>

static nce_status read_lines(nce_context *context, const char *path, const char *encoding,
                             nce_result **list)
{
    NCE_AUTO_RELEASE nce_file *file = NULL;
    const char *text;
    NCE_TRY(nce_file_open(context, path, &file));
    NCE_TRY(nce_file_text(context, file, encoding, &text));
    NCE_TRY(nce_result_new(context, list));
    const int folder = (int)(basename(file->path) - file->path);
    for (const char *line = text; *(line += strspn(line, "\r\n")); line += strcspn(line, "\r\n")) {
        int length = (int)strcspn(line, "\r\n");
        char *whole;
        while (length && strchr(" \t", line[length - 1]))
            length--;
        if (!length)
            continue;
        if (asprintf(&whole, "%.*s%.*s", *line == '/' ? 0 : folder, file->path, length, line) < 0)
            return nce_out_of_memory(context, file->path);
        const nce_status status = nce_result_add_text(context, *list, nce_key_files, whole);
        free(whole);
        NCE_TRY(status);
    }
    return NCE_OK;
}

nce_status nce_read_shard_list(nce_context *context, const char *path, const char *encoding,
                               nce_result **list)
{
    *list = NULL;
    return nce_drop_if_failed(read_lines(context, path, encoding, list), list);
}

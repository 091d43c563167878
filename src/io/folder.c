/* The pictures in a folder. */
#include "file.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <string.h>

static const char PICTURES[] = ".@(png|jpg|jpeg|iml|imc)";

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Hidden files, such as the ._ copies that macOS leaves, are not the user's pictures. */
static nce_status walk(nce_context *context, FTS *tree, nce_result *list)
{
    double skipped = 0;
    for (FTSENT *entry; (entry = fts_read(tree)) != NULL;) {
        const bool hidden = entry->fts_level > 0 && entry->fts_name[0] == '.';
        if (hidden && entry->fts_info == FTS_D)
            fts_set(tree, entry, FTS_SKIP);
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            return NCE_FAIL(context, NCE_ERROR_SYSTEM, "cannot read %s: %s", entry->fts_path,
                            strerror(entry->fts_errno));
        if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP || entry->fts_info == FTS_DC)
            continue;
        const char *dot = strrchr(entry->fts_name, '.');
        if (!hidden && entry->fts_info != FTS_DEFAULT && dot &&
            fnmatch(PICTURES, dot, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            NCE_TRY(nce_result_add_text(context, list, nce_key_files, entry->fts_path));
        else
            skipped++;
    }
    return nce_result_set_number(context, list, nce_key_skipped, skipped);
}

nce_status nce_list_pictures(nce_context *context, const char *path, nce_result **list)
{
    FTS *tree = fts_open((char *const[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    *list = NULL;
    if (!tree)
        return NCE_FAIL(context, NCE_ERROR_SYSTEM, "cannot read %s: %s", path, strerror(errno));
    nce_status status = nce_result_new(context, list);
    status = status == NCE_OK ? walk(context, tree, *list) : status;
    fts_close(tree);
    if (status == NCE_OK && !nce_result_rows(*list, nce_key_files))
        status = NCE_FAIL(context, NCE_ERROR_INPUT,
                          "%s holds no picture: no .png, .jpg, .jpeg, .iml or .imc file", path);
    return nce_drop_if_failed(status, list);
}

nce_status nce_read_listed_picture(void *list, nce_context *context, size_t index,
                                   nce_table **picture)
{
    return nce_read_picture(context, nce_result_text(list, nce_key_files, index), picture);
}

/* --names, and the plots that show the pictures that they name. */
#include "report.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

const struct poptOption naming_options[] = {
    VALUE_OPTION("names", 0, OPTION_NAMES, "FILE", "a name for each row, such as its picture's"),
    VALUE_OPTION("texts", 0, OPTION_TEXTS, "FILE[:COLUMN]",
                 "a text for each row, to describe the clusters"),
    VALUE_OPTION("sheet", 0, OPTION_SHEET, "FILE", "draw each cluster's pictures as .png or .svg"),
    POPT_TABLEEND,
};

static bool has_photo_ending(const char *path)
{
    static const char *const endings[] = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", NULL};
    const char *dot = strrchr(path, '.');
    bool found = false;
    for (const char *const *ending = endings; dot && *ending; ending++)
        found |= strcasecmp(dot, *ending) == 0;
    return found;
}

/* Nothing can go beside a pipe or a device. */
static bool is_plain_output(const char *path)
{
    struct stat about;
    return path && strcmp(path, "-") != 0 && strncmp(path, "/dev/std", 8) != 0 &&
           strncmp(path, "/dev/fd/", 8) != 0 && (stat(path, &about) != 0 || S_ISREG(about.st_mode));
}

static nce_status place_sheet(run *self, option table)
{
    const char *other = self->options[is_plain_output(self->options[table]) ? table : OPTION_PLOT];
    if (!is_plain_output(other))
        return NCE_OK;
    const char *dot = strrchr(basename(other), '.');
    const int stem = (int)(dot ? (size_t)(dot - other) : strlen(other));
    char *path = NULL;
    struct stat about;
    for (unsigned n = 1; !path || lstat(path, &about) == 0;
         n++) { /* nobody named it, so it replaces nothing */
        free(path);
        if (asprintf(&path, n > 1 ? "%.*s-sheet-%u.png" : "%.*s-sheet.png", stem, other, n) < 0)
            return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    }
    self->options[OPTION_SHEET] = path;
    return check_late_output(self, OPTION_SHEET);
}

static nce_status plan_sheet(run *self, option table, bool clustered)
{
    bool files = false, photos = false;
    for (size_t i = 0; i < nce_result_rows(self->names, nce_key_paths); i++) {
        files |= *nce_result_text(self->names, nce_key_paths, i) != '\0';
        photos |= has_photo_ending(nce_result_text(self->names, nce_key_paths, i));
    }
    if (!self->options[OPTION_SHEET])
        return photos && clustered ? place_sheet(self, table) : NCE_OK;
    if (!clustered)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "--sheet needs a model with clusters");
    if (!files)
        return NCE_FAIL(self->context, NCE_ERROR_INPUT,
                        "--sheet needs pictures, but no name in %s, such as '%s', is a file beside "
                        "it or in the working folder",
                        self->options[OPTION_NAMES],
                        nce_result_text(self->names, nce_key_files, 0));
    return NCE_OK;
}

nce_status fit_list(const run *self, nce_result **list)
{
    nce_result *all = *list;
    const char *first = nce_result_name(all, 0), *name;
    const size_t rows = nce_table_rows(self->data);
    size_t count = first ? nce_result_rows(all, first) : 0, filled = 0;
    while (count > rows && !*nce_result_text(all, first, count - 1))
        count--;
    for (size_t i = 0; i < count; i++)
        filled += *nce_result_text(all, first, i) != '\0';
    const bool keeps_blanks = count == rows || filled < rows;
    nce_status status = nce_result_new(self->context, list);
    for (size_t e = 0; (name = nce_result_name(all, e)) != NULL; e++)
        for (size_t i = 0; i < count && status == NCE_OK; i++)
            if (keeps_blanks || *nce_result_text(all, first, i))
                status =
                    nce_result_add_text(self->context, *list, name, nce_result_text(all, name, i));
    nce_result_free(all);
    return status;
}

nce_status read_names(run *self, option table, bool clustered)
{
    const char *path = self->options[OPTION_NAMES];
    if (!path)
        return self->options[OPTION_SHEET]
                   ? NCE_FAIL(self->context, NCE_ERROR_USAGE, "--sheet needs --names")
                   : NCE_OK;
    NCE_TRY(nce_read_names(self->context, path, self->options[OPTION_ENCODING], &self->names));
    NCE_TRY(fit_list(self, &self->names));
    const size_t count = nce_result_rows(self->names, nce_key_files),
                 rows = nce_table_rows(self->data);
    if (count != rows || !count)
        return NCE_FAIL(self->context, NCE_ERROR_INPUT, "%s has %zu names, but %s has %zu rows%s",
                        path, count, nce_table_name(self->data), rows,
                        count == rows + 1 ? "; a header must have a column 'file'" : "");
    NCE_TRY(plan_sheet(self, table, clustered));
    for (size_t i = 0; i < count; i++)
        if (*nce_result_text(self->names, nce_key_paths, i))
            NCE_TRY(refuse_as_output(self, nce_result_text(self->names, nce_key_paths, i)));
    return NCE_OK;
}

nce_status name_rows(run *self)
{
    const size_t count =
        self->names && self->prediction ? nce_result_rows(self->names, nce_key_files) : 0;
    for (size_t i = 0; i < count; i++)
        NCE_TRY(nce_result_add_text(self->context, self->prediction, nce_key_files,
                                    nce_result_text(self->names, nce_key_files, i)));
    return NCE_OK;
}

typedef struct album {
    const nce_result *names;
    const char *unread, *cause; /* of the first picture that could not be read */
    bool others;
} album;

/* One bad picture should not cost the fit. */
static nce_status read_photo(void *user, nce_context *context, size_t row, size_t side,
                             nce_table **photo)
{
    album *self = user;
    const char *path = nce_result_text(self->names, nce_key_paths, row),
               *name = nce_result_text(self->names, nce_key_files, row);
    const nce_status status = *path ? nce_read_photo(context, path, side, photo) : NCE_ERROR_SYSTEM;
    if (status == NCE_OK || status == NCE_ERROR_CANCELLED)
        return status;
    self->others |= self->unread && self->unread != name;
    if (!self->unread) {
        self->unread = name;
        self->cause = !*path                      ? "is not found"
                      : status == NCE_ERROR_INPUT ? "is damaged, or neither PNG nor JPEG"
                                                  : "cannot be read";
    }
    return NCE_OK;
}

static nce_status write_map(run *self, album *photos)
{
    FILE *stream;
    NCE_TRY(open_output(self, OPTION_PLOT, &stream));
    if (!stream)
        return NCE_OK;
    const char *format = plot_format(self->options[OPTION_PLOT]);
    NCE_TRY(nce_map(self->context, self->fit, self->data, self->prediction));
    return strcmp(format, "html") == 0
               ? nce_draw_page(self->context, self->prediction,
                               self->options[OPTION_SHEET] ? read_photo : NULL, photos, stream)
               : nce_draw(self->context, self->fit, NULL, self->prediction, format, stream);
}

nce_status write_pictures(run *self, nce_result *warned)
{
    FILE *stream;
    album photos = {self->names};
    NCE_TRY(write_map(self, &photos));
    const char *lacking = photos.unread ? "page" : "contact sheet";
    NCE_TRY(open_output(self, OPTION_SHEET, &stream));
    if (stream)
        NCE_TRY(nce_draw_sheet(self->context, self->prediction, self->truth, read_photo, &photos,
                               plot_format(self->options[OPTION_SHEET]), stream));
    if (!photos.unread)
        return NCE_OK;
    char *warning;
    if (asprintf(&warning, "the %s lacks %s%s, which %s", lacking,
                 photos.others ? "several pictures, such as " : "", photos.unread,
                 photos.cause) < 0)
        return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    const nce_status status = nce_result_add_text(self->context, warned, nce_key_warnings, warning);
    free(warning);
    return status;
}

void add_sheet(const run *self, json_t *report)
{
    if (self->names)
        json_object_set_new(report, "sheet", json_text(self->options[OPTION_SHEET]));
}

void print_sheet(const run *self)
{
    if (!self->options[OPTION_SHEET])
        return;
    fputs("\nContact sheet: ", stdout);
    print_padded(stdout, self->options[OPTION_SHEET], 0);
    putchar('\n');
}

/* The names or the texts of rows, or a list of mutants. They are not read as a table, which would
 * take 007 for 7 and NA for nothing. */
#include "text.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum { TOP_RECORDS = 5 };

typedef struct reader {
    nce_context *context;
    const char *path;
    int folder;          /* the length of the path's folder, with its slash */
    bool texts, mutants; /* mutants are texts too, but stand for no rows */
    nce_file *file;
    const char *column;
    nce_text text;
    nce_head head;
    nce_result *names;
} reader;

/* Looks beside the list, and then in the working folder. */
static bool find_file(const reader *self, const char *name, char found[PATH_MAX])
{
    struct stat about;
    for (int beside = *name != '/'; *name && beside >= 0; beside--) {
        const int folder = beside ? self->folder : 0;
        const char *dot = !folder && *name == '-' ? "./" : "";
        if (snprintf(found, PATH_MAX, "%s%.*s%s", dot, folder, self->path, name) < PATH_MAX &&
            stat(found, &about) == 0 && S_ISREG(about.st_mode))
            return true;
    }
    return false;
}

static nce_status add_name(const reader *self, const char *name, const char *picture)
{
    char path[PATH_MAX];
    NCE_AUTO_FREE char *text = self->mutants ? nce_tidy_word(name) : nce_utf8_copy(name);
    if (!text)
        return nce_out_of_memory(self->context, self->path);
    NCE_TRY(nce_result_add_text(self->context, self->names,
                                self->mutants ? nce_key_mutants
                                : self->texts ? nce_key_texts
                                              : nce_key_files,
                                text));
    if (self->texts)
        return NCE_OK;
    const bool found = find_file(self, picture, path) || find_file(self, name, path);
    NCE_TRY(nce_result_add_text(self->context, self->names, nce_key_paths, found ? path : ""));
    return nce_context_progress(self->context, "reading", 0);
}

/* A blank line is a row with no name. R puts each name in quotes. */
static nce_status read_lines(const reader *self)
{
    for (const char *line = self->text.first; *line; line = nce_next_line(line)) {
        const size_t length = strcspn(line, "\r\n");
        if (self->mutants && (*line == '#' || strspn(line, " \t,;") == length))
            continue;
        const size_t quoted = length > 1 && *line == '"' && strcspn(line + 1, "\"") == length - 2;
        NCE_AUTO_FREE char *name =
            strndup(line + quoted, strspn(line, " \t") == length ? 0 : length - 2 * quoted);
        NCE_TRY(name ? add_name(self, name, "") : nce_out_of_memory(self->context, self->path));
    }
    return NCE_OK;
}

/* SIZE_MAX, where every cell is empty, if the header has no such column. */
static size_t find_column(const nce_head *head, size_t header, const char *name)
{
    for (size_t j = 0; j < head->records[header].count; j++)
        if (nce_compare_words(nce_head_cell(head, header, j), name) == 0)
            return j;
    return SIZE_MAX;
}

/* The record that names the column, or else their count. Alone, that cell could be a name, so it
 * must come first, or after a gap or a phrase. */
static size_t find_header(const nce_head *head, const char *column)
{
    size_t r = 0;
    while (r < head->count && (find_column(head, r, column) == SIZE_MAX ||
                               (r > 0 && head->records[r].count == 1 && !head->records[r].gaps &&
                                !nce_is_phrase(head, r - 1))))
        r++;
    return r;
}

/* Without the apostrophe that keeps a spreadsheet from running it. */
static const char *unguarded(const char *cell)
{
    return cell + (cell[0] == '\'' && cell[1] && strchr("=+-@\t\r", cell[1]));
}

static nce_status read_columns(reader *self, char delimiter)
{
    const nce_head *head = &self->head;
    NCE_TRY(nce_head_cut(&self->text, self->text.first, delimiter, SIZE_MAX, &self->head));
    const size_t header = find_header(head, self->column),
                 file = find_column(head, header, self->column),
                 picture = find_column(head, header, "picture");
    for (size_t r = header + 1; r < head->count; r++) {
        if (head->records[r].used > head->records[header].count)
            return NCE_FAIL(self->context, NCE_ERROR_INPUT,
                            "%s: line %zu has more cells than the header", self->path,
                            nce_line_number(&self->text, head->records[r].start));
        for (size_t gap = 0; !self->mutants && gap < head->records[r].gaps; gap++)
            NCE_TRY(add_name(self, "", ""));
        NCE_TRY(add_name(self, unguarded(nce_head_cell(head, r, file)),
                         unguarded(nce_head_cell(head, r, picture))));
    }
    for (const char *line = head->records[head->count - 1].end; !self->mutants && *line;
         line = nce_next_line(line))
        NCE_TRY(add_name(self, "", ""));
    return NCE_OK;
}

/* The delimiter that gives a header, with the most cells; NUL if none does. */
static nce_status find_delimiter(reader *self, char *best)
{
    nce_head *top = &self->head;
    size_t most = 0;
    *best = '\0';
    for (const char *delimiter = "\t,;|"; *delimiter; delimiter++) {
        const nce_status status =
            nce_head_cut(&self->text, self->text.first, *delimiter, TOP_RECORDS, top);
        NCE_TRY(status == NCE_ERROR_INPUT ? NCE_OK : status);
        const size_t header = find_header(top, self->column);
        if (header < top->count && top->records[header].count > most) {
            most = top->records[header].count;
            *best = *delimiter;
        }
    }
    return NCE_OK;
}

/* With no encoding named, a file's name may be any bytes. */
static nce_status read_text(reader *self, const char *encoding)
{
    nce_file *file = self->file;
    self->text = (nce_text){self->context, file->path, .labels = 1};
    self->column = !self->texts    ? "file"
                   : file->member  ? file->member
                   : self->mutants ? "mutant"
                                   : "text";
    if (encoding || self->texts)
        return nce_file_text(self->context, file, encoding, &self->text.first);
    if (file->member || memchr(file->bytes, 0, file->size))
        return NCE_FAIL(self->context, NCE_ERROR_INPUT,
                        "%s is not UTF-8 text. Names go one a line, or in the column 'file' of a "
                        "CSV file; --encoding names another encoding",
                        file->path);
    NCE_TRY(nce_file_terminate(self->context, file));
    self->text.first = file->bytes + (nce_file_has(file, 0, "\xef\xbb\xbf") ? 3 : 0);
    return NCE_OK;
}

static nce_status read_names(reader *self, const char *encoding)
{
    char delimiter;
    NCE_TRY(nce_file_open(self->context, self->path, &self->file));
    NCE_TRY(read_text(self, encoding));
    NCE_TRY(nce_result_new(self->context, &self->names));
    NCE_TRY(find_delimiter(self, &delimiter));
    if (!delimiter && self->file->member)
        return NCE_FAIL(self->context, NCE_ERROR_INPUT, "%s has no column '%s'", self->file->path,
                        self->column);
    return delimiter ? read_columns(self, delimiter) : read_lines(self);
}

static nce_status read_list(reader self, const char *encoding, nce_result **list)
{
    const nce_status status = read_names(&self, encoding);
    *list = self.names;
    nce_head_free(&self.head);
    nce_file_release(self.file);
    return nce_drop_if_failed(status, list);
}

nce_status nce_read_names(nce_context *context, const char *path, const char *encoding,
                          nce_result **names)
{
    return read_list((reader){context, path, (int)(basename(path) - path)}, encoding, names);
}

nce_status nce_read_texts(nce_context *context, const char *path, const char *encoding,
                          nce_result **texts)
{
    return read_list((reader){context, path, .texts = true}, encoding, texts);
}

nce_status nce_read_mutants(nce_context *context, const char *path, const char *encoding,
                            nce_result **list)
{
    return read_list((reader){context, path, .texts = true, .mutants = true}, encoding, list);
}

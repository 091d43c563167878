/* Reads --labels. Most rows have none, so it has forms that a full list of labels lacks: lines that
 * are mostly blank, a column of a wider table, and a table of just the labelled rows. */
#include "command.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct label_file {
    const run *run;
    const char *name;    /* as it was given */
    char path[PATH_MAX]; /* without the column */
    const char *column;  /* or NULL */
    size_t rows;
    nce_result *lines, *numbers, *texts, *cells;
    const char **words; /* each row's label */
} label_file;

#define REFUSE(self, ...) NCE_FAIL((self)->run->context, NCE_ERROR_INPUT, __VA_ARGS__)

static const char *cell(const nce_result *list, size_t index)
{
    return nce_result_text(list, nce_key_texts, index);
}

/* With no column, it gives the lines. */
static nce_status read_cells(const label_file *self, const char *column, nce_result **list)
{
    char name[2 * PATH_MAX];
    snprintf(name, sizeof name, "%s%s%s", self->path, column ? ":" : "", column ? column : "");
    return nce_read_texts(self->run->context, name, self->run->options[OPTION_ENCODING], list);
}

/* Leaves `list` NULL if the file is no text, or lacks the column. */
static nce_status try_cells(const label_file *self, const char *column, nce_result **list)
{
    const nce_status status = read_cells(self, column, list);
    return status == NCE_ERROR_INPUT ? NCE_OK : status;
}

static nce_status place_by_number(label_file *self)
{
    for (size_t i = 0; cell(self->numbers, i) && cell(self->cells, i); i++) {
        const char *number = cell(self->numbers, i), *label = cell(self->cells, i);
        char *end;
        const double row = strtod(number, &end);
        if (!*label && !*number)
            continue;
        if (row < 1 || row > (double)self->rows || row != floor(row) || end[strspn(end, " ")])
            return REFUSE(self, "%s: the column row has '%.40s', but rows count from 1 to %zu",
                          self->path, number, self->rows);
        const char **word = self->words + (size_t)row - 1;
        if (**word && *label && strcmp(*word, label) != 0)
            return REFUSE(self, "%s gives row %.0f two labels, '%.40s' and '%.40s'", self->path,
                          row, *word, label);
        *word = *label ? label : *word;
    }
    return NCE_OK;
}

/* A blank line too many may be anywhere, and would move the labels below it. */
static nce_status place_in_order(label_file *self, const nce_result *list, size_t first)
{
    const size_t count = nce_result_rows(list, nce_key_texts) - first;
    if (count != self->rows)
        return REFUSE(
            self,
            "%s has %zu rows, counting the empty ones, but %s has %zu. To list only some, "
            "write a table with the columns row and label",
            self->name, count, nce_table_name(self->run->data), self->rows);
    for (size_t i = 0; i < count; i++)
        self->words[i] = cell(list, first + i);
    return NCE_OK;
}

/* A first line that never recurs is a header, if there is a line too many. */
static nce_status place_lines(label_file *self)
{
    const char *first = cell(self->lines, 0);
    const size_t count = nce_result_rows(self->lines, nce_key_texts);
    bool recurs = !*first;
    for (size_t i = 1; i < count; i++)
        recurs |= strcmp(first, cell(self->lines, i)) == 0;
    const bool has_header = !recurs && count == self->rows + 1 && !strpbrk(first, ",;\t");
    if (recurs || has_header || count < self->rows)
        return place_in_order(self, self->lines, has_header);
    return REFUSE(self,
                  "%s: line 1, '%.40s', could be a header or a label. Begin with a line that says "
                  "label, and then give one for each of the %zu rows",
                  self->path, first, self->rows);
}

/* Where there is a column `text`, the lines are only that. */
static bool is_list_with_gaps(const label_file *self)
{
    const size_t count = nce_result_rows(self->lines, nce_key_texts);
    size_t filled = 0;
    for (size_t i = 0; i < count; i++)
        filled += *cell(self->lines, i) != '\0';
    return !self->texts && filled < count && filled <= self->rows;
}

/* Leaves `found` false if the file has none of the forms. */
static nce_status read_words(label_file *self, bool *found)
{
    NCE_TRY(try_cells(self, NULL, &self->lines));
    if (!self->lines)
        return NCE_OK;
    NCE_TRY(try_cells(self, "row", &self->numbers));
    NCE_TRY(try_cells(self, "text", &self->texts));
    const bool is_table = self->numbers || self->column;
    *found = is_table || is_list_with_gaps(self);
    if (!*found)
        return NCE_OK;
    NCE_TRY((is_table ? read_cells : try_cells)(self, self->column ? self->column : "label",
                                                &self->cells));
    return self->numbers ? place_by_number(self)
           : self->cells ? place_in_order(self, self->cells, 0)
                         : place_lines(self);
}

static nce_status make_table(const label_file *self, nce_table **table)
{
    nce_context *context = self->run->context;
    double *values = calloc(self->rows, sizeof *values);
    if (!values)
        return NCE_FAIL(context, NCE_ERROR_MEMORY, "out of memory");
    const nce_status status =
        nce_table_new(context, self->name, values, NCE_FLOAT64, self->rows, 1, table);
    if (status != NCE_OK) {
        free(values);
        return status;
    }
    nce_table_set_owner(*table, free, values);
    for (size_t i = 0; i < self->rows; i++)
        values[i] = (double)i;
    return nce_read_words(context, *table, 0, self->words, values, true);
}

/* A pipe cannot be read a second time. */
static bool find_file(label_file *self)
{
    struct stat about;
    snprintf(self->path, sizeof self->path, "%s", self->name);
    char *colon = strrchr(self->path, ':');
    if (colon && stat(self->path, &about) != 0) {
        *colon = '\0';
        self->column = colon + 1;
    }
    return stat(self->path, &about) == 0 && S_ISREG(about.st_mode);
}

static nce_status read_other_forms(const run *owner, nce_table **table)
{
    label_file self = {owner, owner->options[OPTION_LABELS], .rows = nce_table_rows(owner->data)};
    bool found = false;
    if (!self.rows || !find_file(&self))
        return NCE_OK;
    if ((self.words = calloc(self.rows, sizeof *self.words)) == NULL)
        return NCE_FAIL(owner->context, NCE_ERROR_MEMORY, "out of memory");
    for (size_t i = 0; i < self.rows; i++)
        self.words[i] = "";
    nce_status status = read_words(&self, &found);
    status = status == NCE_OK && found ? make_table(&self, table) : status;
    nce_result *lists[] = {self.lines, self.numbers, self.texts, self.cells};
    for (size_t l = 0; l < sizeof lists / sizeof(nce_result *); l++)
        nce_result_free(lists[l]);
    free(self.words);
    return status;
}

nce_status read_given_labels(run *self)
{
    const size_t rows = nce_table_rows(self->data);
    const nce_status status = read_labels(self, OPTION_LABELS, rows, &self->labels);
    if (!self->options[OPTION_LABELS] || (status != NCE_OK && status != NCE_ERROR_INPUT))
        return status;
    if (self->labels && nce_table_rows(self->labels) == rows &&
        nce_table_columns(self->labels) == 1)
        return NCE_OK;
    char fault[2 * PATH_MAX];
    if (self->labels)
        snprintf(fault, sizeof fault,
                 "%s is %zu x %zu, but %s has %zu rows. Give a label or an empty cell for each, "
                 "FILE:COLUMN of a wider table, or a table with the columns row and label",
                 nce_table_name(self->labels), nce_table_rows(self->labels),
                 nce_table_columns(self->labels), nce_table_name(self->data), rows);
    else
        snprintf(fault, sizeof fault, "%s", nce_context_message(self->context));
    nce_table_free(self->labels);
    self->labels = NULL;
    NCE_TRY(read_other_forms(self, &self->labels));
    return self->labels ? NCE_OK : NCE_FAIL(self->context, NCE_ERROR_INPUT, "%s", fault);
}

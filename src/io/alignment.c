/* Aligned sequences in FASTA, A2M or A3M, as a table of letters. */
#include "file.h"

#include <string.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SPACE " \t\r\n"

static const char *next_line(const char *at)
{
    at += strcspn(at, "\r\n");
    return at + (*at == '\r' && at[1] == '\n' ? 2 : *at != 0);
}

/* Past blank lines, and the comments that A3M begins with. */
static const char *first_header(const char *text)
{
    for (text += strspn(text, SPACE); *text == '#' || *text == ';'; text += strspn(text, SPACE))
        text = next_line(text);
    return text;
}

/* A table's header may begin with >, but then no line of letters follows. */
bool nce_is_alignment(const char *text)
{
    const char *header = first_header(text);
    if (strncmp(text, "# STOCKHOLM", 11) == 0 || strncmp(text, "CLUSTAL", 7) == 0)
        return true;
    if (*header != '>')
        return false;
    if (strncmp(header, ">ss_", 4) == 0)
        return true;
    const char *line = next_line(header);
    line += strspn(line, SPACE);
    return *line && strcspn(line, ",;|\t\r\n") >= strcspn(line, "\r\n") &&
           strspn(line, UPPER LOWER "-.") > 0;
}

typedef struct sequence {
    const char *header, *end;
    size_t length;
} sequence;

typedef struct reading {
    nce_context *context;
    const char *path, *text;
    bool keeps_insertions;
} reading;

static nce_status refuse_letter(const reading *self, const char *at)
{
    size_t line = 1;
    int bytes = 1;
    while ((at[bytes] & 0xc0) == 0x80)
        bytes++;
    for (const char *start = self->text; next_line(start) <= at; start = next_line(start))
        line++;
    return NCE_FAIL(self->context, NCE_ERROR_INPUT,
                    "%s: line %zu has '%.*s', which is neither a letter nor a gap", self->path,
                    line, bytes, at);
}

/* Small letters and dots are insertions. Unless `out` is NULL, it gets 0 for a gap, and 1 for A. */
static nce_status read_sequence(const reading *self, sequence *own, uint8_t *out)
{
    const char *at = next_line(own->header);
    for (own->length = 0; *at && !(*at == '>' && strchr("\r\n", at[-1])); at++) {
        const bool small = *at >= 'a' && *at <= 'z', capital = *at >= 'A' && *at <= 'Z';
        const bool gap =
            strchr("-~?", *at) || (*at == '*' && !strchr(">", at[1 + strspn(at + 1, SPACE)]));
        if (capital || gap || ((small || *at == '.') && self->keeps_insertions)) {
            if (out)
                out[own->length] = (uint8_t)(small || capital ? *at % 32 : 0);
            own->length++;
        } else if (!small && !strchr(SPACE ".*", *at)) {
            return refuse_letter(self, at);
        }
    }
    own->end = at;
    return NCE_OK;
}

/* HH-suite keeps secondary structure among the sequences. */
static bool is_annotation(const char *header)
{
    static const char *const names[] = {">ss_pred", ">ss_conf", ">ss_dssp", ">sa_dssp"};
    for (size_t n = 0; n < sizeof names / sizeof *names; n++)
        if (strncmp(header, names[n], strlen(names[n])) == 0)
            return true;
    return false;
}

/* Counts the rows and columns, and fills `values` unless that is NULL. */
static nce_status read_all(const reading *self, size_t *rows, size_t *cols, uint8_t *values)
{
    *rows = 0;
    for (sequence own = {first_header(self->text)}; *own.header; own.header = own.end) {
        own.end = next_line(own.header);
        if (is_annotation(own.header)) {
            while (*own.end && *own.end != '>')
                own.end = next_line(own.end);
            continue;
        }
        NCE_TRY(nce_context_progress(self->context, "reading", 0));
        NCE_TRY(read_sequence(self, &own, values ? values + *rows * *cols : NULL));
        if (own.length == 0 || (*rows && own.length != *cols))
            return NCE_FAIL(self->context, NCE_ERROR_INPUT,
                            "%s: sequence %zu, '%.*s', has %zu aligned columns, and the first has "
                            "%zu. The file is cut short, or the sequences are not aligned",
                            self->path, *rows + 1, (int)strcspn(own.header + 1, SPACE),
                            own.header + 1, own.length, *rows ? *cols : 0);
        *cols = own.length;
        ++*rows;
    }
    return *rows ? NCE_OK
                 : NCE_FAIL(self->context, NCE_ERROR_INPUT, "%s has no sequence", self->path);
}

static nce_status describe(nce_context *context, nce_table *table, size_t cols)
{
    enum { LETTERS = 27, NAME_ROOM = 24 };
    char letters[LETTERS][2] = {0};
    const char *levels[LETTERS];
    NCE_AUTO_FREE char *digits = malloc(cols * NAME_ROOM);
    NCE_AUTO_FREE const char **names = malloc(cols * sizeof *names);
    if (!digits || !names)
        return nce_out_of_memory(context, nce_table_name(table));
    for (size_t c = 0; c < LETTERS; c++) {
        *letters[c] = ("-" UPPER)[c];
        levels[c] = letters[c];
    }
    for (size_t j = 0; j < cols; j++) {
        snprintf(digits + j * NAME_ROOM, NAME_ROOM, "%zu", j + 1);
        names[j] = digits + j * NAME_ROOM;
        NCE_TRY(nce_table_set_levels(context, table, j, levels, LETTERS, NULL));
    }
    nce_table_set_alignment(table);
    return nce_table_set_column_names(context, table, names);
}

static bool has_capitals(const char *text)
{
    for (const char *line = first_header(text); *line; line = next_line(line))
        if (*line != '>' && strcspn(line, UPPER "\r\n") < strcspn(line, "\r\n"))
            return true;
    return false;
}

/* Some programs write a whole alignment in small letters, or its gaps as dots. Dropping those would
 * leave the sequences uneven, or empty. */
nce_status nce_alignment_read(nce_context *context, const char *path, const char *text,
                              nce_table **table)
{
    reading self = {context, path, text};
    size_t rows, cols = 0;
    if (*first_header(text) != '>')
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s is a Stockholm or Clustal alignment: convert it to FASTA, A2M or A3M, "
                        "as `esl-reformat a2m` does",
                        path);
    if (!has_capitals(text) || read_all(&self, &rows, &cols, NULL) != NCE_OK) {
        self.keeps_insertions = true;
        self.keeps_insertions = read_all(&self, &rows, &cols, NULL) == NCE_OK;
        NCE_TRY(read_all(&self, &rows, &cols, NULL));
    }
    NCE_AUTO_FREE uint8_t *values = malloc(rows * cols + 1);
    if (!values)
        return nce_out_of_memory(context, path);
    NCE_TRY(read_all(&self, &rows, &cols, values));
    NCE_TRY(nce_table_new(context, path, values, NCE_UINT8, rows, cols, table));
    nce_table_set_owner(*table, free, values);
    values = NULL;
    return describe(context, *table, cols);
}

nce_status nce_drop_record_ends(nce_context *context, nce_file *file)
{
    if (file->size < 2 || (*file->bytes != '>' && *file->bytes != '#') || !file->bytes[1] ||
        !memmem(file->bytes, file->size, "\n", 2))
        return NCE_OK;
    char *bytes = malloc(file->size);
    if (!bytes)
        return nce_out_of_memory(context, file->path);
    memcpy(bytes, file->bytes, file->size);
    for (size_t i = 1; i < file->size; i++)
        if (!bytes[i] && bytes[i - 1] == '\n')
            bytes[i] = '\n';
    nce_file_replace(file, bytes, file->size);
    return NCE_OK;
}

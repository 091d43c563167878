/* Aligned sequences in FASTA, A2M, A3M or Stockholm, as a table of letters. */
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

static bool is_stockholm(const char *text)
{
    return strncmp(text + strspn(text, SPACE), "# STOCKHOLM", 11) == 0;
}

/* A table's header may begin with >, but then no line of letters follows. */
bool nce_is_alignment(const char *text)
{
    const char *header = first_header(text);
    if (is_stockholm(text) || strncmp(text, "CLUSTAL", 7) == 0)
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
    bool keeps_insertions, keeps_final_star;
    const char *first; /* the header of the first sequence */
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

static bool ends_sequence(const char *at)
{
    return !*at || (*at == '>' && strchr("\r\n", at[-1]));
}

/* Small letters and dots are insertions. */
static bool takes_column(const reading *self, const char *at)
{
    if (*at >= 'A' && *at <= 'Z')
        return true;
    if (*at == '*')
        return self->keeps_final_star || !strchr(">", at[1 + strspn(at + 1, SPACE)]);
    return (*at >= 'a' && *at <= 'z') || *at == '.' ? self->keeps_insertions
                                                    : *at == '-' || *at == '~' || *at == '?';
}

/* 0 for a gap, and 1 for A. */
static uint8_t code_of(char letter)
{
    return (uint8_t)((letter | 32) >= 'a' && (letter | 32) <= 'z' ? letter % 32 : 0);
}

/* `out` may be NULL. */
static nce_status read_sequence(const reading *self, sequence *own, uint8_t *out)
{
    const char *at = next_line(own->header);
    for (own->length = 0; !ends_sequence(at); at++) {
        if (takes_column(self, at)) {
            if (out)
                out[own->length] = code_of(*at);
            own->length++;
        } else if (!code_of(*at) && !strchr(SPACE ".*", *at)) {
            return refuse_letter(self, at);
        }
    }
    own->end = at;
    return NCE_OK;
}

/* HH-suite keeps secondary structure among the sequences. */
static bool is_annotation(const char *header)
{
    static const char *const names[] = {">ss_pred", ">ss_conf", ">ss_dssp",
                                        ">sa_dssp", ">aa_dssp", ">aa_pred"};
    for (size_t n = 0; n < sizeof names / sizeof *names; n++)
        if (strncmp(header, names[n], strlen(names[n])) == 0)
            return true;
    return false;
}

/* Above them it keeps a consensus, and copies of the query. */
static bool is_preamble(const char *header)
{
    const size_t length = strcspn(header, SPACE), word = strlen("_consensus");
    return is_annotation(header) || strncmp(header, ">aa_", 4) == 0 ||
           (length == word && strncmp(header, ">Consensus", word) == 0) ||
           (length > word && strncmp(header + length - word, "_consensus", word) == 0);
}

static const char *next_header(const char *header)
{
    do
        header = next_line(header);
    while (*header && *header != '>');
    return header;
}

/* If all have such names, they are the user's own. */
static const char *first_sequence(const char *text)
{
    const char *header = first_header(text);
    while (*header && is_preamble(header))
        header = next_header(header);
    for (header = *header ? header : first_header(text); is_annotation(header);)
        header = next_header(header);
    return header;
}

/* Counts the rows and columns, and fills `values` unless that is NULL. */
static nce_status read_all(const reading *self, size_t *rows, size_t *cols, uint8_t *values)
{
    *rows = 0;
    for (sequence own = {self->first, self->first}; *own.header; own.header = own.end) {
        if (is_annotation(own.header)) {
            own.end = next_header(own.header);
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

static nce_status name_columns(const reading *self, nce_table *table)
{
    const char *start = next_line(self->first), *end = next_header(self->first);
    NCE_AUTO_FREE char *letters = calloc((size_t)(end - start) + 1, 1);
    if (!letters)
        return nce_out_of_memory(self->context, self->path);
    for (char *out = letters; start < end; start++)
        if (takes_column(self, start))
            *out++ = ("-" UPPER)[code_of(*start)];
        else if (code_of(*start))
            *out++ = *start;
    return nce_name_residues(self->context, table, self->first + 1, letters);
}

static nce_status describe(const reading *self, nce_table *table, size_t cols)
{
    enum { LETTERS = 27 };
    char letters[LETTERS][2] = {0};
    const char *levels[LETTERS];
    for (size_t c = 0; c < LETTERS; c++) {
        *letters[c] = ("-" UPPER)[c];
        levels[c] = letters[c];
    }
    for (size_t j = 0; j < cols; j++)
        NCE_TRY(nce_table_set_levels(self->context, table, j, levels, LETTERS, NULL));
    nce_table_set_alignment(table);
    return name_columns(self, table);
}

static bool has_capitals(const char *header)
{
    for (const char *line = header; *line; line = next_line(line))
        if (*line != '>' && strcspn(line, UPPER "\r\n") < strcspn(line, "\r\n"))
            return true;
    return false;
}

/* Some programs write a whole alignment in small letters, or its gaps as dots, or give a final * a
 * column. Dropping those would leave the sequences uneven, or empty. If no way serves, the first
 * gives the message. */
static nce_status choose_reading(reading *self, size_t *rows, size_t *cols)
{
    const size_t first = has_capitals(self->first) ? 0 : 2;
    for (size_t way = first; way < 4; way++) {
        self->keeps_insertions = way / 2;
        self->keeps_final_star = way % 2;
        const nce_status status = read_all(self, rows, cols, NULL);
        if (status != NCE_ERROR_INPUT)
            return status;
    }
    self->keeps_insertions = first / 2;
    self->keeps_final_star = false;
    return read_all(self, rows, cols, NULL);
}

nce_status nce_alignment_read(nce_context *context, const char *path, const char *text,
                              nce_table **table)
{
    NCE_AUTO_FREE char *a2m = NULL;
    size_t rows, cols = 0;
    if (is_stockholm(text) && *first_header(text) != '>')
        NCE_TRY(nce_stockholm_as_a2m(context, path, text, &a2m));
    else if (*first_header(text) != '>')
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s is a Clustal alignment: convert it to FASTA, A2M, A3M or Stockholm, "
                        "as `esl-reformat a2m` does",
                        path);
    reading self = {context, path, a2m ? a2m : text};
    self.first = first_sequence(self.text);
    NCE_TRY(choose_reading(&self, &rows, &cols));
    NCE_AUTO_FREE uint8_t *values = malloc(rows * cols + 1);
    if (!values)
        return nce_out_of_memory(context, path);
    NCE_TRY(read_all(&self, &rows, &cols, values));
    NCE_TRY(nce_table_new(context, path, values, NCE_UINT8, rows, cols, table));
    nce_table_set_owner(*table, free, values);
    values = NULL;
    return describe(&self, *table, cols);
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

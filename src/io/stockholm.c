/* A Stockholm alignment, rewritten as A2M. */
#include "text.h"

#include <string.h>

#define BLANK " \t"
#define SPACE " \t\r\n"
#define GAPS "-._~"

enum { HAS_CAPITAL = 1, HAS_SMALL = 2, HAS_DASH = 4, IS_MATCH = 8, IS_INSERT = 16 };

typedef struct stockholm {
    nce_text text;
    const char **names; /* the first block's lines */
    size_t rows, cols;
    char *letters;                   /* rows × cols, or NULL while those are counted */
    uint8_t *kinds;                  /* of each column */
    size_t row, done, width, marked; /* the block so far, and the columns that have an RF */
} stockholm;

static int word_length(const char *word)
{
    return (int)strcspn(word, SPACE);
}

static int character_length(const char *at)
{
    int bytes = 1;
    while ((at[bytes] & 0xc0) == 0x80)
        bytes++;
    return bytes;
}

static const char *next_word(const char *word)
{
    word += word_length(word);
    return word + strspn(word, BLANK);
}

static bool is_same_word(const char *a, const char *b)
{
    return word_length(a) == word_length(b) && memcmp(a, b, (size_t)word_length(a)) == 0;
}

#define REFUSE(self, line, format, ...)                                                            \
    NCE_FAIL((self)->text.context, NCE_ERROR_INPUT, "%s: line %zu " format, (self)->text.path,     \
             nce_line_number(&(self)->text, line), __VA_ARGS__)

static nce_status end_block(stockholm *self, const char *line)
{
    if (self->row && self->row != self->rows)
        return REFUSE(self, line, "ends a block of %zu sequences, and the first block has %zu",
                      self->row, self->rows);
    self->done += self->row ? self->width : 0;
    self->row = 0;
    return NCE_OK;
}

static nce_status read_letters(stockholm *self, const char *line)
{
    const char *letters = next_word(line);
    for (size_t j = 0; j < self->width; j++) {
        const char letter = letters[j];
        const bool capital = letter >= 'A' && letter <= 'Z', small = letter >= 'a' && letter <= 'z';
        if (!capital && !small && !strchr(GAPS "*?", letter))
            return REFUSE(self, line, "has '%.*s', which is neither a letter nor a gap",
                          character_length(letters + j), letters + j);
        if (!self->letters)
            continue;
        self->letters[self->row * self->cols + self->done + j] =
            (char)(capital || small ? letter : '-');
        self->kinds[self->done + j] |= capital         ? HAS_CAPITAL
                                       : small         ? HAS_SMALL
                                       : letter == '-' ? HAS_DASH
                                                       : 0;
    }
    return NCE_OK;
}

/* A block may follow another with no blank line between. */
static nce_status read_sequence(stockholm *self, const char *line)
{
    const size_t width = (size_t)word_length(next_word(line));
    if (!width || !nce_ends_line(*next_word(next_word(line))))
        return REFUSE(self, line, "is not a name and a sequence: '%.*s'", nce_shown_length(line),
                      line);
    if (self->row && self->row == self->rows && is_same_word(line, *self->names))
        NCE_TRY(end_block(self, line));
    if (!self->done && !self->letters)
        self->names[self->rows++] = line;
    if (self->row == self->rows || !is_same_word(line, self->names[self->row]))
        return REFUSE(self, line, "has '%.*s', which the first block does not have in that place",
                      word_length(line), line);
    if (self->row && width != self->width)
        return REFUSE(self, line, "has %zu columns of '%.*s', and its block's first line has %zu",
                      width, word_length(line), line, self->width);
    self->width = width;
    NCE_TRY(read_letters(self, line));
    self->row++;
    return nce_context_progress(self->text.context, "reading", 0);
}

/* HMMER and Infernal mark the columns of their model in the annotation RF. */
static void read_annotation(stockholm *self, const char *line)
{
    if (!self->letters || !is_same_word(line, "#=GC") || !is_same_word(next_word(line), "RF"))
        return;
    const char *mark = next_word(next_word(line));
    for (; !strchr(SPACE, *mark) && self->marked < self->cols; mark++)
        self->kinds[self->marked++] |= strchr(GAPS, *mark) ? IS_INSERT : IS_MATCH;
}

static nce_status read_blocks(stockholm *self)
{
    const char *line = self->text.first;
    for (self->done = 0; strncmp(line += strspn(line, BLANK), "//", 2) != 0;
         line = nce_next_line(line)) {
        if (!*line)
            return NCE_FAIL(self->text.context, NCE_ERROR_INPUT,
                            "%s is cut short: a Stockholm alignment ends with a line of //",
                            self->text.path);
        if (*line == '#')
            read_annotation(self, line);
        else if (!nce_ends_line(*line))
            NCE_TRY(read_sequence(self, line));
    }
    NCE_TRY(end_block(self, line));
    line = nce_next_line(line);
    line += strspn(line, SPACE);
    return *line ? REFUSE(self, line, "follows the %s that ends the alignment; give one to a file",
                          "//")
                 : NCE_OK;
}

/* Without an RF, an insert column has no capital, and is not made of dashes alone. */
static bool is_insert(uint8_t kind)
{
    return kind & (IS_MATCH | IS_INSERT) ? kind & IS_INSERT
                                         : !(kind & HAS_CAPITAL) && kind != HAS_DASH;
}

static void write_a2m(const stockholm *self, char *out)
{
    for (size_t i = 0; i < self->rows; i++) {
        *out++ = '>';
        out = mempcpy(out, self->names[i], (size_t)word_length(self->names[i]));
        *out++ = '\n';
        for (size_t j = 0; j < self->cols; j++) {
            const char letter = self->letters[i * self->cols + j];
            const bool insert = is_insert(self->kinds[j]);
            *out++ = (char)(letter == '-' ? "-."[insert] : "@`"[insert] + letter % 32);
        }
        *out++ = '\n';
    }
    *out = '\0';
}

nce_status nce_stockholm_as_a2m(nce_context *context, const char *path, const char *text,
                                char **a2m)
{
    size_t lines = 1;
    for (const char *line = text; *line; line = nce_next_line(line))
        lines++;
    NCE_AUTO_FREE const char **names = calloc(lines, sizeof *names);
    stockholm self = {{context, path, .first = text}, names};
    NCE_TRY(names ? read_blocks(&self) : nce_out_of_memory(context, path));
    self.cols = self.done;
    NCE_AUTO_FREE char *letters = self.letters = calloc(self.rows * self.cols + 1, 1);
    NCE_AUTO_FREE uint8_t *kinds = self.kinds = calloc(self.cols + 1, 1);
    if (!letters || !kinds || !(*a2m = malloc(strlen(text) + self.rows + 1)))
        return nce_out_of_memory(context, path);
    NCE_TRY(read_blocks(&self));
    write_a2m(&self, *a2m);
    return NCE_OK;
}

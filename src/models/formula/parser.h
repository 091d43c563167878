/* What the grammar in parse.c shares with the sums, subscripts and named parts in indices.c. */
#ifndef NCE_FORMULA_PARSER_H
#define NCE_FORMULA_PARSER_H

#include "models/formula/parse.h"

#include <string.h>

enum { NCE_MOST_INDICES = 32, NCE_MOST_PARTS = 64 };

/* Some bytes of the text. */
typedef struct nce_word {
    const char *at;
    size_t length;
} nce_word;

/* That of a sum, or of a named part, whose value may come from those of sums. */
typedef struct nce_index {
    nce_word name;
    double value;
    uint32_t sources; /* a bit for each index of a sum that it follows */
    bool is_plain;    /* it is that one index itself */
    /* While a sum's term is tried: the size of the axes that it stands in alone, and the largest of
     * any. */
    bool is_open;
    size_t size, widest;
} nce_index;

/* One with indices is read again wherever it is used. */
typedef struct nce_part {
    nce_word name, indices[NCE_MOST_AXES];
    size_t rank, node;
    const char *text;
} nce_part;

typedef struct nce_parser {
    nce_context *context;
    const nce_scope *scope;
    const char *what, *text, *at;
    size_t depth, steps;

    nce_index indices[NCE_MOST_INDICES];
    size_t bound, hidden; /* their number; and those of them that the present part cannot see */
    nce_part parts[NCE_MOST_PARTS];
    size_t part_count;
    uint32_t sources;    /* as an index has them, of what has been read */
    bool is_trying;      /* a term is read once, for its indices' ranges */
    const char *outside; /* a subscript that left its range, or NULL */
} nce_parser;

/* Adds to the context's message the text around `place`, with a mark under it. */
nce_status nce_point_at(const nce_parser *self, const char *place);

#define NCE_FAIL_AT(self, place, ...)                                                              \
    (nce_context_set_message((self)->context, __VA_ARGS__), nce_point_at(self, place),             \
     NCE_ERROR_USAGE)

/* Skips blanks, and then the token if it is there. */
static inline bool nce_take(nce_parser *self, const char *token)
{
    while (*self->at == ' ' || *self->at == '\n' || *self->at == '\t' || *self->at == '\r')
        self->at++;
    const bool found = strncmp(self->at, token, strlen(token)) == 0;
    self->at += found ? strlen(token) : 0;
    return found;
}

static inline bool nce_is_word(nce_word word, const char *name)
{
    return strncmp(word.at, name, word.length) == 0 && !name[word.length];
}

nce_status nce_parse_value(nce_parser *self, size_t *node);
nce_status nce_parse_product(nce_parser *self, size_t *node);

/* indices.c. The first reads the named parts that begin a formula. The second follows "sum(". The
 * third follows a name, and leaves `node` alone unless that is an index, a part, or has subscripts.
 */
nce_status nce_parse_parts(nce_parser *self);
nce_status nce_parse_loop(nce_parser *self, size_t *node);
nce_status nce_parse_indexed(nce_parser *self, nce_word name, size_t *node);

#endif

#include "models/formula/terms.h"

#include <string.h>

enum { MOST_TERMS = 1000 };
static const char WHAT[] = "the linear predictor";

/* The text within "function(...)", or NULL. */
static const char *argument_of(nce_context *context, const char *text, const char *function)
{
    const size_t length = strlen(function);
    if (strncmp(text, function, length) != 0 || text[length] != '(')
        return NULL;
    const char *inner = text + length + 1, *end = inner + nce_length_up_to(inner, ")");
    return *end && !end[1] ? nce_format(context, "%.*s", (int)(end - inner), inner) : NULL;
}

static nce_status parse_variable(nce_context *context, const nce_scope *scope, const char *text,
                                 nce_variable *self)
{
    const char *factor = argument_of(context, text, "factor"),
               *plain = argument_of(context, text, "I");
    factor = factor ? factor : argument_of(context, text, "C");
    if (*text == '(')
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "%s: write out the terms of '%.60s', or put I before it for its value",
                        WHAT, text);
    *self = (nce_variable){text, .is_factor = factor != NULL};
    NCE_TRY(nce_parse_formula(context, scope, WHAT,
                              factor  ? factor
                              : plain ? plain
                                      : text,
                              &self->node));
    const nce_node *node = &scope->expression->nodes[self->node];
    if (!node->on_columns || (factor && node->kind != NCE_COLUMN))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s: '%.60s' needs a column", WHAT, text);
    self->text = node->kind == NCE_COLUMN ? scope->columns[node->a] : text;
    return NCE_OK;
}

static bool has_variable(const nce_term *term, const nce_variable *wanted)
{
    bool found = false;
    for (size_t v = 0; v < term->count; v++)
        found |= term->variables[v].node == wanted->node &&
                 term->variables[v].is_factor == wanted->is_factor;
    return found;
}

bool nce_is_same_term(const nce_term *term, const nce_term *other, size_t except)
{
    bool same = term->count + (except < other->count) == other->count;
    for (size_t v = 0; v < other->count; v++)
        same &= v == except || has_variable(term, &other->variables[v]);
    return same;
}

/* Terms are kept once each, and in the order of their numbers of variables. */
static nce_status add_term(nce_context *context, nce_terms *self, const nce_term *term)
{
    size_t place = 0;
    for (; place < self->count && self->terms[place].count <= term->count; place++)
        if (nce_is_same_term(&self->terms[place], term, SIZE_MAX))
            return NCE_OK;
    if (self->count == MOST_TERMS)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s has over %d terms", WHAT, MOST_TERMS);
    memmove(self->terms + place + 1, self->terms + place, (self->count++ - place) * sizeof *term);
    self->terms[place] = *term;
    return NCE_OK;
}

/* Multiplies a term by those in "a:b". */
static nce_status multiply(nce_context *context, const nce_scope *scope, const char *text,
                           nce_term *term)
{
    const char **parts;
    size_t count;
    NCE_TRY(nce_split_outside(context, text, ':', &parts, &count));
    for (size_t p = 0; p < count; p++) {
        nce_variable variable;
        NCE_TRY(parse_variable(context, scope, parts[p], &variable));
        if (has_variable(term, &variable))
            continue;
        if (term->count == NCE_MOST_IN_TERM)
            return NCE_FAIL(context, NCE_ERROR_USAGE, "%s: a term has at most %d variables", WHAT,
                            NCE_MOST_IN_TERM);
        term->variables[term->count++] = variable;
    }
    return NCE_OK;
}

/* a*b is a + b + a:b. */
static nce_status add_crossing(nce_context *context, nce_terms *self, const char *text)
{
    const char **parts;
    size_t count;
    NCE_TRY(nce_split_outside(context, text, '*', &parts, &count));
    for (size_t chosen = 1; chosen < (size_t)1 << nce_min(count, NCE_MOST_IN_TERM + 1); chosen++) {
        nce_term term = {0};
        for (size_t p = 0; chosen >> p; p++)
            if (chosen >> p & 1)
                NCE_TRY(multiply(context, &self->scope, parts[p], &term));
        NCE_TRY(add_term(context, self, &term));
    }
    return NCE_OK;
}

static nce_status add_part(nce_context *context, nce_terms *self, const char *text, bool removed)
{
    const char *offset = argument_of(context, text, "offset");
    size_t node;
    if (strcmp(text, "1") == 0 || (strcmp(text, "0") == 0 && !removed)) {
        self->has_intercept = *text == '1' && !removed;
        return NCE_OK;
    }
    if (removed)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "%s: only 1 can be taken away; for a difference, write I(a-b)", WHAT);
    if (!offset)
        return add_crossing(context, self, text);
    NCE_TRY(nce_parse_formula(context, &self->scope, WHAT, offset, &node));
    self->offset = nce_expression_binary(self->scope.expression, NCE_ADD, self->offset, node);
    return NCE_OK;
}

nce_status nce_parse_terms(nce_context *context, nce_scope scope, const char *text, nce_terms *self)
{
    const char **sides, **added, **parts;
    size_t count, removals;
    NCE_TRY(nce_split_outside(context, text, '~', &sides, &count));
    if (count != 2 || !*sides[0] || sides[0][nce_name_length(sides[0])])
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "a linear predictor is a new name and its terms, as in 'eta ~ age + sex', not '%.60s'",
            text);
    *self = (nce_terms){sides[0], scope, true};
    NCE_NEW(context, self->terms, MOST_TERMS);
    NCE_TRY(nce_split_outside(context, sides[1], '+', &added, &count));
    for (size_t a = 0; a < count; a++) {
        NCE_TRY(nce_split_outside(context, added[a], '-', &parts, &removals));
        for (size_t r = removals > 1 && !**parts; r < removals; r++)
            NCE_TRY(add_part(context, self, parts[r], r > 0));
    }
    return NCE_OK;
}

#include "models/formula/terms.h"

#include <math.h>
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

/* Leaves a curve's first argument in `text`. */
static nce_status parse_curve(nce_context *context, const char **text, nce_variable *self)
{
    const char *spline = argument_of(context, *text, "ns"),
               *inner = spline ? spline : argument_of(context, *text, "poly"), **parts, *end = "";
    size_t count;
    if (!inner)
        return NCE_OK;
    NCE_TRY(nce_split_outside(context, inner, ',', &parts, &count));
    const char *equals = strchr(parts[count - 1], '='), *name = spline ? "df" : "degree",
               *last = equals && strncmp(parts[count - 1], name, strlen(name)) == 0
                           ? equals + 1
                           : parts[count - 1];
    const double functions = nce_read_number(last + strspn(last, " "), &end);
    if (count != 2 || *end || !(functions >= 1 && functions <= NCE_MOST_FUNCTIONS) ||
        functions != floor(functions))
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "%s: '%.60s' needs a column and a whole number from 1 to %d, as in %s(age, 3)", WHAT,
            *text, NCE_MOST_FUNCTIONS, spline ? "ns" : "poly");
    self->curve = spline ? NCE_SPLINE : NCE_POLYNOMIAL;
    self->functions = (size_t)functions;
    NCE_FORMAT(context, &self->text, "%s(%s,%zu)", spline ? "ns" : "poly", *parts, self->functions);
    *text = *parts;
    return NCE_OK;
}

static nce_status parse_variable(nce_context *context, const nce_scope *scope, const char *text,
                                 nce_variable *self)
{
    const char *factor = argument_of(context, text, "factor"),
               *plain = argument_of(context, text, "I");
    factor = factor ? factor : argument_of(context, text, "C");
    if (*text == '(' && strchr(text, '|'))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "%s: there are no random effects such as '%.60s'. For rows that are alike "
                        "within groups, give --groups",
                        WHAT, text);
    if (*text == '(')
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "%s: write out the terms of '%.60s', or put I before it for its value",
                        WHAT, text);
    *self = (nce_variable){text, .is_factor = factor != NULL};
    NCE_TRY(parse_curve(context, &text, self));
    NCE_TRY(nce_parse_formula(context, scope, WHAT,
                              factor  ? factor
                              : plain ? plain
                                      : text,
                              &self->node));
    const nce_node *node = &scope->expression->nodes[self->node];
    if (!node->on_columns || (factor && node->kind != NCE_COLUMN))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s: '%.60s' needs a column", WHAT, text);
    self->text = node->kind == NCE_COLUMN && !self->curve ? scope->columns[node->a] : self->text;
    return NCE_OK;
}

static bool has_variable(const nce_term *term, const nce_variable *wanted)
{
    bool found = false;
    for (size_t v = 0; v < term->count; v++)
        found |= term->variables[v].node == wanted->node &&
                 term->variables[v].is_factor == wanted->is_factor &&
                 term->variables[v].curve == wanted->curve &&
                 term->variables[v].functions == wanted->functions;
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

static size_t allow_no_exposure(nce_terms *self, size_t at)
{
    nce_expression *all = self->scope.expression;
    const nce_node node = all->nodes[at];
    if (node.kind != NCE_OPERATION)
        return at;
    if (node.operation == NCE_ADD || node.operation == NCE_SUBTRACT)
        return nce_expression_binary(all, node.operation, allow_no_exposure(self, node.a),
                                     node.operation == NCE_ADD ? allow_no_exposure(self, node.b)
                                                               : node.b);
    if (node.operation != NCE_LOG)
        return at;
    self->has_exposure = true;
    return nce_expression_unary(
        all, NCE_LOG,
        nce_expression_binary(all, NCE_ADD, node.a, nce_expression_constant(all, NCE_NO_EXPOSURE)));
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
    self->offset = nce_expression_binary(self->scope.expression, NCE_ADD, self->offset,
                                         allow_no_exposure(self, node));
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

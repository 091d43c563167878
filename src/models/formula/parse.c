/* Recursive descent:
 *     sum     = product {(+ | -) product}        product = signed {(* | /) signed}
 *     signed  = (+ | -) signed | atom [^ signed]  atom = number | name | name(sum, ...) | (sum) */
#include "models/formula/parse.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MOST_BYTES = 100000, MOST_DEPTH = 200, SHOWN = 36 };

typedef struct parser {
    nce_context *context;
    const nce_scope *scope;
    const char *what, *text, *at;
    size_t depth;
} parser;

static const struct {
    const char *name;
    nce_operation operation;
} functions[] = {
    {"exp", NCE_EXP},   {"log", NCE_LOG},           {"log1p", NCE_LOG1P},   {"sqrt", NCE_SQRT},
    {"abs", NCE_ABS},   {"sin", NCE_SIN},           {"cos", NCE_COS},       {"tanh", NCE_TANH},
    {"cosh", NCE_COSH}, {"softplus", NCE_SOFTPLUS}, {"lgamma", NCE_LGAMMA}, {"min", NCE_MIN},
    {"max", NCE_MAX},
};

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Adds to the context's message the text around `place`, with a mark under it. */
static nce_status point_at(const parser *self, const char *place)
{
    const char *from = place, *to = place;
    int indent = 0;
    while (from > self->text && from[-1] != '\n' && indent < SHOWN)
        indent += !continues_character(*--from);
    while (*to && *to != '\n' && (to < place + SHOWN || continues_character(*to)))
        to++;
    return NCE_FAIL(self->context, NCE_ERROR_USAGE, "%s: %s\n  %.*s\n  %*s^", self->what,
                    nce_context_message(self->context), (int)(to - from), from, indent, "");
}

#define FAIL_AT(self, place, ...)                                                                  \
    (nce_context_set_message((self)->context, __VA_ARGS__), point_at(self, place), NCE_ERROR_USAGE)

/* Skips blanks, and then the token if it is there. */
static bool take(parser *self, const char *token)
{
    self->at += strspn(self->at, " \t\r\n");
    const bool found = strncmp(self->at, token, strlen(token)) == 0;
    self->at += found ? strlen(token) : 0;
    return found;
}

static nce_status parse_sum(parser *self, size_t *node);

static nce_status parse_call(parser *self, const char *name, const char *place, size_t *node)
{
    const char *nearest = NULL;
    size_t f = 0, next;
    for (; f < NCE_LENGTH(functions) && strcmp(functions[f].name, name) != 0; f++)
        nce_keep_nearest(name, functions[f].name, &nearest);
    if (f == NCE_LENGTH(functions))
        return FAIL_AT(self, place, "there is no function '%.60s'; the nearest is '%s'", name,
                       nearest);
    const nce_operation operation = functions[f].operation;
    const bool several = operation == NCE_MIN || operation == NCE_MAX;
    NCE_TRY(parse_sum(self, node));
    if (!several)
        *node = nce_graph_unary(self->scope->graph, operation, *node);
    size_t count = 1;
    for (; several && take(self, ","); count++) {
        NCE_TRY(parse_sum(self, &next));
        *node = nce_graph_binary(self->scope->graph, operation, *node, next);
    }
    if ((several && count == 1) || !take(self, ")"))
        return FAIL_AT(self, self->at, "%s takes %s, and then ')'", name,
                       several ? "two values or more" : "one value");
    return NCE_OK;
}

/* Returns the number of matches, and sets `index` to one. */
static size_t find(const char *name, const char *const *names, size_t count,
                   int (*compare)(const char *, const char *), size_t *index)
{
    size_t matches = 0;
    for (size_t j = 0; j < count; j++)
        if (compare(names[j], name) == 0) {
            *index = j;
            matches++;
        }
    return matches;
}

static nce_status refuse_name(const parser *self, const char *name, const char *place)
{
    const nce_scope *scope = self->scope;
    const char *nearest = NULL;
    for (size_t j = 0; j < scope->cols; j++)
        nce_keep_nearest(name, scope->columns[j], &nearest);
    for (size_t j = 0; scope->parameters && j < scope->parameters->count; j++)
        nce_keep_nearest(name, scope->parameters->names[j], &nearest);
    if (!nearest)
        return FAIL_AT(self, place, "expected a number, not '%.60s'", name);
    const char *quote = nearest[nce_name_length(nearest)] ? "`" : "'";
    const char *kinds = !scope->parameters ? "a column"
                        : scope->cols      ? "a column or a parameter"
                                           : "a parameter";
    return FAIL_AT(self, place, "'%.60s' is not %s; the nearest name is %s%.60s%s", name, kinds,
                   quote, nearest, quote);
}

static nce_status resolve(const parser *self, const char *name, const char *place, size_t *node)
{
    const nce_scope *scope = self->scope;
    size_t parameter = 0, column = 0;
    const size_t parameters = scope->parameters ? find(name, scope->parameters->names,
                                                       scope->parameters->count, strcmp, &parameter)
                                                : 0;
    size_t columns = find(name, scope->columns, scope->cols, strcmp, &column);
    if (parameters + columns == 0 && strcmp(name, "pi") == 0) {
        *node = nce_graph_constant(scope->graph, M_PI);
        return NCE_OK;
    }
    if (parameters + columns == 0)
        columns = find(name, scope->columns, scope->cols, nce_compare_words, &column);
    if (parameters + columns == 0)
        return refuse_name(self, name, place);
    if (parameters + columns > 1)
        return FAIL_AT(self, place, "'%.60s' names %s", name,
                       parameters ? "both a column and a parameter" : "several columns");
    *node = parameters ? nce_graph_variable(scope->graph, NCE_PARAMETER, parameter)
                       : nce_graph_variable(scope->graph, NCE_COLUMN, column);
    return NCE_OK;
}

static nce_status parse_name(parser *self, size_t *node)
{
    const char *place = self->at, *name;
    const bool quoted = take(self, "`");
    const size_t length = quoted ? strcspn(self->at, "`") : nce_name_length(self->at);
    NCE_FORMAT(self->context, &name, "%.*s", (int)length, self->at);
    self->at += length;
    if (quoted && !take(self, "`"))
        return FAIL_AT(self, place, "this backquote is never closed");
    return !quoted && take(self, "(") ? parse_call(self, name, place, node)
                                      : resolve(self, name, place, node);
}

static nce_status parse_atom(parser *self, size_t *node)
{
    if (take(self, "(")) {
        NCE_TRY(parse_sum(self, node));
        return take(self, ")") ? NCE_OK : FAIL_AT(self, self->at, "expected an operator or ')'");
    }
    if (*self->at == '`' || nce_name_length(self->at))
        return parse_name(self, node);
    const char *place = self->at;
    const double value = nce_read_number(place, &self->at);
    if (self->at == place || !isfinite(value))
        return FAIL_AT(self, place, "expected a number, a name or '('");
    *node = nce_graph_constant(self->scope->graph, value);
    return NCE_OK;
}

static nce_status parse_signed(parser *self, size_t *node)
{
    if (++self->depth > MOST_DEPTH)
        return FAIL_AT(self, self->at, "it is nested over %d deep", MOST_DEPTH);
    const bool negative = take(self, "-");
    size_t operand;
    if (negative || take(self, "+")) {
        NCE_TRY(parse_signed(self, &operand));
        *node = nce_graph_binary(self->scope->graph, negative ? NCE_SUBTRACT : NCE_ADD, NCE_ZERO,
                                 operand);
    } else {
        NCE_TRY(parse_atom(self, node));
        if (take(self, "^") || take(self, "**")) {
            NCE_TRY(parse_signed(self, &operand));
            *node = nce_graph_binary(self->scope->graph, NCE_POWER, *node, operand);
        }
    }
    self->depth--;
    return NCE_OK;
}

static nce_status parse_product(parser *self, size_t *node)
{
    NCE_TRY(parse_signed(self, node));
    for (bool times; (times = take(self, "*")) || take(self, "/");) {
        size_t next;
        NCE_TRY(parse_signed(self, &next));
        *node =
            nce_graph_binary(self->scope->graph, times ? NCE_MULTIPLY : NCE_DIVIDE, *node, next);
    }
    return NCE_OK;
}

static nce_status parse_sum(parser *self, size_t *node)
{
    NCE_TRY(parse_product(self, node));
    for (bool plus; (plus = take(self, "+")) || take(self, "-");) {
        size_t next;
        NCE_TRY(parse_product(self, &next));
        *node = nce_graph_binary(self->scope->graph, plus ? NCE_ADD : NCE_SUBTRACT, *node, next);
    }
    return NCE_OK;
}

static nce_status check_length(const parser *self)
{
    if (strlen(self->text) > MOST_BYTES || self->scope->graph->full)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "%s is too long: the limits are %d bytes and %d operations", self->what,
                        MOST_BYTES, NCE_MOST_NODES);
    return NCE_OK;
}

nce_status nce_parse_formula(nce_context *context, const nce_scope *scope, const char *what,
                             const char *text, size_t *root)
{
    parser self = {context, scope, what, text, text};
    NCE_TRY(check_length(&self));
    NCE_TRY(parse_sum(&self, root));
    if (*self.at)
        return FAIL_AT(&self, self.at,
                       *self.at == ')' ? "this closes nothing"
                                       : "expected an operator, such as * or +");
    return check_length(&self);
}

static nce_status parse_chain(parser *self, nce_comparison *comparisons, size_t *count)
{
    const size_t before = *count;
    size_t left, right;
    NCE_TRY(parse_sum(self, &left));
    for (bool rising; (rising = take(self, "<")) || take(self, ">"); left = right) {
        const nce_operation operation = take(self, "=") ? NCE_AT_MOST : NCE_LESS;
        NCE_TRY(parse_sum(self, &right));
        comparisons[(*count)++] =
            (nce_comparison){rising ? left : right, rising ? right : left, operation};
    }
    return *count > before ? NCE_OK : FAIL_AT(self, self->at, "expected <, <=, > or >=");
}

nce_status nce_parse_conditions(nce_context *context, const nce_scope *scope, const char *what,
                                const char *text, nce_comparison **comparisons, size_t *count)
{
    parser self = {context, scope, what, text, text};
    NCE_TRY(check_length(&self));
    NCE_NEW(context, *comparisons, strlen(text));
    *count = 0;
    do
        NCE_TRY(parse_chain(&self, *comparisons, count));
    while (take(&self, ","));
    if (*self.at)
        return FAIL_AT(&self, self.at, "expected an operator, or a comma between conditions");
    return check_length(&self);
}

/* Recursive descent:
 *     value   = sum {(< | <= | > | >= | == | !=) sum}
 *     sum     = product {(+ | -) product}
 *     product = signed {(* | /) signed}
 *     signed  = (+ | -) signed | atom [^ signed]
 *     atom    = number | name | name(value, ...) | (value) */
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

/* With the number of values that each takes, where 0 stands for two or more. */
static const struct {
    const char *name;
    nce_operation operation;
    size_t values;
} functions[] = {
    {"exp", NCE_EXP, 1},       {"expm1", NCE_EXPM1, 1}, {"log", NCE_LOG, 1},
    {"log1p", NCE_LOG1P, 1},   {"sqrt", NCE_SQRT, 1},   {"abs", NCE_ABS, 1},
    {"sin", NCE_SIN, 1},       {"cos", NCE_COS, 1},     {"tan", NCE_TAN, 1},
    {"atan", NCE_ATAN, 1},     {"atan2", NCE_ATAN2, 2}, {"sinh", NCE_SINH, 1},
    {"cosh", NCE_COSH, 1},     {"tanh", NCE_TANH, 1},   {"softplus", NCE_SOFTPLUS, 1},
    {"lgamma", NCE_LGAMMA, 1}, {"erf", NCE_ERF, 1},     {"pnorm", NCE_PNORM, 1},
    {"min", NCE_MIN, 0},       {"max", NCE_MAX, 0},     {"if", NCE_GUARD, 3},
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

static nce_status parse_value(parser *self, size_t *node);

static size_t negation(nce_expression *expression, size_t truth)
{
    return nce_expression_binary(expression, NCE_EQUAL, truth, NCE_ZERO);
}

/* The branch that is not taken need not be a number. */
static size_t branch(nce_expression *expression, size_t condition, size_t yes, size_t no)
{
    const size_t fails = negation(expression, condition);
    return nce_expression_binary(
        expression, NCE_ADD,
        nce_expression_binary(expression, NCE_GUARD, negation(expression, fails), yes),
        nce_expression_binary(expression, NCE_GUARD, fails, no));
}

static nce_status parse_call(parser *self, const char *name, const char *place, size_t *node)
{
    const char *nearest = NULL;
    size_t f = 0, next = 0;
    for (; f < NCE_LENGTH(functions) && strcmp(functions[f].name, name) != 0; f++)
        nce_keep_nearest(name, functions[f].name, &nearest);
    if (f == NCE_LENGTH(functions))
        return FAIL_AT(self, place, "there is no function '%.60s'; the nearest is '%s'", name,
                       nearest);
    const nce_operation operation = functions[f].operation;
    const size_t wanted = functions[f].values;
    nce_expression *expression = self->scope->expression;
    size_t count = 1, yes = 0;
    NCE_TRY(parse_value(self, node));
    if (wanted == 1)
        *node = nce_expression_unary(expression, operation, *node);
    for (; count != wanted && take(self, ","); count++) {
        NCE_TRY(parse_value(self, wanted == 3 && count == 1 ? &yes : &next));
        if (wanted != 3)
            *node = nce_expression_binary(expression, operation, *node, next);
        else if (count == 2)
            *node = branch(expression, *node, yes, next);
    }
    static const char *const counts[] = {"two values or more", "one value", "two values",
                                         "three values"};
    if (count < (wanted ? wanted : 2) || !take(self, ")"))
        return FAIL_AT(self, self->at, "%s takes %s, and then ')'", name,
                       counts[wanted % NCE_LENGTH(counts)]);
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
    const char *quote = strchr("[", nearest[nce_name_length(nearest)]) ? "'" : "`";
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
        *node = nce_expression_constant(scope->expression, M_PI);
        return NCE_OK;
    }
    if (parameters + columns == 0)
        columns = find(name, scope->columns, scope->cols, nce_compare_words, &column);
    if (parameters + columns == 0)
        return refuse_name(self, name, place);
    if (parameters + columns > 1)
        return FAIL_AT(self, place, "'%.60s' names %s", name,
                       parameters ? "both a column and a parameter" : "several columns");
    *node = parameters ? nce_expression_variable(scope->expression, NCE_PARAMETER, parameter)
                       : nce_expression_variable(scope->expression, NCE_COLUMN, column);
    if (parameters && parameter < scope->predictors)
        *node = nce_expression_binary(
            scope->expression, NCE_ADD, *node,
            nce_expression_variable(scope->expression, NCE_COLUMN, scope->cols + parameter));
    return NCE_OK;
}

static nce_status parse_name(parser *self, size_t *node)
{
    const char *place = self->at, *name;
    const bool quoted = take(self, "`");
    size_t length = quoted ? strcspn(self->at, "`") : nce_name_length(self->at);
    if (!quoted && self->at[length] == '[') {
        length += 1 + nce_length_up_to(self->at + length + 1, "]");
        length += self->at[length] == ']';
    }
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
        NCE_TRY(parse_value(self, node));
        return take(self, ")") ? NCE_OK : FAIL_AT(self, self->at, "expected an operator or ')'");
    }
    if (*self->at == '`' || nce_name_length(self->at))
        return parse_name(self, node);
    const char *place = self->at;
    const double value = nce_read_number(place, &self->at);
    if (self->at == place || !isfinite(value))
        return FAIL_AT(self, place, "expected a number, a name or '('");
    *node = nce_expression_constant(self->scope->expression, value);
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
        *node = nce_expression_binary(self->scope->expression, negative ? NCE_SUBTRACT : NCE_ADD,
                                      NCE_ZERO, operand);
    } else {
        NCE_TRY(parse_atom(self, node));
        if (take(self, "^") || take(self, "**")) {
            NCE_TRY(parse_signed(self, &operand));
            *node = nce_expression_binary(self->scope->expression, NCE_POWER, *node, operand);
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
        *node = nce_expression_binary(self->scope->expression, times ? NCE_MULTIPLY : NCE_DIVIDE,
                                      *node, next);
    }
    return NCE_OK;
}

static nce_status parse_sum(parser *self, size_t *node)
{
    NCE_TRY(parse_product(self, node));
    for (bool plus; (plus = take(self, "+")) || take(self, "-");) {
        size_t next;
        NCE_TRY(parse_product(self, &next));
        *node = nce_expression_binary(self->scope->expression, plus ? NCE_ADD : NCE_SUBTRACT, *node,
                                      next);
    }
    return NCE_OK;
}

/* If a comparison follows, this sets `found` to it and `left` to its right side. */
static nce_status parse_comparison(parser *self, size_t *left, nce_comparison *found, bool *any)
{
    const bool equal = take(self, "=="), unequal = !equal && take(self, "!=");
    const bool rising = equal || unequal || take(self, "<");
    if (!(*any = rising || take(self, ">")))
        return NCE_OK;
    const nce_operation operation = equal || unequal  ? NCE_EQUAL
                                    : take(self, "=") ? NCE_AT_MOST
                                                      : NCE_LESS;
    size_t right;
    NCE_TRY(parse_sum(self, &right));
    *found = (nce_comparison){rising ? *left : right, rising ? right : *left, operation};
    if (unequal)
        *found = (nce_comparison){
            nce_expression_binary(self->scope->expression, NCE_EQUAL, *left, right), NCE_ZERO,
            NCE_EQUAL};
    *left = right;
    return NCE_OK;
}

size_t nce_conjunction(nce_expression *expression, const nce_comparison *conditions, size_t count)
{
    size_t all = NCE_ONE;
    for (const nce_comparison *c = conditions; c < conditions + count; c++)
        all = nce_expression_binary(
            expression, NCE_MULTIPLY, all,
            nce_expression_binary(expression, c->operation, c->left, c->right));
    return all;
}

static nce_status parse_value(parser *self, size_t *node)
{
    NCE_TRY(parse_sum(self, node));
    nce_comparison found;
    bool any;
    for (size_t left = *node, all = NCE_ONE;; *node = all) {
        NCE_TRY(parse_comparison(self, &left, &found, &any));
        if (!any)
            return NCE_OK;
        all = nce_expression_binary(self->scope->expression, NCE_MULTIPLY, all,
                                    nce_conjunction(self->scope->expression, &found, 1));
    }
}

static nce_status parse_chain(parser *self, nce_comparison *comparisons, size_t *count)
{
    const size_t before = *count;
    size_t left;
    NCE_TRY(parse_sum(self, &left));
    for (bool any = true; any; *count += any)
        NCE_TRY(parse_comparison(self, &left, comparisons + *count, &any));
    return *count > before ? NCE_OK : FAIL_AT(self, self->at, "expected <, <=, > or >=");
}

static nce_status check_length(const parser *self)
{
    if (strlen(self->text) > MOST_BYTES || self->scope->expression->full)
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
    NCE_TRY(parse_value(&self, root));
    if (*self.at)
        return FAIL_AT(&self, self.at,
                       *self.at == ')' ? "this closes nothing"
                                       : "expected an operator, such as * or +");
    return check_length(&self);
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

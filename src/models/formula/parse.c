/* Recursive descent:
 *     formula = {name [[index, ...]] = value ;} value
 *     value   = sum {(< | <= | > | >= | == | !=) sum}
 *     sum     = product {(+ | -) product}
 *     product = signed {(* | /) signed}
 *     signed  = (+ | -) signed | atom [^ signed]
 *     atom    = number | name | name[value, ...] | name(value, ...) | (value) */
#include "models/formula/parser.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MOST_BYTES = 100000, MOST_DEPTH = 200, MOST_STEPS = 40000000, SHOWN = 36 };

/* With the number of values that each takes, where 0 stands for two or more. Some are made of
 * others. */
static const struct {
    const char *name;
    nce_operation operation;
    size_t values;
    size_t (*make)(nce_expression *expression, size_t a, size_t b);
} functions[] = {
    {"exp", NCE_EXP, 1},
    {"expm1", NCE_EXPM1, 1},
    {"log", NCE_LOG, 1},
    {"log1p", NCE_LOG1P, 1},
    {"sqrt", NCE_SQRT, 1},
    {"abs", NCE_ABS, 1},
    {"sin", NCE_SIN, 1},
    {"cos", NCE_COS, 1},
    {"tan", NCE_TAN, 1},
    {"atan", NCE_ATAN, 1},
    {"atan2", NCE_ATAN2, 2},
    {"sinh", NCE_SINH, 1},
    {"cosh", NCE_COSH, 1},
    {"tanh", NCE_TANH, 1},
    {"softplus", NCE_SOFTPLUS, 1},
    {"lgamma", NCE_LGAMMA, 1},
    {"erf", NCE_ERF, 1},
    {"pnorm", NCE_PNORM, 1},
    {"min", NCE_MIN, 0},
    {"max", NCE_MAX, 0},
    {"if", NCE_GUARD, 3},
    {"floor", NCE_FLOOR, 1},
    {"lbeta", .values = 2, nce_expression_log_beta},
    {"besseli", .values = 2, nce_expression_bessel},
};

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

nce_status nce_point_at(const nce_parser *self, const char *place)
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

/* A value with the two units' columns exchanged. */
static nce_status parse_other(nce_parser *self, nce_word word, size_t *node)
{
    const nce_scope *scope = self->scope;
    const size_t cols = scope->cols + scope->predictors;
    size_t *columns;
    bool *is_used;
    if (!scope->is_pair)
        return NCE_FAIL_AT(self, word.at, "only the term of --pair has a neighbour");
    NCE_TRY(nce_parse_value(self, node));
    if (!nce_take(self, ")"))
        return NCE_FAIL_AT(self, self->at, "other takes one value, and then ')'");
    NCE_NEW(self->context, columns, 2 * cols);
    NCE_NEW(self->context, is_used, 2 * cols);
    nce_expression_mark_columns(scope->expression, 2 * cols, is_used);
    for (size_t j = 0; j < 2 * cols; j++)
        if (is_used[j])
            columns[j] =
                nce_expression_variable(scope->expression, NCE_COLUMN, (j + cols) % (2 * cols));
    return nce_expression_copy(self->context, scope->expression, *node, NULL, columns,
                               scope->expression, node);
}

static nce_status parse_call(nce_parser *self, nce_word word, size_t *node)
{
    const char *nearest = "sum";
    size_t f = 0, next = 0;
    if (nce_is_word(word, "sum"))
        return nce_parse_loop(self, node);
    if (nce_is_word(word, "other"))
        return parse_other(self, word, node);
    while (f < NCE_LENGTH(functions) && !nce_is_word(word, functions[f].name))
        f++;
    const char *name = f < NCE_LENGTH(functions) ? functions[f].name : NULL;
    if (!name) {
        NCE_FORMAT(self->context, &name, "%.*s", (int)word.length, word.at);
        for (f = 0; f < NCE_LENGTH(functions); f++)
            nce_keep_nearest(name, functions[f].name, &nearest);
        return NCE_FAIL_AT(self, word.at, "there is no function '%.60s'; the nearest is '%s'", name,
                           nearest);
    }
    const nce_operation operation = functions[f].operation;
    const size_t wanted = functions[f].values;
    nce_expression *expression = self->scope->expression;
    size_t count = 1, yes = 0;
    NCE_TRY(nce_parse_value(self, node));
    if (wanted == 1)
        *node = nce_expression_unary(expression, operation, *node);
    for (; count != wanted && nce_take(self, ","); count++) {
        const char *outside = self->outside;
        NCE_TRY(nce_parse_value(self, wanted == 3 && count == 1 ? &yes : &next));
        if (wanted == 3 && expression->nodes[*node].kind == NCE_CONSTANT &&
            (*node == NCE_ZERO) == (count == 1))
            self->outside = outside; /* this branch is not taken */
        if (wanted != 3)
            *node = functions[f].make ? functions[f].make(expression, *node, next)
                                      : nce_expression_binary(expression, operation, *node, next);
        else if (count == 2)
            *node = branch(expression, *node, yes, next);
    }
    static const char *const counts[] = {"two values or more", "one value", "two values",
                                         "three values"};
    if (count < (wanted ? wanted : 2) || !nce_take(self, ")"))
        return NCE_FAIL_AT(self, self->at, "%s takes %s, and then ')'", name,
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

static nce_status refuse_name(const nce_parser *self, const char *name, const char *place)
{
    const nce_scope *scope = self->scope;
    const char *nearest = NULL;
    const int length = (int)nce_name_length(name);
    for (const nce_axis *axis = scope->axes.each; axis < scope->axes.each + scope->axes.count;
         axis++)
        if (!axis->is_categorical && strcmp(axis->name, name) == 0)
            return NCE_FAIL_AT(self, place,
                               "'%s' is a vector, and takes a subscript, as in sum(i, %s[i])", name,
                               name);
    if (name[length] == '[' && self->bound)
        return NCE_FAIL_AT(
            self, place,
            "'%.*s' is neither a --vector nor a parameter with a shape, such as '%.*s[x]=0'",
            length, name, length, name);
    if (place > self->text && strchr("[,", place[-1]) && scope->axes.count && length == 1)
        return NCE_FAIL_AT(
            self, place,
            "'%s' is no column or parameter; as an index, it needs a sum(%s, ...) around it", name,
            name);
    for (size_t j = 0; j < scope->cols; j++)
        nce_keep_nearest(name, scope->columns[j], &nearest);
    for (size_t j = 0; scope->parameters && j < scope->parameters->count; j++)
        nce_keep_nearest(name, scope->parameters->names[j], &nearest);
    if (!nearest)
        return NCE_FAIL_AT(self, place, "expected a number, not '%.60s'", name);
    const char *quote = strchr("[", nearest[nce_name_length(nearest)]) ? "'" : "`";
    const char *kinds = !scope->parameters ? "a column"
                        : scope->cols      ? "a column or a parameter"
                                           : "a parameter";
    return NCE_FAIL_AT(self, place, "'%.60s' is not %s; the nearest name is %s%.60s%s", name, kinds,
                       quote, nearest, quote);
}

static nce_status resolve(const nce_parser *self, const char *name, const char *place, size_t *node)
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
        return NCE_FAIL_AT(self, place, "'%.60s' names %s", name,
                           parameters ? "both a column and a parameter" : "several columns");
    for (const nce_axis *axis = scope->axes.each;
         columns && !scope->is_pair && axis < scope->axes.each + scope->axes.count; axis++)
        if (nce_has_baseline(axis) && *axis->columns == column)
            return NCE_FAIL_AT(
                self, place,
                "'%.60s' holds categories, so it can only be a subscript, as in a[%.60s]", name,
                name);
    *node = parameters ? nce_expression_variable(scope->expression, NCE_PARAMETER, parameter)
                       : nce_expression_variable(scope->expression, NCE_COLUMN, column);
    if (parameters && parameter < scope->predictors)
        *node = nce_expression_binary(
            scope->expression, NCE_ADD, *node,
            nce_expression_variable(scope->expression, NCE_COLUMN, scope->cols + parameter));
    return NCE_OK;
}

static nce_status parse_name(nce_parser *self, size_t *node)
{
    const char *place = self->at, *name;
    const bool quoted = nce_take(self, "`");
    nce_word word = {self->at, quoted ? strcspn(self->at, "`") : nce_name_length(self->at)};
    self->at += word.length;
    if (quoted && !nce_take(self, "`"))
        return NCE_FAIL_AT(self, place, "this backquote is never closed");
    *node = SIZE_MAX;
    const char *end = self->at;
    if (!quoted && nce_take(self, "("))
        return parse_call(self, word, node);
    self->at = end;
    NCE_TRY(quoted ? NCE_OK : nce_parse_indexed(self, word, node));
    if (*node != SIZE_MAX)
        return NCE_OK;
    if (!quoted && *self->at == '[') {
        self->at += 1 + nce_length_up_to(self->at + 1, "]");
        self->at += *self->at == ']';
        word.length = (size_t)(self->at - place);
    }
    nce_allocation *mark = nce_memory_mark(self->context);
    NCE_FORMAT(self->context, &name, "%.*s", (int)word.length, word.at);
    NCE_TRY(resolve(self, name, place, node));
    nce_memory_release(self->context, mark);
    return NCE_OK;
}

static nce_status parse_atom(nce_parser *self, size_t *node)
{
    if (nce_take(self, "(")) {
        NCE_TRY(nce_parse_value(self, node));
        return nce_take(self, ")") ? NCE_OK
                                   : NCE_FAIL_AT(self, self->at, "expected an operator or ')'");
    }
    if (*self->at == '`' || nce_name_length(self->at))
        return parse_name(self, node);
    const char *place = self->at;
    const double value = nce_read_number(place, &self->at);
    if (self->at == place || !isfinite(value))
        return NCE_FAIL_AT(self, place, "expected a number, a name or '('");
    *node = nce_expression_constant(self->scope->expression, value);
    return NCE_OK;
}

static nce_status parse_signed(nce_parser *self, size_t *node)
{
    if (++self->depth > MOST_DEPTH)
        return NCE_FAIL_AT(self, self->at, "it is nested over %d deep", MOST_DEPTH);
    if (++self->steps > MOST_STEPS)
        return NCE_FAIL_AT(self, self->at, "its sums have too many terms");
    const bool negative = nce_take(self, "-");
    size_t operand;
    if (negative || nce_take(self, "+")) {
        NCE_TRY(parse_signed(self, &operand));
        *node = nce_expression_binary(self->scope->expression, negative ? NCE_SUBTRACT : NCE_ADD,
                                      NCE_ZERO, operand);
    } else {
        NCE_TRY(parse_atom(self, node));
        if (nce_take(self, "^") || nce_take(self, "**")) {
            NCE_TRY(parse_signed(self, &operand));
            *node = nce_expression_binary(self->scope->expression, NCE_POWER, *node, operand);
        }
    }
    self->depth--;
    return NCE_OK;
}

nce_status nce_parse_product(nce_parser *self, size_t *node)
{
    NCE_TRY(parse_signed(self, node));
    for (bool times; (times = nce_take(self, "*")) || nce_take(self, "/");) {
        size_t next;
        NCE_TRY(parse_signed(self, &next));
        *node = nce_expression_binary(self->scope->expression, times ? NCE_MULTIPLY : NCE_DIVIDE,
                                      *node, next);
    }
    return NCE_OK;
}

static nce_status parse_sum(nce_parser *self, size_t *node)
{
    NCE_TRY(nce_parse_product(self, node));
    for (bool plus; (plus = nce_take(self, "+")) || nce_take(self, "-");) {
        size_t next;
        NCE_TRY(nce_parse_product(self, &next));
        *node = nce_expression_binary(self->scope->expression, plus ? NCE_ADD : NCE_SUBTRACT, *node,
                                      next);
    }
    return NCE_OK;
}

/* If a comparison follows, this sets `found` to it and `left` to its right side. */
static nce_status parse_comparison(nce_parser *self, size_t *left, nce_comparison *found, bool *any)
{
    const bool equal = nce_take(self, "=="), unequal = !equal && nce_take(self, "!=");
    const bool rising = equal || unequal || nce_take(self, "<");
    if (!(*any = rising || nce_take(self, ">")))
        return NCE_OK;
    const nce_operation operation = equal || unequal      ? NCE_EQUAL
                                    : nce_take(self, "=") ? NCE_AT_MOST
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

nce_status nce_parse_value(nce_parser *self, size_t *node)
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

static nce_status parse_chain(nce_parser *self, nce_comparison *comparisons, size_t *count)
{
    const size_t before = *count;
    size_t left;
    NCE_TRY(parse_sum(self, &left));
    for (bool any = true; any; *count += any)
        NCE_TRY(parse_comparison(self, &left, comparisons + *count, &any));
    return *count > before ? NCE_OK : NCE_FAIL_AT(self, self->at, "expected <, <=, > or >=");
}

static nce_status check_length(const nce_parser *self)
{
    if (strlen(self->text) > MOST_BYTES || self->scope->expression->full)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "%s is too long: the limits are %d bytes and %zu operations", self->what,
                        MOST_BYTES, self->scope->expression->capacity);
    return NCE_OK;
}

nce_status nce_parse_formula(nce_context *context, const nce_scope *scope, const char *what,
                             const char *text, size_t *root)
{
    nce_parser self = {context, scope, what, text, text};
    NCE_TRY(check_length(&self));
    NCE_TRY(scope->cols ? nce_parse_parts(&self) : NCE_OK);
    NCE_TRY(nce_parse_value(&self, root));
    if (*self.at)
        return NCE_FAIL_AT(&self, self.at,
                           *self.at == ')' ? "this closes nothing"
                                           : "expected an operator, such as * or +");
    return check_length(&self);
}

nce_status nce_parse_conditions(nce_context *context, const nce_scope *scope, const char *what,
                                const char *text, nce_comparison **comparisons, size_t *count)
{
    nce_parser self = {context, scope, what, text, text};
    NCE_TRY(check_length(&self));
    NCE_NEW(context, *comparisons, strlen(text));
    *count = 0;
    do
        NCE_TRY(parse_chain(&self, *comparisons, count));
    while (nce_take(&self, ","));
    if (*self.at)
        return NCE_FAIL_AT(&self, self.at, "expected an operator, or a comma between conditions");
    return check_length(&self);
}

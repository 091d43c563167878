/* Domains and regions as text. */
#include "models/formula/parse.h"
#include "models/space.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    nce_domain domain;
} named[] = {
    {"real", {NCE_INTERVAL, -INFINITY, INFINITY, .is_declared_real = true}},
    {"positive", {NCE_POSITIVE, 0, INFINITY}},
    {"circle", {NCE_CIRCLE, 0, 2 * M_PI}},
    {"binary", {NCE_BINARY, 0, 1}},
    {"count", {NCE_COUNT, 0, INFINITY}},
    {"sphere", {NCE_SPHERE, -1, 1}},
    {"simplex", {NCE_SIMPLEX, 0, 1}},
    {"radians", {NCE_CIRCLE, 0, 2 * M_PI, NCE_RADIANS}},
    {"degrees", {NCE_CIRCLE, 0, 2 * M_PI, NCE_DEGREES}},
    {"category", {NCE_COUNT, 0, INFINITY, .is_category = true}},
    {"ordinal", {NCE_COUNT, 0, INFINITY, .is_category = true, .is_ordered = true}},
};

const char *nce_domain_text(nce_context *context, const nce_domain *self)
{
    if (self->is_category)
        return !self->is_ordered ? "category" : self->high == 1 ? "binary" : "ordinal";
    if (self->kind == NCE_INTERVAL && !nce_is_real_line(self))
        return nce_format(context, "%.15g..%.15g", self->low, self->high);
    if (self->kind == NCE_COUNT && (self->low != 0 || isfinite(self->high)))
        return nce_format(context, "count:%.15g..%.15g", self->low, self->high);
    return named[self->unit ? NCE_SIMPLEX + (size_t)self->unit : self->kind].name;
}

static nce_status parse_end(nce_context *context, nce_expression *expression, const char *text,
                            double *value)
{
    const char *end;
    size_t node;
    *value = nce_read_number(text, &end);
    if (end > text && !end[strspn(end, " ")])
        return NCE_OK;
    NCE_TRY(nce_parse_formula(context, &(nce_scope){expression}, "the domain", text, &node));
    *value = expression->nodes[node].value;
    return NCE_OK;
}

static nce_status parse_domain(nce_context *context, nce_expression *expression, const char *text,
                               nce_domain *self)
{
    for (size_t i = 0; i < NCE_LENGTH(named); i++) {
        *self = named[i].domain;
        if (strcmp(named[i].name, text) == 0)
            return NCE_OK;
    }
    const char *dots = strstr(text, ".."), *low;
    if (!dots)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "there is no domain '%s'; the domains are real, positive, LOW..HIGH, circle, "
            "radians, degrees, binary, ordinal, category, count, count:LOW..HIGH, real:LOW..HIGH, "
            "sphere and simplex",
            text);
    const bool counts = strncmp(text, "count:", 6) == 0, real = strncmp(text, "real:", 5) == 0;
    const char *range = counts || real ? strchr(text, ':') + 1 : text;
    *self = (nce_domain){counts ? NCE_COUNT : NCE_INTERVAL, .is_declared_real = real};
    NCE_FORMAT(context, &low, "%.*s", (int)(dots - range), range);
    NCE_TRY(parse_end(context, expression, low, &self->low));
    NCE_TRY(parse_end(context, expression, dots + 2, &self->high));
    if (counts && (self->low != floor(self->low) || self->high != floor(self->high)))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "the ends of '%s' must be whole numbers", text);
    if (!(self->low < self->high))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "the domain '%s' is empty", text);
    return NCE_OK;
}

/* "NAME=DOMAIN" is for one column or a vector, and a bare domain for those that no entry names. */
static nce_status apply_entry(nce_context *context, const nce_scope *scope, const char *entry,
                              bool *set, nce_space *self)
{
    const char *const *columns = scope->columns;
    const char *equals = strrchr(entry, '='), *name = entry + (*entry == '`');
    size_t length = equals ? (size_t)(equals - name) : 0, matches = 0;
    while (length && strchr("` ", name[length - 1]))
        length--;
    nce_domain domain;
    NCE_TRY(parse_domain(context, scope->expression,
                         equals ? equals + 1 + strspn(equals + 1, " ") : entry, &domain));
    for (int loosely = 0; loosely < 2 && !matches; loosely++)
        for (size_t j = 0; j < self->cols; j++)
            if (equals ? !(loosely ? strncasecmp : strncmp)(columns[j], name, length) &&
                             !columns[j][length]
                       : !set[j]) {
                self->domains[j] = domain;
                set[j] = equals != NULL;
                matches++;
            }
    for (const nce_axis *vector = scope->axes.each;
         equals && !matches && vector < scope->axes.each + scope->axes.count; vector++)
        for (; !strncmp(vector->name, name, length) && !vector->name[length] &&
               matches < vector->size;
             matches++) {
            self->domains[vector->columns[matches]] = domain;
            set[vector->columns[matches]] = true;
        }
    if (equals && !matches)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the domain names '%.*s', which is not a column of the model", (int)length,
                        name);
    return NCE_OK;
}

static nce_status compile_region(nce_context *context, const nce_scope *scope, const char *text,
                                 nce_space *self)
{
    nce_comparison *conditions;
    size_t count;
    NCE_TRY(nce_parse_conditions(context, scope, "the region", text, &conditions, &count));
    self->root = nce_conjunction(scope->expression, conditions, count);
    NCE_NEW(context, self->inside, 1);
    NCE_TRY(nce_program_new(context, scope->expression, &(nce_stage){&self->root, 1}, 1, 1,
                            self->inside));
    nce_program_load(self->inside, NULL, 0);
    return NCE_OK;
}

nce_status nce_space_parse(nce_context *context, const char *domains, const char *inside,
                           const char *vectors, const char *const *columns, size_t cols,
                           nce_space *self)
{
    *self = (nce_space){.cols = cols};
    nce_scope scope = {.columns = columns, .cols = cols};
    const char **entries;
    bool *set;
    size_t count = 0;
    NCE_NEW(context, self->domains, cols);
    NCE_NEW(context, set, cols);
    if (inside || (domains && strstr(domains, "..")))
        NCE_TRY(nce_expression_new(context, &scope.expression));
    if (vectors)
        NCE_TRY(nce_parse_vectors(context, vectors, columns, cols, cols, &scope.axes));
    if (domains)
        NCE_TRY(nce_split(context, domains, &entries, &count));
    for (size_t j = 0; j < cols; j++)
        self->domains[j] = (nce_domain){NCE_INTERVAL, -INFINITY, INFINITY};
    for (size_t e = 0; e < count; e++)
        NCE_TRY(apply_entry(context, &scope, entries[e], set, self));
    for (size_t j = 0; j < cols; j++)
        if (nce_is_surface(&self->domains[j]) &&
            (cols < 2 || self->domains[(j + 1) % cols].kind != self->domains[j].kind))
            return NCE_FAIL(context, NCE_ERROR_USAGE,
                            "a %s takes all the model's columns, and needs two or more",
                            named[self->domains[j].kind].name);
    return inside ? compile_region(context, &scope, inside, self) : NCE_OK;
}

/* Named parameters, with their start values and bounds. */
#include "models/formula/parse.h"

#include <math.h>
#include <string.h>

enum { MOST_NAMED = 1000 };

static nce_status add_parameter(nce_context *context, nce_graph *graph, const char *entry,
                                nce_parameters *self)
{
    const size_t length = nce_name_length(entry), j = self->count;
    const char *equals = entry + length + strspn(entry + length, " ");
    if (length == 0 || *equals != '=')
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "each parameter needs a name and a start value, as in 'a=1,b=0', not '%s'",
                        entry);
    NCE_FORMAT(context, &self->names[j], "%.*s", (int)length, entry);
    for (size_t i = 0; i < j; i++)
        if (strcmp(self->names[i], self->names[j]) == 0)
            return NCE_FAIL(context, NCE_ERROR_USAGE, "the parameter '%s' comes twice",
                            self->names[j]);
    size_t value;
    NCE_TRY(nce_parse_formula(context, &(nce_scope){graph}, "a start value", equals + 1, &value));
    self->start[j] = graph->nodes[value].value;
    self->lower[j] = -INFINITY;
    self->upper[j] = INFINITY;
    self->count++;
    return NCE_OK;
}

/* A strict bound lies a little inside its number. */
static nce_status add_bound(nce_context *context, const nce_graph *graph, nce_comparison bound,
                            nce_parameters *self)
{
    const nce_node *left = &graph->nodes[bound.left], *right = &graph->nodes[bound.right];
    const double margin = bound.operation == NCE_LESS ? 1e-12 : 0;
    if (left->kind == NCE_CONSTANT && right->kind == NCE_PARAMETER)
        self->lower[right->a] =
            fmax(self->lower[right->a], left->value + margin * fmax(1, fabs(left->value)));
    else if (left->kind == NCE_PARAMETER && right->kind == NCE_CONSTANT)
        self->upper[left->a] =
            fmin(self->upper[left->a], right->value - margin * fmax(1, fabs(right->value)));
    else
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a bound compares one parameter with a number, as in 'a>0' or '0<b<=1'");
    return NCE_OK;
}

nce_status nce_parse_parameters(nce_context *context, const char *text, const char *bounds,
                                nce_parameters *self)
{
    const char **entries;
    size_t count;
    nce_graph *graph;
    NCE_TRY(nce_split(context, text, &entries, &count));
    if (count > MOST_NAMED)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "there are %zu parameters; the limit is %d",
                        count, MOST_NAMED);
    NCE_TRY(nce_graph_new(context, &graph));
    *self = (nce_parameters){0};
    NCE_NEW(context, self->names, count);
    NCE_NEW(context, self->start, count);
    NCE_NEW(context, self->lower, count);
    NCE_NEW(context, self->upper, count);
    for (size_t j = 0; *text && j < count; j++)
        NCE_TRY(add_parameter(context, graph, entries[j], self));

    nce_comparison *comparisons;
    count = 0;
    if (bounds)
        NCE_TRY(nce_parse_conditions(context, &(nce_scope){graph, self}, "the bounds", bounds,
                                     &comparisons, &count));
    for (size_t b = 0; b < count; b++)
        NCE_TRY(add_bound(context, graph, comparisons[b], self));
    for (size_t j = 0; j < self->count; j++)
        if (!(self->start[j] >= self->lower[j] && self->start[j] <= self->upper[j]))
            return NCE_FAIL(context, NCE_ERROR_USAGE, "'%s' starts at %g, outside its bounds",
                            self->names[j], self->start[j]);
    return NCE_OK;
}

/* From a predictor's terms to its coefficients. As in R, a factor leaves out its baseline wherever
 * the rest of its term is in the predictor too. */
#include "models/formula/terms.h"

typedef struct design {
    nce_context *context;
    const nce_terms *terms;
    const nce_categories *categories;
    nce_parameters *coefficients; /* NULL while they are only counted */
    size_t count, root;
    bool has_constant; /* the coefficients so far can shift every row alike */
} design;

static const nce_categories *categories_of(const design *self, const nce_variable *variable)
{
    const nce_node *node = &self->terms->scope.expression->nodes[variable->node];
    return node->kind == NCE_COLUMN && !variable->curve && self->categories[node->a].count
               ? &self->categories[node->a]
               : NULL;
}

static bool drops_baseline(const design *self, const nce_term *term, size_t variable)
{
    bool found = term->count == 1 && self->has_constant;
    for (size_t t = 0; t < self->terms->count; t++)
        found |= nce_is_same_term(&self->terms->terms[t], term, variable);
    return found;
}

static nce_status add_coefficient(design *self, const char *label, size_t column, bool is_slope)
{
    nce_expression *expression = self->terms->scope.expression;
    const size_t coefficient = nce_expression_variable(expression, NCE_PARAMETER, self->count);
    const char *name;
    NCE_FORMAT(self->context, &name, "%s[%s]", self->terms->name, label);
    nce_parameters_add(self->coefficients, name, 0);
    self->coefficients->is_slope[self->count++] = is_slope;
    self->root =
        nce_expression_binary(expression, NCE_ADD, self->root,
                              nce_expression_binary(expression, NCE_MULTIPLY, coefficient, column));
    return NCE_OK;
}

/* Coefficient number `index` of a term, whose first variable's category changes fastest. */
static nce_status add_product(design *self, const nce_term *term, size_t index, bool is_slope)
{
    nce_expression *expression = self->terms->scope.expression;
    const char *label = "";
    size_t product = NCE_ONE;
    for (size_t v = 0; v < term->count; v++) {
        const nce_categories *own = categories_of(self, &term->variables[v]);
        size_t node = term->variables[v].node;
        NCE_FORMAT(self->context, &label, "%s%s%s", label, v ? ":" : "", term->variables[v].text);
        if (own) {
            const size_t first = drops_baseline(self, term, v),
                         category = first + index % (own->count - first);
            index /= own->count - first;
            node =
                nce_expression_binary(expression, NCE_EQUAL, node,
                                      nce_expression_constant(expression, own->values[category]));
            NCE_FORMAT(self->context, &label, "%s=%s", label, own->words[category]);
        } else if (term->variables[v].curve) {
            const size_t function = index % term->variables[v].functions;
            index /= term->variables[v].functions;
            node = term->variables[v].nodes[function];
            NCE_FORMAT(self->context, &label, "%s%zu", label, function + 1);
        }
        product = nce_expression_binary(expression, NCE_MULTIPLY, product, node);
    }
    return add_coefficient(self, label, product, is_slope);
}

static nce_status add_terms(design *self)
{
    self->has_constant = self->terms->has_intercept;
    for (const nce_term *term = self->terms->terms; term < self->terms->terms + self->terms->count;
         term++) {
        size_t count = 1;
        for (size_t v = 0; v < term->count; v++) {
            const nce_categories *own = categories_of(self, &term->variables[v]);
            count = nce_min(UINT32_MAX, count * (own ? own->count - drops_baseline(self, term, v)
                                                     : nce_max(1, term->variables[v].functions)));
        }
        const bool gives_constant =
            !self->has_constant && term->count == 1 && categories_of(self, term->variables);
        for (size_t index = 0; self->coefficients && index < count; index++)
            NCE_TRY(add_product(self, term, index, !gives_constant));
        self->count += self->coefficients ? 0 : count;
        self->has_constant |= gives_constant;
    }
    return NCE_OK;
}

nce_status nce_expand_terms(nce_context *context, const nce_terms *self,
                            const nce_categories *categories, nce_parameters *coefficients,
                            size_t *root)
{
    design counted = {context, self, categories, .count = self->has_intercept};
    design made = {context, self, categories, coefficients, .root = self->offset};
    NCE_TRY(add_terms(&counted));
    NCE_TRY(nce_parameters_new(context, counted.count, coefficients));
    if (self->has_intercept)
        NCE_TRY(add_coefficient(&made, "intercept", NCE_ONE, false));
    NCE_TRY(add_terms(&made));
    *root = made.root;
    return NCE_OK;
}

/* A formula that is a field for each binary column and a coupling for each pair is the Ising model,
 * and so gets its Gibbs steps, its site-wise start and its errors. It keeps the user's names and
 * units, in the order of that model. */
#include "models/density.h"
#include "models/formula/derive.h"
#include "models/quadratic.h"

enum { MOST_LISTED = 16 }; /* columns, whose states a formula sums exactly */

/* The user's log p̃ is θ's, with x = centre + unit · s, and its value at s = 0. */
static nce_status to_user(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta, double *reported)
{
    (void)context;
    const size_t d = self->cols;
    const double *centre = coordinates->centre, *scales = self->definition.typed_scales;
    double *coupling = reported + d, constant = 0;
    for (size_t a = 0; a < d; a++)
        reported[a] = theta[a] * coordinates->matrix[a * (d + 1)];
    for (size_t a = 0; a < d; a++)
        for (size_t b = a + 1; b < d; b++, coupling++) {
            *coupling = theta[nce_quadratic_index(self, b, a)] * coordinates->matrix[a * (d + 1)] *
                        coordinates->matrix[b * (d + 1)];
            reported[a] -= *coupling * centre[b];
            reported[b] -= *coupling * centre[a];
            constant += *coupling * centre[a] * centre[b];
        }
    for (size_t a = 0; a < d; a++)
        constant += reported[a] * centre[a];
    for (size_t q = 0; q < self->size; q++)
        reported[q] /= scales[q];
    reported[self->size] = constant;
    return NCE_OK;
}

/* Whether the formula is 0 when all its parameters are. */
static nce_status has_no_offset(nce_context *context, const nce_definition *formula, bool *has)
{
    const nce_expression *all = formula->expression;
    bool *is_zero;
    NCE_NEW(context, is_zero, formula->root + 1);
    for (size_t at = 0; at <= formula->root; at++) {
        const nce_node *node = &all->nodes[at];
        is_zero[at] = at == NCE_ZERO || node->kind == NCE_PARAMETER || node->kind == NCE_SUM;
        for (size_t t = node->a; node->kind == NCE_SUM && t < node->a + node->b; t++)
            is_zero[at] &= is_zero[all->terms[t].factor] || is_zero[all->terms[t].a] ||
                           is_zero[all->terms[t].b];
        if (node->kind == NCE_OPERATION && node->operation <= NCE_MULTIPLY)
            is_zero[at] = is_zero[node->a] + is_zero[node->b] > (node->operation != NCE_MULTIPLY);
    }
    *has = is_zero[formula->root];
    return NCE_OK;
}

/* The place among the Ising model's parameters of one with this score; or else SIZE_MAX. */
static size_t place_of(const nce_expression *all, size_t score, size_t d, double *scale)
{
    const nce_node *node = &all->nodes[score];
    const nce_sum_term term = node->kind == NCE_SUM && node->b == 1
                                  ? all->terms[node->a]
                                  : (nce_sum_term){1, NCE_ONE, NCE_ONE, score};
    const nce_node *first = &all->nodes[term.a], *second = &all->nodes[term.b];
    *scale = term.scale;
    if (term.factor != NCE_ONE || second->kind != NCE_COLUMN || term.a == term.b)
        return SIZE_MAX;
    if (first->kind != NCE_COLUMN)
        return term.a == NCE_ONE ? second->a : SIZE_MAX;
    const size_t a = nce_min(first->a, second->a), b = nce_max(first->a, second->a);
    return d + a * (2 * d - a - 1) / 2 + b - a - 1;
}

nce_status nce_recognize_ising(nce_context *context, const nce_space *space, nce_definition *self)
{
    const size_t d = self->cols, m = self->parameters.count;
    bool is = d > MOST_LISTED && m == d * (d + 1) / 2 && self->expression && !space->given &&
              nce_space_is_all(space, nce_is_binary);
    NCE_TRY(is ? has_no_offset(context, self, &is) : NCE_OK);
    if (!is)
        return NCE_OK;
    size_t *scores;
    const char **names;
    double *scales, scale;
    nce_family *family;
    NCE_NEW(context, scores, m);
    NCE_NEW(context, names, m);
    NCE_NEW(context, scales, m);
    NCE_NEW(context, family, 1);
    NCE_TRY(nce_expression_gradient(context, self->expression, self->root, m, scores));
    for (size_t j = 0; j < m; j++) {
        const size_t place = place_of(self->expression, scores[j], d, &scale);
        if (place == SIZE_MAX || names[place] || isfinite(self->parameters.lower[j]) ||
            isfinite(self->parameters.upper[j]))
            return NCE_OK;
        names[place] = self->parameters.names[j];
        scales[place] = scale;
    }
    *family = nce_ising;
    family->name = nce_formula.name;
    family->to_user = to_user;
    *self =
        (nce_definition){family, d, .categories = self->categories, .typed_names = names, scales};
    return NCE_OK;
}

/* Where a formula asks whether a continuous response equals a number, its value there is a
 * probability, as a hurdle model's is at 0. So it is where y <= 0 can hold only at the domain's
 * end. */
#include "models/density.h"

static bool singles_out(const nce_domain *domain, nce_operation operation, bool is_left,
                        double value)
{
    if (operation == NCE_EQUAL)
        return value >= domain->low && value <= domain->high;
    return domain->kind == NCE_INTERVAL &&
           value == ((operation == NCE_LESS) == is_left ? domain->high : domain->low);
}

static nce_status find_atoms(nce_context *context, const nce_definition *formula, size_t column,
                             const char *name, nce_domain *domain)
{
    const nce_node *nodes = formula->expression->nodes;
    double *atoms;
    NCE_NEW(context, atoms, NCE_MOST_ATOMS);
    domain->atoms = atoms;
    for (size_t t = 0; t < 2 * (formula->root + 1); t++) {
        const nce_node *node = &nodes[t / 2];
        if (node->kind != NCE_OPERATION || node->operation < NCE_LESS ||
            node->operation > NCE_EQUAL)
            continue;
        const nce_node *own = &nodes[t % 2 ? node->b : node->a],
                       *other = &nodes[t % 2 ? node->a : node->b];
        if (own->kind != NCE_COLUMN || own->a != column)
            continue;
        const bool can_be = other->kind == NCE_CONSTANT && nce_is_linear(domain) &&
                            domain->atom_count < NCE_MOST_ATOMS;
        if (node->operation == NCE_EQUAL && !can_be)
            return NCE_FAIL(context, NCE_ERROR_USAGE,
                            "the formula asks whether '%s' equals something, but it is continuous. "
                            "On a line it may have point masses, at up to %d numbers; or give it "
                            "the --domain count or binary",
                            name, NCE_MOST_ATOMS);
        if (can_be && isfinite(other->value) &&
            singles_out(domain, node->operation, t % 2 == 0, other->value) &&
            !nce_is_atom(domain, other->value))
            atoms[domain->atom_count++] = other->value;
    }
    if (domain->kind == NCE_POSITIVE && nce_is_atom(domain, 0))
        domain->kind = NCE_INTERVAL;
    return NCE_OK;
}

nce_status nce_find_point_masses(nce_context *context, const nce_definition *formula,
                                 const nce_space *space, const char *const *names)
{
    for (size_t j = 0; j < nce_responses(space); j++)
        if (!nce_is_discrete(&space->domains[j]))
            NCE_TRY(find_atoms(context, formula, j, names[j], &space->domains[j]));
    return NCE_OK;
}

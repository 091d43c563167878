/* Point masses are added to the integral, which must not see them. */
#include "quadrature/quadrature.h"

void nce_avoid_atoms(const nce_domain *domain, double *points, size_t count)
{
    for (size_t i = 0; domain->atom_count && i < count; i++)
        if (nce_is_atom(domain, points[i]))
            points[i] +=
                (points[i] < domain->high ? 1 : -1) * fmax(1e-300, 4e-16 * fabs(points[i]));
}

static void absorb_atoms(nce_quadrature *self, const double *values)
{
    const nce_domain *domain = &self->rule->domain;
    const double continuous = self->log_z;
    for (size_t a = 0; a < domain->atom_count; a++) {
        const bool counts = domain->atoms[a] >= domain->low && domain->atoms[a] <= domain->high;
        const double own = self->log_atoms[a] = counts ? values[a] : -INFINITY;
        if (own > -INFINITY)
            self->log_z = fmax(own, self->log_z) + log1p(exp(-fabs(own - self->log_z)));
    }
    self->error *= isfinite(self->log_z) ? exp(continuous - self->log_z) : 1;
    self->count = 0;
}

void nce_mind_atoms(nce_quadrature *self)
{
    const nce_domain *domain = &self->rule->domain;
    nce_avoid_atoms(domain, self->points, self->count);
    if (self->count || self->has_atoms || self->log_z == INFINITY)
        return;
    for (; self->count < domain->atom_count; self->count++)
        self->points[self->count] = domain->atoms[self->count];
    self->has_atoms = true;
    self->absorb = absorb_atoms;
}

#include "estimators/normalizer.h"

#include "core/linalg.h"

#include <math.h>

nce_status nce_add_normalizer(nce_context *context, nce_normalizer self, const nce_model *mixture,
                              const double *theta, double *loss, double *gradient, double *hessian)
{
    if (self.kind != NCE_EXACT_Z)
        return NCE_OK;
    const nce_model *part = nce_mixture_component(mixture);
    const size_t size = part->size, m = mixture->size;
    nce_allocation *mark = nce_memory_mark(context);
    double *sampler, *mean, *covariance = NULL;
    NCE_NEW(context, sampler, nce_sampler_size(part));
    NCE_NEW(context, mean, size + 1);
    if (hessian)
        NCE_NEW(context, covariance, size * size);
    mean[size] = 1; /* the score of c */
    for (size_t at = 0; at < m; at += size + 1) {
        const double mass =
            exp(self.level + theta[at + size] + part->family->exact(part, theta + at, sampler));
        if (loss)
            *loss += mass;
        if (isnan(mass))
            break;
        part->family->moments(part, sampler, mean, covariance);
        if (gradient)
            nce_add_scaled(gradient + at, mass, mean, size + 1);
        for (size_t i = 0; hessian && i < size; i++)
            nce_add_scaled(hessian + (at + i) * m + at, mass, covariance + i * size, i + 1);
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

void nce_shift_normalizers(const nce_model *component, double *theta, size_t count, double amount)
{
    for (size_t c = 0; c < count; c++)
        theta[c * (component->size + 1) + component->size] += amount;
}

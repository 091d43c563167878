/* The work holds, for every component of every set, its posterior; then as many weights; then the
 * component's own work. */
#include "models/mixture.h"

#include <string.h>

const nce_model *nce_mixture_component(const nce_model *self)
{
    return self->state;
}

size_t nce_mixture_count(const nce_model *self)
{
    return self->size / (nce_mixture_component(self)->size + 1);
}

static double *component_work(const nce_model *self, const nce_block *block, double *work)
{
    return work + 2 * nce_mixture_component(self)->sets * block->padded;
}

static void prepare(nce_model *self)
{
    nce_model *component = self->state;
    component->order = self->order;
    nce_model_load(component, self->theta, self->sets * nce_mixture_count(self),
                   component->size + 1);
}

static void add_normalizers(const nce_model *self, const nce_block *block, double *out)
{
    const nce_model *part = nce_mixture_component(self);
    for (size_t c = 0; c < part->sets; c++)
        block->kernels->shift(out + c * block->padded, self->theta[c * part->stride + part->size],
                              block->padded);
}

static void logits_forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const nce_model *part = nce_mixture_component(self);
    part->family->forward(part, block, component_work(self, block, work), out);
    add_normalizers(self, block, out);
}

static void logits_gradient(const nce_model *self, const nce_block *block, double *work,
                            const double *weights, double *gradient)
{
    const nce_model *part = nce_mixture_component(self);
    const size_t n = block->padded;
    part->family->gradient(part, block, component_work(self, block, work), weights, gradient);
    for (size_t c = 0; c < part->sets; c++)
        gradient[c * part->stride + part->size] += block->kernels->sum(weights + c * n, n);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const size_t n = block->padded, k = nce_mixture_count(self);
    logits_forward(self, block, work, k == 1 ? out : work);
    for (size_t s = 0; k > 1 && s < self->sets; s++)
        block->kernels->softmax(work + s * k * n, out + s * n, k, n);
}

static nce_status allow_changes(nce_context *context, nce_model *self)
{
    nce_model *part = self->state;
    if (part->family->allow_changes)
        NCE_TRY(part->family->allow_changes(context, part));
    self->change_work = nce_mixture_count(self) * part->change_work;
    self->change_cost = (double)nce_mixture_count(self) * part->change_cost;
    return NCE_OK;
}

/* For one set. It spoils the posterior. */
static void change(const nce_model *self, const nce_block *block, nce_change which, double *work,
                   double *out)
{
    const nce_model *part = nce_mixture_component(self);
    double *terms = part->sets == 1 ? out : work;
    part->family->change(part, block, which, component_work(self, block, work), terms);
    add_normalizers(self, block, terms);
    if (part->sets > 1)
        block->kernels->softmax(terms, out, part->sets, block->padded);
}

static void keep(const nce_model *self, const nce_block *block, nce_change which, double *work,
                 const double *accepted)
{
    const nce_model *part = nce_mixture_component(self);
    part->family->keep(part, block, which, component_work(self, block, work), accepted);
}

/* Shares each row's weight among the components by its posterior. */
static const double *share(const nce_model *self, const nce_block *block, double *work,
                           const double *weights)
{
    const size_t n = block->padded, k = nce_mixture_count(self);
    if (k == 1)
        return weights;
    double *shares = work + self->sets * k * n;
    for (size_t c = 0; c < self->sets * k; c++)
        block->kernels->multiply(shares + c * n, work + c * n, weights + c / k * n, n);
    return shares;
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    logits_gradient(self, block, work, share(self, block, work, weights), gradient);
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const nce_model *part = nce_mixture_component(self);
    const size_t n = block->padded;
    part->family->scores(part, block, component_work(self, block, work), scores);
    for (size_t c = 0; c < part->sets; c++) {
        double *own = scores + c * part->stride * n;
        for (size_t i = 0; i < n; i++)
            own[part->size * n + i] = 1;
        for (size_t j = 0; nce_mixture_count(self) > 1 && j < part->stride; j++)
            block->kernels->multiply(own + j * n, own + j * n, work + c * n, n);
    }
}

/* With posterior r and component scores s, ∂² log p = Σ_k r_k (∂²_k + s_k s_kᵀ) − (r s)(r s)ᵀ. */
void nce_mixture_add_hessian(const nce_model *self, const nce_block *block, double *work,
                             const double *scores, const double *first, double *second,
                             double *spare, double *hessian)
{
    const nce_model *part = nce_mixture_component(self);
    const size_t n = block->padded, k = nce_mixture_count(self), m = self->size;
    const bool pooled = k > 1 && !part->kinked;
    for (size_t i = 0; pooled && i < n; i++)
        second[i] -= first[i];
    nce_block_add_gram(block, scores, m, second, spare, hessian, m);
    for (size_t c = 0; pooled && c < k; c++) {
        const size_t at = c * part->stride;
        for (size_t i = 0; i < n; i++)
            second[i] = work[c * n + i] > 0 ? first[i] / work[c * n + i] : 0;
        nce_block_add_gram(block, scores + at * n, part->stride, second, spare,
                           hessian + at * m + at, m);
    }
    if (part->family->curvature && !part->convex && !part->kinked)
        part->family->curvature(part, block, component_work(self, block, work),
                                share(self, block, work, first), hessian);
}

static const nce_family mixture = {
    .name = "mixture",
    .prepare = prepare,
    .forward = forward,
    .gradient = gradient,
    .scores = scores,
    .allow_changes = allow_changes,
    .change = change,
    .keep = keep,
};

static const nce_family logits = {
    .name = "logits",
    .prepare = prepare,
    .forward = logits_forward,
    .gradient = logits_gradient,
};

bool nce_is_mixture(const nce_model *self)
{
    return self->family == &mixture || self->family == &logits;
}

nce_model nce_mixture_of(nce_model *component, size_t k)
{
    return (nce_model){.family = &mixture,
                       .cols = component->cols,
                       .size = k * (component->size + 1),
                       .outputs = 1,
                       .order = 1,
                       .kinked = component->kinked,
                       .work = k * (component->work + 2),
                       .capacity = component->capacity / k,
                       .state = component};
}

nce_model nce_logits_of(nce_model *component, size_t k)
{
    nce_model self = nce_mixture_of(component, k);
    self.family = &logits;
    self.outputs = k;
    return self;
}

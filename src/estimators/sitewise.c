/* The work holds the derivative of the output in each spin's field, and then spare vectors. */
#include "estimators/sitewise.h"

#include "models/quadratic.h"

#include <string.h>

enum { PANEL = NCE_LANES }; /* rows of the square, which then fit into `cols` vectors */

typedef struct sitewise {
    const nce_model *ising;
    const double *means;
    double *couplings;
} sitewise;

void nce_unfold_couplings(const nce_model *ising, const double *theta, double *square)
{
    const size_t d = ising->cols;
    for (size_t a = 0; a < d; a++)
        for (size_t b = 0; b < a; b++)
            square[a * d + b] = square[b * d + a] = theta[nce_quadratic_index(ising, a, b)];
}

static void prepare(nce_model *self)
{
    const sitewise *state = self->state;
    nce_unfold_couplings(state->ising, self->theta, state->couplings);
}

/* log p = −softplus(−2 · spin · field) */
static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const sitewise *state = self->state;
    const size_t n = block->padded, d = self->cols;
    double *factor = work + d * n, *loss = factor + n;
    nce_block_project(block, &(nce_directions){d, d, d, state->couplings}, self->theta, work);
    memset(out, 0, n * sizeof *out);
    for (size_t a = 0; a < d; a++) {
        const double *centred = nce_block_column(block, a);
        double *field = work + a * n;
        for (size_t i = 0; i < n; i++) {
            factor[i] = 2 * (centred[i] + state->means[a]);
            field[i] *= -factor[i];
        }
        nce_block_map(block, NCE_SOFTPLUS, loss, field);
        nce_block_add(block, out, -1, loss);
        nce_block_map(block, NCE_SIGMOID, field, field);
        block->kernels->multiply(field, field, factor, n);
    }
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    const sitewise *state = self->state;
    const size_t n = block->padded, d = self->cols;
    double *sums = work + d * n;
    for (size_t a = 0; a < d; a++) {
        block->kernels->multiply(work + a * n, work + a * n, weights, n);
        gradient[a] += block->kernels->sum(work + a * n, n);
    }
    for (size_t first = 0; first < d; first += PANEL) {
        const size_t count = nce_min(PANEL, d - first);
        memset(sums, 0, count * d * sizeof *sums);
        nce_block_accumulate(block, work + first * n, count, sums, d);
        for (size_t a = first; a < first + count; a++) {
            const double *row = sums + (a - first) * d;
            double *own = gradient + nce_quadratic_index(state->ising, a, 0);
            for (size_t b = 0; b < a; b++)
                own[b] += row[b];
            for (size_t b = a + 1; b < d; b++)
                gradient[nce_quadratic_index(state->ising, b, a)] += row[b];
        }
    }
}

static const nce_family family = {
    .name = "sitewise",
    .prepare = prepare,
    .forward = forward,
    .gradient = gradient,
};

nce_status nce_sitewise_new(nce_context *context, const nce_model *ising, const double *means,
                            nce_model *model)
{
    sitewise *state;
    NCE_NEW(context, state, 1);
    *state = (sitewise){ising, means};
    NCE_NEW(context, state->couplings, ising->cols * ising->cols);
    *model = (nce_model){
        &family,      ising->definition,           ising->cols,   ising->size,   ising->size,
        .outputs = 1, .work = 2 * ising->cols + 2, .capacity = 1, .state = state};
    return NCE_OK;
}

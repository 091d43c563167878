/* A job's rows are panels of c, so its bytes do not depend on the threads. */
#include "engine/large_product.h"

#include <cblas.h>

enum { PANEL = 192 };

typedef struct multiplying {
    nce_product product;
    bool symmetric;
} multiplying;

/* The longest panels go first. */
static void multiply_panel(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const multiplying *self = arguments;
    const nce_product *p = &self->product;
    const size_t first = (block->source->rows - 1 - block->first) * PANEL,
                 rows = nce_min(PANEL, p->m - first);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)rows,
                (int)(self->symmetric ? first + rows : p->n), (int)p->k, 1,
                (const double *)p->a + first * p->lda, (int)p->lda, p->b, (int)p->ldb, p->add,
                p->c + first * p->ldc, (int)p->ldc);
}

nce_status nce_large_product(nce_context *context, nce_product product, bool symmetric)
{
    const nce_job job = {multiply_panel, &(multiplying){product, symmetric},
                         .has_side_effects = true, .grain = 1};
    return nce_run(context, &job, &(nce_source){(product.m + PANEL - 1) / PANEL}, 1, NULL);
}

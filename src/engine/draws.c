#include "engine/draws.h"

#include <math.h>

void nce_draw_uniforms(nce_draws *self, const nce_block *block, double *out)
{
    block->kernels->uniforms(out, self->seed, self->round << 40 | block->first,
                             (uint64_t)self->position++ << 32 | self->purpose, block->padded);
}

/* Box and Muller's transform. */
void nce_draw_normals(nce_draws *self, const nce_block *block, size_t count, double *out)
{
    const size_t n = block->padded;
    double *radius =
        out + (count + NCE_DRAWN_TOGETHER - 1) / NCE_DRAWN_TOGETHER * NCE_DRAWN_TOGETHER * n;
    for (size_t j = 0; j < count; j += 2) {
        double *first = out + j * n, *second = first + n;
        if (j % NCE_DRAWN_TOGETHER == 0)
            nce_draw_uniforms(self, block, first);
        nce_block_map(block, NCE_LOG, radius, first);
        nce_block_map_with(block, NCE_MULTIPLY, radius, radius, -2);
        nce_block_map(block, NCE_SQRT, radius, radius);
        nce_block_map_with(block, NCE_MULTIPLY, second, second, 2 * M_PI);
        nce_block_map(block, NCE_COS, first, second);
        nce_block_map(block, NCE_SIN, second, second);
        block->kernels->multiply(first, first, radius, n);
        block->kernels->multiply(second, second, radius, n);
    }
}

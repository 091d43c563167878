/* Random vectors for a block. Like any stream, they are keyed by seed, purpose and row. */
#ifndef NCE_ENGINE_DRAWS_H
#define NCE_ENGINE_DRAWS_H

#include "core/random.h"
#include "engine/block.h"

typedef struct nce_draws {
    uint64_t seed;
    nce_purpose purpose;
    uint64_t round; /* under 2²⁴; each gives other numbers */
    uint32_t position;
} nce_draws;

/* Vectors come this many at a time. */
enum { NCE_DRAWN_TOGETHER = 4 };

void nce_draw_uniforms(nce_draws *self, const nce_block *block, double *out);
/* `out` needs room for count + NCE_DRAWN_TOGETHER vectors. */
void nce_draw_normals(nce_draws *self, const nce_block *block, size_t count, double *out);

#endif

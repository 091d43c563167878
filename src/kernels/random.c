/* Philox streams, many counters at a time. */
#include "kernels/vector.h"

#include <Random123/philox.h>
#include <math.h>

NCE_INLINE void draw_strip(uint32_t drawn[4][NCE_LANES], uint64_t seed, uint64_t first,
                           uint64_t stream)
{
    const philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    for (size_t i = 0; i < NCE_LANES; i++) {
        const uint64_t row = first + i;
        const philox4x32_ctr_t counter = {
            {(uint32_t)row, (uint32_t)(row >> 32), (uint32_t)stream, (uint32_t)(stream >> 32)}};
        const philox4x32_ctr_t result = philox4x32(counter, key);
        for (size_t w = 0; w < 4; w++)
            drawn[w][i] = result.v[w];
    }
}

void NCE_IN_VARIANT(nce_uniforms_)(double *out, uint64_t seed, uint64_t first, uint64_t stream,
                                   size_t n)
{
    for (size_t strip = 0; strip < n; strip += NCE_LANES) {
        uint32_t drawn[4][NCE_LANES];
        draw_strip(drawn, seed, first + strip, stream);
        for (size_t w = 0; w < 4; w++)
            for (size_t i = 0; i < NCE_LANES; i++)
                out[w * n + strip + i] = (drawn[w][i] + 0.5) * 0x1p-32;
    }
}

/* Box and Muller's transform. The angle is within ±π/2, and a spare bit gives the cosine's sign. */
NCE_INLINE void transform(const uint32_t *radial, const uint32_t *angular, float *first,
                          float *second)
{
    words a, b;
    memcpy(&a, radial, sizeof a);
    memcpy(&b, angular, sizeof b);
    floats radius =
        -2.0F * float_logarithm((__builtin_convertvector(a & INT32_MAX, floats) + 0.5F) * 0x1p-31F);
    for (int i = 0; i < FLOATS; i++)
        radius[i] = sqrtf(fabsf(radius[i]));
    const floats t = __builtin_convertvector(b, floats) * (float)(M_PI * 0x1p-32), q = t * t;
    const floats sine =
        t * (1.0F - q * (1.0F / 6 -
                         q * (1.0F / 120 -
                              q * (1.0F / 5040 - q * (1.0F / 362880 - q * (1.0F / 39916800.0F))))));
    const floats cosine =
        1.0F -
        q * (0.5F - q * (1.0F / 24 - q * (1.0F / 720 - q * (1.0F / 40320 - q * (1.0F / 3628800)))));
    store_floats(first, radius * sine);
    store_floats(second, (floats)((words)(radius * cosine) ^ (a & INT32_MIN)));
}

void NCE_IN_VARIANT(nce_normals_)(float *out, uint64_t seed, uint64_t first, uint64_t stream,
                                  size_t n)
{
    for (size_t strip = 0; strip < n; strip += NCE_LANES) {
        uint32_t drawn[4][NCE_LANES];
        draw_strip(drawn, seed, first + strip, stream);
        for (size_t w = 0; w < 4; w += 2)
            for (size_t i = 0; i < NCE_LANES; i += FLOATS)
                transform(drawn[w] + i, drawn[w + 1] + i, out + w * n + strip + i,
                          out + (w + 1) * n + strip + i);
    }
}

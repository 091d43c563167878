/* The image models' noise, from the counters that the CPU uses. */
#include "cuda/store.cuh"

#include <Random123/philox.h>

namespace nce
{

constexpr int COUNTER_BITS = 12; /* that each row has to itself */

static __device__ philox4x32_ctr_t draw_words(uint64_t seed, uint64_t counter, uint64_t stream)
{
    const philox4x32_key_t key = {{uint32_t(seed), uint32_t(seed >> 32)}};
    const philox4x32_ctr_t words = {
        {uint32_t(counter), uint32_t(counter >> 32), uint32_t(stream), uint32_t(stream >> 32)}};
    return philox4x32_R(10, words, key);
}

/* Box and Muller's transform, with the bits used as in kernels/random.c. */
static __device__ float normal(uint32_t radial, uint32_t angular, bool second)
{
    const float radius = sqrtf(fabsf(2 * logf((float(radial & INT32_MAX) + 0.5F) * 0x1p-31F)));
    const float angle = float(int32_t(angular)) * float(M_PI * 0x1p-32);
    return second ? (radial >> 31 ? -radius : radius) * cosf(angle) : radius * sinf(angle);
}

static void draw_normals(nce_device_rows rows, size_t cols, float *out)
{
    for_each(rows.count * rows.counters, [=] __device__(size_t at) {
        const size_t i = at / rows.counters, place = at % rows.counters;
        const philox4x32_ctr_t words =
            draw_words(rows.seed, ((rows.first + i) << COUNTER_BITS) + place, rows.stream);
        for (size_t w = 0; w < 4; w++)
            if (w * rows.counters + place < cols)
                out[i * cols + w * rows.counters + place] =
                    normal(words.v[w & 2], words.v[w | 1], w % 2 == 1);
    });
}

void draw_noise(totals_room room, nce_device_rows drawn, size_t cols, double *moments, float *rows)
{
    const size_t n = drawn.count;
    draw_normals(drawn, cols, rows);
    clear(moments, 2 * n);
    add_totals(room, {moments, n, 2}, cols, adjacent::terms, [=] __device__(size_t at, size_t j) {
        const double value = rows[at / 2 * cols + j];
        return at % 2 ? value * value : value;
    });
    for_each(n * cols, [=] __device__(size_t at) {
        const double *own = moments + at / cols * 2, mean = own[0] / double(cols);
        rows[at] = (rows[at] - float(mean)) / sqrtf(float(own[1] / double(cols) - mean * mean));
    });
}

} // namespace nce

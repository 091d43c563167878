/* Chooses among the variants by the processor's feature bits. */
#include "kernels/kernels.h"

extern const nce_kernels nce_kernels_avx512, nce_kernels_avx2, nce_kernels_neon, nce_kernels_plain;

const nce_kernels *nce_kernels_available(size_t index)
{
    const nce_kernels *variants[3];
    size_t count = 0;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        variants[count++] = &nce_kernels_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        variants[count++] = &nce_kernels_avx2;
#elif defined(__aarch64__)
    variants[count++] = &nce_kernels_neon;
#endif
    variants[count++] = &nce_kernels_plain;
    return index < count ? variants[index] : NULL;
}

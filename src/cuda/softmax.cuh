#ifndef NCE_CUDA_SOFTMAX_CUH
#define NCE_CUDA_SOFTMAX_CUH

#include "cuda/runtime.cuh"

namespace nce
{

/* Replaces one row's terms, which are n apart, by their shares, and returns their log-sum-exp.
 * As on the CPU, terms that are all −∞ give no NaN. */
inline __device__ double softmax(double *terms, size_t count, size_t n)
{
    double top = -1e300;
    for (size_t c = 0; c < count; c++)
        top = fmax(top, terms[c * n]);
    double total = 1e-300;
    for (size_t c = 0; c < count; c++) {
        terms[c * n] = exp(terms[c * n] - top);
        total += terms[c * n];
    }
    for (size_t c = 0; c < count; c++)
        terms[c * n] /= total;
    return top + log(total);
}

} // namespace nce

#endif

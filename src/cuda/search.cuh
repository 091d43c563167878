/* The nearest neighbours, as in stats/points.c. */
#ifndef NCE_CUDA_SEARCH_CUH
#define NCE_CUDA_SEARCH_CUH

#include "cuda/products.cuh"

namespace nce
{

void find_nearest(cublasHandle_t blas, const nce_device_problem &queries,
                  const nce_device_search &wanted);

} // namespace nce

#endif

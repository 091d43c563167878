/* The image models' noise, from the counters that the CPU uses. */
#ifndef NCE_CUDA_NOISE_CUH
#define NCE_CUDA_NOISE_CUH

#include "cuda/totals.cuh"

namespace nce
{

/* `moments` is room for two numbers a row. */
void draw_noise(totals_room room, nce_device_rows drawn, size_t cols, double *moments, float *rows);

} // namespace nce

#endif

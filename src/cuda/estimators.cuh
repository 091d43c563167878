/* The device's versions of the estimators. Each adds to the loss of each set, and replaces the
 * model's outputs by the loss's derivatives in them. */
#ifndef NCE_CUDA_ESTIMATORS_CUH
#define NCE_CUDA_ESTIMATORS_CUH

#include "cuda/model.cuh"

namespace nce
{

void log_loss(totals_room room, slab x, double *values, matrix<double> losses);
void contrastive_loss(totals_room room, slab x, double *values, matrix<double> losses);
/* `terms` is room for one vector a set. */
void multinomial_loss(totals_room room, slab x, double *values, size_t outputs, double *terms,
                      matrix<double> losses);

/* Adds the first output of each row of noise. */
void add_noise_outputs(totals_room room, slab x, const double *values, double *total);

} // namespace nce

#endif

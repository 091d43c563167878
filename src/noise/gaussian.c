/* The Gaussian with the data's mean and covariance. Its state is the coordinates that whiten them.
 */
#include "noise/noise.h"

#include <math.h>

static nce_status fit(nce_context *context, const nce_source *data, nce_noise *self)
{
    nce_coordinates *coordinates;
    NCE_NEW(context, coordinates, 1);
    self->state = coordinates;
    self->work = self->cols + NCE_DRAWN_TOGETHER;
    NCE_TRY(nce_coordinates_fit(context, data, NCE_WHITENED, coordinates));
    if (coordinates->dependent < coordinates->cols)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "Gaussian noise needs columns that are linearly independent");
    return NCE_OK;
}

static void draw_block(const nce_noise *self, nce_draws *draws, const nce_block *block, double *out)
{
    const nce_coordinates *coordinates = self->state;
    const size_t d = self->cols;
    nce_draw_normals(draws, block, d, out + d * block->padded);
    const nce_block normals = nce_block_of_vectors(block, out + d * block->padded, d);
    nce_block_project(&normals, &(nce_directions){d, d, d, coordinates->inverse},
                      coordinates->centre, out);
}

static void log_density(const nce_noise *self, const nce_block *block, double *work, double *out)
{
    const nce_coordinates *coordinates = self->state;
    const nce_block whitened = nce_coordinates_block(coordinates, block, work);
    nce_block_squared_norms(&whitened, out);
    const double constant = coordinates->log_determinant - (double)self->cols * log(2 * M_PI) / 2;
    for (size_t i = 0; i < block->padded; i++)
        out[i] = constant - out[i] / 2;
}

const nce_noise_family nce_gaussian_noise = {"gaussian", fit, NULL, NULL, log_density, draw_block};

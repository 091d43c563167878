/* A fitted density as noise, with its exact normalizers in place of the estimated ones. */
#include "noise/noise.h"

#include <math.h>
#include <string.h>

typedef struct fitted {
    nce_density density;
    nce_model *mixture;
    double *samplers;
} fitted;

static void draw(const nce_noise *self, nce_random *random, double *row)
{
    const fitted *state = self->state;
    const nce_model *part = nce_mixture_component(state->mixture);
    const size_t c = nce_random_index(random, state->density.weights, state->density.k);
    part->family->draw(part, state->samplers + c * nce_sampler_size(part), random, row);
    nce_coordinates_leave(&state->density.coordinates, row, row);
}

static void log_density(const nce_noise *self, const nce_block *block, double *work, double *out)
{
    const fitted *state = self->state;
    nce_density_forward(&state->density, state->mixture, block, work, out);
}

static const nce_noise_family family = {"fit", NULL, NULL, draw, log_density};

static nce_status refuse(nce_context *context, const nce_density *density)
{
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "this fit of '%s' cannot be sampled exactly, so it cannot be noise. Those of "
                    "gaussian, vmf and square ica on their whole domains can, and their mixtures",
                    density->component.family->name);
}

nce_status nce_noise_of_density(nce_context *context, const nce_density *density, nce_noise *self)
{
    if (!nce_density_is_exact(density))
        return refuse(context, density);
    fitted *state;
    NCE_NEW(context, state, 1);
    state->density = *density;
    NCE_TRY(nce_density_model(context, density, 1, &state->mixture));
    const nce_model *part = nce_mixture_component(state->mixture);
    double *theta;
    NCE_NEW(context, theta, state->mixture->size);
    NCE_NEW(context, state->samplers, density->k * nce_sampler_size(part));
    state->density.theta = memcpy(theta, density->theta, state->mixture->size * sizeof *theta);
    for (size_t c = 0; c < density->k; c++, theta += part->size + 1) {
        const double log_z =
            part->family->exact(part, theta, state->samplers + c * nce_sampler_size(part));
        if (isnan(log_z))
            return refuse(context, density);
        theta[part->size] = log(density->weights[c]) - log_z + density->coordinates.log_determinant;
    }
    nce_model_load(state->mixture, state->density.theta, 1, state->mixture->size);
    *self = (nce_noise){&family, &state->density.space, density->space.cols,
                        nce_density_work(density, state->mixture), .state = state};
    return NCE_OK;
}

/* An image model as entries of a result, and back. */
#include "core/linalg.h"
#include "tasks/images/imaging.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

static const struct {
    const char *name;
    size_t offset;
} sizes[] = {
    {nce_key_units, offsetof(nce_images_options, units)},
    {nce_key_patch_size, offsetof(nce_images_options, patch_size)},
    {nce_key_dimensions, offsetof(nce_images_options, dimensions)},
    {nce_key_layers, offsetof(nce_images_options, layers)},
    {nce_key_filter_size, offsetof(nce_images_options, filter_size)},
    {nce_key_whitening_size, offsetof(nce_images_options, whitening_size)},
};

static size_t *size_of(const nce_images_options *options, size_t index)
{
    return (size_t *)((const char *)options + sizes[index].offset);
}

/* A whitened patch has mean 0, so the mean of a row of W does nothing, and is left out. */
static nce_status save_network(nce_context *context, const nce_imaging *self, const double *theta)
{
    const size_t units = self->options.units, d = self->patching.cols,
                 pixels = self->patching.whitening.inputs;
    double *w, *filters, *norms;
    NCE_NEW(context, w, units * d);
    NCE_NEW(context, filters, units * pixels);
    NCE_NEW(context, norms, units);
    memcpy(w, theta, units * d * sizeof *w);
    for (size_t i = 0; i < units; i++) {
        nce_centre_rows(w + i * d, d, 1);
        norms[i] = sqrt(nce_dot(w + i * d, w + i * d, d));
    }
    nce_multiply(filters, w, self->patching.whitening.matrix, units, d, pixels);
    NCE_TRY(nce_put_matrix(context, nce_key_filters, filters, units, pixels));
    NCE_TRY(nce_put_vector(context, nce_key_norms, norms, units));
    NCE_TRY(nce_put_vector(context, nce_key_thresholds, theta + units * (d + units), units));
    return nce_put_matrix(context, nce_key_pooling, theta + units * d, units, units);
}

static nce_status save_field(nce_context *context, const nce_imaging *self, const double *theta)
{
    const size_t units = self->options.units, inner = self->options.filter_size,
                 reach = self->options.whitening_size;
    const size_t side = inner + reach - 1;
    double *filters, *norms, *thresholds;
    NCE_NEW(context, filters, units * side * side);
    NCE_NEW(context, norms, units);
    NCE_NEW(context, thresholds, units);
    for (size_t i = 0; i < units; i++, theta += inner * inner + 1) {
        norms[i] = sqrt(nce_dot(theta, theta, inner * inner));
        thresholds[i] = theta[inner * inner];
        for (size_t place = 0; place < inner * inner; place++)
            for (size_t y = 0; y < reach; y++)
                nce_add_scaled(filters + (i * side + place / inner + y) * side + place % inner,
                               theta[place], self->patching.whitening.matrix + y * reach, reach);
    }
    NCE_TRY(nce_put_matrix(context, nce_key_filters, filters, units, side * side));
    NCE_TRY(nce_put_vector(context, nce_key_norms, norms, units));
    return nce_put_vector(context, nce_key_thresholds, thresholds, units);
}

nce_status nce_save_imaging(nce_context *context, const nce_imaging *self, const double *theta)
{
    NCE_TRY(nce_put_text(context, nce_key_task, "images"));
    NCE_TRY(nce_put_text(context, nce_key_model, self->options.model));
    NCE_TRY(nce_put_text(context, nce_key_intensity, self->options.intensity));
    for (size_t s = 0; s < NCE_LENGTH(sizes); s++)
        if (*size_of(&self->options, s))
            NCE_TRY(nce_put_number(context, sizes[s].name, (double)*size_of(&self->options, s)));
    NCE_TRY(nce_whitening_save(context, &self->patching.whitening));
    NCE_TRY(nce_put_vector(context, nce_key_theta, theta, self->model.size));
    return self->component.family->convolves ? save_field(context, self, theta)
                                             : save_network(context, self, theta);
}

nce_status nce_load_imaging(nce_context *context, const nce_result *fit, nce_imaging *self)
{
    nce_images_options options = {0};
    double *theta;
    NCE_TRY(nce_saved_text(context, fit, nce_key_model, 0, &options.model));
    NCE_TRY(nce_saved_text(context, fit, nce_key_intensity, 0, &options.intensity));
    for (size_t s = 0; s < NCE_LENGTH(sizes); s++)
        if (nce_result_rows(fit, sizes[s].name))
            NCE_TRY(nce_saved_count(context, fit, sizes[s].name, UINT16_MAX, size_of(&options, s)));
    NCE_TRY(nce_blame_saved(context, nce_imaging_open(context, &options, self)));
    NCE_TRY(nce_whitening_load(context, fit, &self->patching.whitening));
    NCE_TRY(nce_saved_values(context, fit, nce_key_theta, self->model.size, 1, &theta));
    nce_model_load(&self->model, theta, 1, self->model.size);
    return nce_pack_whitening(context, &self->patching);
}

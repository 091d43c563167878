/* An image model as entries of a result, and back. */
#include "core/linalg.h"
#include "tasks/images/imaging.h"
#include "tasks/predict.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

static const struct {
    const char *name;
    size_t offset;
} sizes[] = {
    {"units", offsetof(nce_images_options, units)},
    {"patch_size", offsetof(nce_images_options, patch_side)},
    {"dimensions", offsetof(nce_images_options, dimensions)},
    {"layers", offsetof(nce_images_options, layers)},
    {"filter_size", offsetof(nce_images_options, filter_side)},
    {"whitening_size", offsetof(nce_images_options, whitening_side)},
};

static size_t *size_of(const nce_images_options *options, size_t index)
{
    return (size_t *)((const char *)options + sizes[index].offset);
}

static size_t whitening_values(const nce_imaging *self)
{
    const nce_images_options *o = &self->options;
    return self->is_field ? o->whitening_side * o->whitening_side
                          : self->cols * o->patch_side * o->patch_side;
}

/* A whitened patch has mean 0, so the mean of a row of W does nothing, and is left out. */
static nce_status save_network(nce_context *context, const nce_imaging *self, const double *theta)
{
    const size_t units = self->options.units, d = self->cols, pixels = whitening_values(self) / d;
    double *w, *filters, *norms;
    NCE_NEW(context, w, units * d);
    NCE_NEW(context, filters, units * pixels);
    NCE_NEW(context, norms, units);
    memcpy(w, theta, units * d * sizeof *w);
    for (size_t i = 0; i < units; i++) {
        nce_centre_rows(w + i * d, d, 1);
        norms[i] = sqrt(nce_dot(w + i * d, w + i * d, d));
    }
    nce_multiply(filters, w, self->whitening, units, d, pixels);
    NCE_TRY(nce_result_set_matrix(context, context->result, "filters", filters, units, pixels));
    NCE_TRY(nce_result_set_vector(context, context->result, "norms", norms, units));
    NCE_TRY(nce_result_set_vector(context, context->result, "thresholds",
                                  theta + units * (d + units), units));
    return nce_result_set_matrix(context, context->result, "pooling", theta + units * d, units,
                                 units);
}

static nce_status save_field(nce_context *context, const nce_imaging *self, const double *theta)
{
    const size_t units = self->options.units, inner = self->options.filter_side,
                 reach = self->options.whitening_side;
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
                               theta[place], self->whitening + y * reach, reach);
    }
    NCE_TRY(
        nce_result_set_matrix(context, context->result, "filters", filters, units, side * side));
    NCE_TRY(nce_result_set_vector(context, context->result, "norms", norms, units));
    return nce_result_set_vector(context, context->result, "thresholds", thresholds, units);
}

nce_status nce_save_imaging(nce_context *context, const nce_imaging *self, const double *theta)
{
    nce_result *result = context->result;
    NCE_TRY(nce_result_set_text(context, result, "task", "images"));
    NCE_TRY(nce_result_set_text(context, result, "model", self->options.model));
    NCE_TRY(nce_result_set_text(context, result, "intensity", self->options.intensity));
    for (size_t s = 0; s < NCE_LENGTH(sizes); s++)
        if (*size_of(&self->options, s))
            NCE_TRY(nce_result_set_number(context, result, sizes[s].name,
                                          (double)*size_of(&self->options, s)));
    NCE_TRY(nce_result_set_vector(context, result, "whitening", self->whitening,
                                  whitening_values(self)));
    NCE_TRY(nce_result_set_vector(context, result, "theta", theta, self->model.size));
    return self->is_field ? save_field(context, self, theta) : save_network(context, self, theta);
}

nce_status nce_load_imaging(nce_context *context, const nce_result *fit, nce_imaging *self)
{
    nce_images_options options = {0};
    const double *whitening, *theta;
    NCE_TRY(nce_saved_text(context, fit, "model", 0, &options.model));
    NCE_TRY(nce_saved_text(context, fit, "intensity", 0, &options.intensity));
    for (size_t s = 0; s < NCE_LENGTH(sizes); s++)
        if (nce_result_rows(fit, sizes[s].name))
            NCE_TRY(nce_saved_count(context, fit, sizes[s].name, UINT16_MAX, size_of(&options, s)));
    const nce_status status = nce_imaging_open(context, &options, self);
    if (status == NCE_ERROR_USAGE)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "the model is damaged: %s",
                        nce_context_message(context));
    NCE_TRY(status);
    NCE_TRY(nce_saved_values(context, fit, "whitening", whitening_values(self), 1, &whitening));
    NCE_TRY(nce_saved_values(context, fit, "theta", self->model.size, 1, &theta));
    self->whitening = (double *)whitening;
    nce_model_load(&self->model, theta, 1, self->model.size);
    return nce_pack_whitening(context, self);
}

/* The sizes of an image model. The defaults are the paper's. */
#include "tasks/images/imaging.h"

#include <string.h>

enum { LARGEST_PATCH = 64, LARGEST_FIELD = 128, LARGEST_FILTER = 15, MOST_UNITS = 1024 };

static void choose(size_t *size, size_t usual)
{
    *size = *size ? *size : usual;
}

static const char *settle_network(nce_imaging *self)
{
    nce_images_options *o = &self->options;
    if (o->filter_size || o->whitening_size)
        return "the sizes of filters are for the model mrf";
    choose(&o->patch_size, 30);
    if (o->patch_size < 4 || o->patch_size > LARGEST_PATCH)
        return "the side of a patch must be from 4 to 64";
    choose(&o->dimensions, o->patch_size * o->patch_size / 4);
    choose(&o->units, o->dimensions);
    choose(&o->layers, 2);
    choose(&o->patches, 18000000);
    self->patching.cols = o->dimensions;
    self->patching.whitening = (nce_whitening){o->patch_size * o->patch_size, o->dimensions};
    if (o->dimensions < 3 || o->dimensions >= o->patch_size * o->patch_size)
        return "the dimensions must be 3 or more, and fewer than the pixels of a patch";
    return o->layers == 2 || o->layers == 3 ? NULL : "there are 2 or 3 layers";
}

static const char *settle_field(nce_imaging *self)
{
    nce_images_options *o = &self->options;
    if (o->dimensions || o->layers)
        return "dimensions and layers are for the model two-layer";
    choose(&o->patch_size, 45);
    choose(&o->filter_size, 7);
    choose(&o->whitening_size, 9);
    choose(&o->units, 25);
    choose(&o->patches, 600000);
    if (o->filter_size < 2 || o->filter_size > LARGEST_FILTER || o->whitening_size < 3 ||
        o->whitening_size > LARGEST_FILTER || o->whitening_size % 2 == 0)
        return "the side of a filter must be from 2 to 15, and the whitening filter's odd, from 3 "
               "to 15";
    if (o->patch_size > LARGEST_FIELD || o->patch_size < o->filter_size + o->whitening_size)
        return "the side of a patch must be at least those of the two filters together, and at "
               "most 128";
    self->patching.filter_side = o->whitening_size;
    self->patching.whitening = (nce_whitening){o->whitening_size * o->whitening_size, 1};
    self->patching.cols =
        (o->patch_size - o->whitening_size + 1) * (o->patch_size - o->whitening_size + 1);
    return NULL;
}

nce_status nce_imaging_open(nce_context *context, const nce_images_options *options,
                            nce_imaging *self)
{
    *self = (nce_imaging){*options, {.seed = context->seed}};
    nce_images_options *o = &self->options;
    const nce_family *family;
    o->model = o->model ? o->model : nce_two_layer.name;
    o->intensity = o->intensity ? o->intensity : "auto";
    NCE_TRY(nce_family_named(context, o->model, true, &family));
    const char *problem = family->convolves ? settle_field(self) : settle_network(self);
    if (!problem && (o->units > MOST_UNITS || o->patches >= NCE_WHITENING_ROWS))
        problem = "there can be at most 1024 filters, and 2^48 patches";
    if (strcmp(o->intensity, "auto") != 0 && strcmp(o->intensity, "log") != 0 &&
        strcmp(o->intensity, "plain") != 0)
        problem = "the intensity is auto, log or plain";
    if (problem)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s", problem);
    self->patching.side = o->patch_size;
    self->patching.block_rows = family->block_rows;
    const nce_definition definition = {family, self->patching.cols, o->units, o->layers,
                                       o->filter_size};
    NCE_TRY(nce_model_new(context, &definition, 1, &self->component));
    self->model = nce_mixture_of(&self->component, 1);
    return NCE_OK;
}

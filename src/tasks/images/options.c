#include "tasks/images/imaging.h"

#include <stdlib.h>

nce_images_options *nce_images_options_new(void)
{
    return calloc(1, sizeof(nce_images_options));
}

void nce_images_options_free(nce_images_options *self)
{
    free(self);
}

void nce_images_set_model(nce_images_options *self, const char *name, size_t units,
                          size_t patch_side)
{
    self->model = name;
    self->units = units;
    self->patch_side = patch_side;
}

void nce_images_set_network(nce_images_options *self, size_t dimensions, size_t layers)
{
    self->dimensions = dimensions;
    self->layers = layers;
}

void nce_images_set_field(nce_images_options *self, size_t filter_side, size_t whitening_side)
{
    self->filter_side = filter_side;
    self->whitening_side = whitening_side;
}

void nce_images_set_intensity(nce_images_options *self, const char *name)
{
    self->intensity = name;
}

void nce_images_set_patches(nce_images_options *self, size_t patches)
{
    self->patches = patches;
}

void nce_images_set_holdout(nce_images_options *self, nce_picture_fn read, void *user, size_t count)
{
    self->holdout = (nce_picture_list){read, user, count};
}

void nce_images_set_checkpoint(nce_images_options *self, const nce_result *checkpoint)
{
    self->checkpoint = checkpoint;
}

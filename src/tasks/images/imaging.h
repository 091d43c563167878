/* What the steps of learning from pictures share. */
#ifndef NCE_TASKS_IMAGING_H
#define NCE_TASKS_IMAGING_H

#include "models/mixture.h"
#include "preprocess/patches.h"

#include <nce/images.h>

typedef struct nce_picture_list {
    nce_picture_fn read;
    void *user;
    size_t count;
} nce_picture_list;
#include "tasks/options.h"

struct nce_images_options {
    const nce_option *table;
    NCE_IMAGES_OPTIONS(NCE_OPTION_FIELD)
    nce_picture_list holdout;
    const nce_result *checkpoint;
};

typedef struct nce_imaging {
    nce_images_options options; /* with the defaults filled in */
    nce_patching patching;
    nce_model component, model;
    nce_picture_set training, held;
} nce_imaging;

/* sizes.c: fills in the defaults, checks the sizes and makes the model. */
nce_status nce_imaging_open(nce_context *context, const nce_images_options *options,
                            nce_imaging *self);

/* pictures.c. A picture of more than `most` pixels is cropped to its middle. */
nce_status nce_picture_load(nce_context *context, const nce_imaging *self, nce_picture_list list,
                            size_t index, size_t most, nce_picture *picture);
nce_status nce_load_picture_sets(nce_context *context, nce_picture_list list, nce_imaging *self);

/* objective.c: the loaded model's output on patches, or with no set, on noise. `rows` is padded. */
nce_status nce_patch_values(nce_context *context, const nce_imaging *self,
                            const nce_picture_set *set, uint64_t first, size_t rows,
                            double *values);
/* The paper's J on fixed rows. The second first moves c to its best value. */
nce_status nce_measure_objective(nce_context *context, nce_imaging *self,
                                 const nce_picture_set *set, const double *theta, size_t rows,
                                 double *objective);
nce_status nce_calibrate(nce_context *context, nce_imaging *self, double *theta, size_t rows,
                         double *objective);

/* train.c. If it is cancelled, it sets `checkpoint`. */
nce_status nce_train_on_patches(nce_context *context, nce_imaging *imaging, double **theta,
                                nce_result **checkpoint);

/* saved.c */
nce_status nce_save_imaging(nce_context *context, const nce_imaging *self, const double *theta);
nce_status nce_load_imaging(nce_context *context, const nce_result *fit, nce_imaging *self);

#endif

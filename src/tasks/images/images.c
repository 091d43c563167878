/* Learning from pictures, from start to end, and applying what was learned. */
#include "stats/distributions.h"
#include "tasks/images/imaging.h"
#include "tasks/predict.h"

#include <math.h>
#include <string.h>

enum { PREDICTED_PATCHES = 2048 };

static nce_status check_learning(nce_context *context, const nce_imaging *self)
{
    const double own = nce_result_number(context->result, nce_key_training_objective);
    const double held = nce_result_number(context->result, nce_key_holdout_objective);
    const bool learned = own > 0.01 - M_LN2;
    if (!learned)
        NCE_TRY(nce_warn(context, "the model cannot tell the patches from noise: draw more "
                                  "patches, or the pictures may be noise themselves"));
    if (learned && held < 2 * own - 0.02)
        NCE_TRY(nce_warn(context,
                         "J is far lower on the held-out pictures, %.3f against %.3f: they are of "
                         "another kind, or there are too few to train on",
                         held, own));
    NCE_TRY(nce_put_number(context, nce_key_pictures, (double)self->training.count));
    NCE_TRY(nce_put_number(context, nce_key_holdout_pictures, (double)self->held.count));
    return nce_put_number(context, nce_key_converged, learned);
}

static nce_status learn(nce_context *context, const nce_images_options *options,
                        nce_picture_list list, nce_result **checkpoint)
{
    nce_imaging self;
    double *theta;
    NCE_TRY(nce_imaging_open(context, options, &self));
    NCE_TRY(nce_load_picture_sets(context, list, &self));
    NCE_TRY(nce_learn_whitening(context, &self.patching, &self.training, self.options.filter_size));
    NCE_TRY(nce_train_on_patches(context, &self, &theta, checkpoint));
    NCE_TRY(check_learning(context, &self));
    return nce_save_imaging(context, &self, theta);
}

nce_status nce_images(nce_context *context, const nce_images_options *options, nce_picture_fn read,
                      void *user, size_t count, nce_result **fit)
{
    nce_result *checkpoint = NULL;
    NCE_TRY(nce_call_begin(context));
    const nce_status status = nce_call_end(
        context, learn(context, options, (nce_picture_list){read, user, count}, &checkpoint), fit);
    if (status == NCE_ERROR_CANCELLED)
        *fit = checkpoint;
    else
        nce_result_free(checkpoint);
    return status;
}

/* The model gives the log odds against the noise. That is uniform on a sphere of radius √cols, in
 * the plane where the mean is 0. */
static double log_area(const nce_imaging *self)
{
    return nce_direction_log_z(self->patching.cols - 1, 0) +
           (double)(self->patching.cols - 2) * log((double)self->patching.cols) / 2;
}

static nce_status predict_picture(nce_context *context, const nce_imaging *self,
                                  nce_picture_list list, size_t index, double *log_density)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_picture picture;
    double *values;
    NCE_NEW(context, values, PREDICTED_PATCHES);
    NCE_TRY(nce_context_progress(context, "predicting", (double)index / (double)list.count));
    NCE_TRY(nce_picture_load(context, self, list, index, UINT32_MAX, &picture));
    NCE_TRY(nce_append_text(context, nce_key_files, picture.name));
    if (picture.values)
        NCE_TRY(nce_patch_values(context, self, &(nce_picture_set){&picture, 1}, NCE_CHECKING_ROWS,
                                 PREDICTED_PATCHES, values));
    *log_density =
        picture.values
            ? context->kernels->sum(values, PREDICTED_PATCHES) / PREDICTED_PATCHES - log_area(self)
            : NAN;
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status predict(nce_context *context, const nce_result *fit, nce_picture_list list)
{
    const char *task;
    nce_imaging self;
    double *log_density;
    NCE_TRY(nce_saved_text(context, fit, nce_key_task, 0, &task));
    if (strcmp(task, "images") != 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "pictures need a model from nce images");
    NCE_TRY(nce_load_imaging(context, fit, &self));
    NCE_NEW(context, log_density, list.count);
    for (size_t i = 0; i < list.count; i++)
        NCE_TRY(predict_picture(context, &self, list, i, log_density + i));
    return nce_set_log_density(context, log_density, list.count);
}

nce_status nce_predict_pictures(nce_context *context, const nce_result *fit, nce_picture_fn read,
                                void *user, size_t count, nce_result **prediction)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, predict(context, fit, (nce_picture_list){read, user, count}),
                        prediction);
}

/* The log density of rows under a saved fit. */
#include "tasks/predict.h"

#include "models/mixture.h"
#include "tasks/fit/fitting.h"

#include <math.h>

typedef struct predicting {
    nce_model component, mixture;
    nce_frame frame;
    size_t *kept;
    double *log_density;
} predicting;

static nce_status load(nce_context *context, const nce_result *fit, predicting *self)
{
    const size_t cols = nce_result_rows(fit, "centre");
    const char *name;
    const nce_family *family;
    const double *centre, *transform, *theta;
    size_t k;
    NCE_TRY(nce_saved_text(context, fit, "model", 0, &name));
    if (nce_family_named(context, name, &family) != NCE_OK)
        return NCE_ERROR_INPUT;
    NCE_TRY(nce_saved_values(context, fit, "centre", cols, 1, &centre));
    NCE_TRY(nce_saved_values(context, fit, "transform", cols, cols, &transform));
    NCE_TRY(nce_saved_count(context, fit, "k", nce_result_rows(fit, "theta"), &k));
    NCE_TRY(nce_model_new(context, family, cols, k, &self->component));
    NCE_TRY(nce_saved_values(context, fit, "theta", k, self->component.size + 1, &theta));
    self->frame =
        (nce_frame){.cols = cols, .centre = (double *)centre, .matrix = (double *)transform};
    self->mixture = nce_mixture_of(&self->component, k);
    nce_model_load(&self->mixture, theta, 1, self->mixture.size);
    return NCE_OK;
}

static void predict_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const predicting *self = arguments;
    double *out = block->scratch, *work = out + block->padded;
    self->mixture.family->forward(&self->mixture, block, work, out);
    for (size_t i = 0; i < block->rows; i++)
        self->log_density[self->kept[block->first + i]] = out[i];
}

nce_status nce_predict_density(nce_context *context, const nce_result *fit, const nce_table *data)
{
    predicting self;
    size_t *columns;
    nce_source rows;
    NCE_TRY(load(context, fit, &self));
    NCE_TRY(nce_saved_columns(context, fit, data, self.frame.cols, &columns));
    NCE_TRY(nce_store_complete_rows(context, data, columns, self.frame.cols, &rows, &self.kept));
    NCE_TRY(nce_frame_apply(context, &self.frame, &rows));
    NCE_NEW(context, self.log_density, data->rows);
    for (size_t i = 0; i < data->rows; i++)
        self.log_density[i] = NAN;
    const nce_job job = {predict_block, &self, .scratch = 1 + self.mixture.work};
    NCE_TRY(nce_run(context, &job, &rows, 1, NULL));
    if (isnan(nce_result_number(fit, "log_z")))
        NCE_TRY(nce_warn(context, "the model has no log Z, so its log density is not normalized"));
    return nce_set_log_density(context, self.log_density, data->rows);
}

#include "models/density.h"

#include <math.h>
#include <string.h>

bool nce_density_is_whole(const nce_density *self)
{
    return !self->space.inside &&
           (self->component.family->domain || nce_space_is_all(&self->space, nce_is_real_line));
}

bool nce_density_is_exact(const nce_density *self)
{
    return self->component.family->exact && nce_density_is_whole(self) &&
           self->component.definition.units <= self->space.cols;
}

nce_status nce_density_report(nce_context *context, const nce_density *self, const double *theta,
                              double *out)
{
    const nce_model *part = &self->component;
    nce_allocation *mark = nce_memory_mark(context);
    memcpy(out, theta, nce_min(part->reported, part->size) * sizeof *out);
    out[part->reported] = 0;
    if (part->family->to_user)
        NCE_TRY(part->family->to_user(context, part, &self->coordinates, theta, out));
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_density_model(nce_context *context, const nce_density *self, size_t sets,
                             nce_model **mixture)
{
    NCE_NEW(context, *mixture, 2);
    NCE_TRY(nce_model_new(context, &self->component.definition, sets * self->k, *mixture + 1));
    **mixture = nce_mixture_of(*mixture + 1, self->k);
    if (self->theta)
        nce_model_load(*mixture, self->theta, 1, (*mixture)->size);
    return NCE_OK;
}

size_t nce_density_work(const nce_density *self, const nce_model *mixture)
{
    return mixture->work + self->space.cols + 1 + nce_space_work(&self->space);
}

void nce_density_forward(const nce_density *self, const nce_model *mixture, const nce_block *block,
                         double *work, double *out)
{
    const size_t n = block->padded;
    double *scaled = work + mixture->work * n, *within = scaled + self->space.cols * n;
    const nce_block rows = self->component.family->scaling == NCE_RAW
                               ? *block
                               : nce_coordinates_block(&self->coordinates, block, scaled);
    mixture->family->forward(mixture, &rows, work, out);
    nce_space_test(&self->space, block, within + n, within);
    for (size_t i = 0; i < n; i++)
        out[i] = within[i] == 0 || out[i] < -1e299 ? -INFINITY : out[i];
}

typedef struct applying {
    const nce_density *density;
    nce_model *mixture;
    double *log_density, *posterior;
} applying;

static void apply_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const applying *self = arguments;
    const size_t n = block->padded, k = self->density->k;
    double *out = block->scratch, *work = out + n;
    nce_density_forward(self->density, self->mixture, block, work, out);
    for (size_t i = 0; i < block->rows; i++) {
        self->log_density[block->first + i] = out[i];
        for (size_t c = 0; self->posterior && c < k; c++)
            self->posterior[(block->first + i) * k + c] = !isfinite(out[i]) ? NAN
                                                          : k > 1           ? work[c * n + i]
                                                                            : 1;
    }
}

nce_status nce_density_apply(nce_context *context, const nce_density *self, const nce_source *rows,
                             double *log_density, double *posterior)
{
    applying pass = {self, NULL, log_density, posterior};
    NCE_TRY(nce_density_model(context, self, 1, &pass.mixture));
    const nce_job job = {apply_block, &pass, .scratch = 1 + nce_density_work(self, pass.mixture),
                         .outputs = {nce_into_array(log_density, sizeof *log_density),
                                     nce_into_array(posterior, self->k * sizeof *posterior)}};
    return nce_run(context, &job, rows, 1, NULL);
}

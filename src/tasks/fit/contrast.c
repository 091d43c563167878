/* The noise of a fit: the user's own rows, or rows drawn from densities fitted to the data. */
#include "noise/noise.h"
#include "tasks/fit/fitting.h"

#include <math.h>

static nce_status read_noise(nce_context *context, nce_fitting *self)
{
    NCE_TRY(nce_store_rows(context, self, self->options->noise_rows, &self->sources[1]));
    const double ratio = nce_source_mass(self->sources + 1, 1) / nce_source_mass(self->sources, 1);
    for (size_t s = 0; s < 2; s++)
        context->kernels->shift(self->sources[s].offset, log(ratio),
                                nce_padded(self->sources[s].rows));
    return nce_result_add_text(context, context->result, "noise", "file");
}

/* With good noise, M rows cost m N / 2M nats against maximum likelihood, and move each estimate by
 * √(N/M) standard errors. The cap bounds the time of one pass. */
static double useful_rows(double data, double parameters)
{
    const double wanted = fmax(50000, fmax(300, 2 * parameters) * data);
    const double affordable = fmin(2e6, 2e8 / parameters);
    return fmax(data, fmin(wanted, affordable));
}

static nce_status draw_noise(nce_context *context, nce_fitting *self, const char **names,
                             size_t parameters)
{
    const size_t count = self->count - 1;
    const double data = nce_source_mass(self->sources, 1), ratio = self->options->noise_ratio;
    const double total = ratio > 0 ? ratio * data : useful_rows(data, (double)parameters);
    const double rows = round(total / (double)count);
    if (!(rows >= 2 && total * (double)(self->cols + 1) < 2e9))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a noise ratio of %g gives %.3g rows, which is too %s", total / data, total,
                        rows < 2 ? "few" : "many to hold");
    nce_noise *noises;
    NCE_NEW(context, noises, count);
    NCE_TRY(nce_context_progress(context, "drawing noise", 0));
    for (size_t l = 0; l < count; l++) {
        NCE_TRY(nce_noise_fit(context, names[l], self->sources, &noises[l]));
        NCE_TRY(nce_noise_draw(context, &noises[l], (size_t)rows, l, &self->sources[l + 1]));
        NCE_TRY(nce_result_add_text(context, context->result, "noise", names[l]));
    }
    return nce_noise_set_offsets(context, noises, count, self->sources);
}

nce_status nce_add_noise(nce_context *context, nce_fitting *self, const nce_source *data,
                         size_t parameters)
{
    const char **names;
    size_t count;
    NCE_TRY(nce_split(context, self->options->noise ? self->options->noise : "gaussian", &names,
                      &count));
    self->count = count + 1;
    NCE_NEW(context, self->sources, self->count);
    self->sources[0] = *data;
    self->sources[0].is_data = true;
    return self->options->noise_rows ? read_noise(context, self)
                                     : draw_noise(context, self, names, parameters);
}

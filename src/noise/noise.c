#include "noise/noise.h"

#include <math.h>
#include <string.h>

static const nce_noise_family *const families[] = {&nce_gaussian_noise, &nce_uniform_noise,
                                                   &nce_gmm_noise};

nce_status nce_noise_named(nce_context *context, const char *name, const nce_space *space,
                           nce_noise *self)
{
    *self = (nce_noise){.space = space, .cols = space->cols};
    if (strcmp(name, "auto") == 0)
        self->family =
            nce_space_is_all(space, nce_is_binary) ? &nce_autoregressive_noise : &nce_learned_noise;
    const char *known = "auto";
    for (size_t i = 0; i < NCE_LENGTH(families); i++) {
        self->family = strcmp(families[i]->name, name) ? self->family : families[i];
        NCE_FORMAT(context, &known, "%s, %s", known, families[i]->name);
    }
    if (!self->family)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "there is no noise '%s'; the noises are %s, ica and saved fits", name,
                        known);
    if ((self->family == &nce_gaussian_noise || self->family == &nce_gmm_noise) &&
        !nce_space_is_all(space, nce_is_linear))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "%s noise needs real, positive or bounded columns; use auto or uniform",
                        name);
    return NCE_OK;
}

nce_status nce_noise_fit(nce_context *context, const nce_source *data, nce_noise *self)
{
    NCE_TRY(self->family->fit(context, data, self));
    return self->family->open ? self->family->open(context, self) : NCE_OK;
}

typedef struct drawing {
    const nce_noise *noise;
    uint64_t seed, stream;
} drawing;

static void draw_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const drawing *self = arguments;
    if (self->noise->family->draw_block) {
        nce_draws draws = {self->seed, NCE_RANDOM_NOISE, self->stream << 8};
        self->noise->family->draw_block(self->noise, &draws, block, block->scratch);
        nce_source_write(block->source, block, block->scratch);
        return;
    }
    double *row = block->scratch;
    for (size_t i = block->first; i < block->first + block->padded; i++) {
        nce_random random = nce_random_stream(self->seed, NCE_RANDOM_NOISE, self->stream << 48 | i);
        self->noise->family->draw(self->noise, &random, row);
        for (size_t j = 0; j < self->noise->cols; j++)
            nce_source_column(block->source, j)[i] = row[j];
    }
}

nce_status nce_noise_draw(nce_context *context, const nce_noise *self, size_t rows, uint64_t stream,
                          nce_source *drawn)
{
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows, self->cols, drawn));
    drawn->only_for_jobs = true;
    const drawing pass = {self, context->seed, stream};
    const nce_job job = {draw_block, &pass, .scratch = self->cols + self->work};
    return nce_run(context, &job, drawn, 1, NULL);
}

typedef struct blend {
    const nce_noise *noises;
    size_t count;
    double *log_ratios; /* of each noise's rows to the data's */
} blend;

static void offset_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const blend *self = arguments;
    const size_t n = block->padded;
    double *terms = block->scratch, *work = terms + self->count * n;
    for (size_t l = 0; l < self->count; l++) {
        self->noises[l].family->log_density(&self->noises[l], block, work, terms + l * n);
        block->kernels->shift(terms + l * n, self->log_ratios[l], n);
    }
    block->kernels->softmax(terms, block->source->offset + block->first, self->count, n);
}

nce_status nce_noise_set_offsets(nce_context *context, const nce_noise *noises, size_t count,
                                 nce_source *sources)
{
    blend pass = {noises, count};
    NCE_NEW(context, pass.log_ratios, count);
    nce_job job = {offset_block, &pass, .scratch = count};
    for (size_t l = 0; l < count; l++) {
        job.scratch = nce_max(job.scratch, count + noises[l].work);
        pass.log_ratios[l] =
            log(nce_total_weight(sources + l + 1, 1) / nce_total_weight(sources, 1));
    }
    for (size_t s = 0; s <= count; s++) {
        NCE_NEW(context, sources[s].offset, nce_padded(sources[s].rows));
        job.outputs[0] = nce_into_offsets(&sources[s]);
        NCE_TRY(nce_run(context, &job, &sources[s], 1, NULL));
    }
    return NCE_OK;
}

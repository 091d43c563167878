/* The covariance of windows within patches, which are cut as they are summed. */
#include "core/linalg.h"
#include "preprocess/patches.h"

#include <math.h>
#include <string.h>

enum { FIELD_PATCHES = 4000, WINDOWS = 8 };
/* A patch of which whitening leaves less than this share is flat but for its rim. */
static const double FAINT = 1e-5;

typedef struct windows {
    const nce_patching *patching;
    const nce_picture_set *set;
    size_t side;
    double gain; /* the filter's, on white pixels */
} windows;

/* Writes one patch's windows into vectors that are `stride` apart. Each patch is standardized after
 * whitening, so it counts by the inverse of its whitened variance. */
static void cut_windows(const windows *self, const nce_kernels *kernels, size_t number,
                        float *patch, double *out, size_t stride)
{
    const nce_patching *patching = self->patching;
    const size_t side = patching->side, room = nce_patch_room(patching),
                 starts = side - self->side + 1;
    nce_random random = nce_random_stream(patching->seed, NCE_RANDOM_PROBE, number);
    nce_cut_patch(patching, self->set, NCE_WHITENING_ROWS + number, patch);
    const double least = FAINT * self->gain * nce_remove_mean(patch, side * side);
    const double variance =
        nce_filter_patch(patching, kernels, patch, patch + room, patch + 2 * room);
    const double scale = variance > least ? 1 / sqrt(variance) : 0;
    for (size_t w = 0; w < WINDOWS; w++) {
        const size_t start = (size_t)(nce_random_uniform(&random) * (double)(starts * starts));
        const float *corner = patch + start / starts * side + start % starts;
        for (size_t j = 0; j < self->side * self->side; j++)
            out[j * stride + w] = scale * corner[j / self->side * side + j % self->side];
    }
}

/* A row is a patch, so the block's windows fill its vectors WINDOWS times. The sums are of the
 * products of their pixels, and then of the pixels. */
static void window_block(const void *arguments, const nce_block *block, double *sums)
{
    _Static_assert(FIELD_PATCHES % NCE_LANES == 0 && NCE_LANES % WINDOWS == 0, "no padding");
    const windows *self = arguments;
    const size_t n = block->rows, pixels = self->side * self->side;
    double *weights = block->scratch, *values = weights + n, *spare = values + pixels * n;
    float *patch = (float *)(spare + pixels * n);
    const nce_block filled = nce_block_of_vectors(block, values, pixels);
    nce_block_weights(block, weights);
    memset(patch, 0, 3 * nce_patch_room(self->patching) * sizeof *patch);
    for (size_t i = 0; i < n; i++) {
        cut_windows(self, block->kernels, block->first + i, patch, values + i * WINDOWS % n, n);
        if ((i + 1) * WINDOWS % n == 0) {
            nce_block_add_gram(block, values, pixels, weights, spare, sums, pixels);
            nce_block_accumulate(&filled, weights, 1, sums + pixels * pixels, 0);
        }
    }
}

nce_status nce_measure_windows(nce_context *context, const nce_patching *self,
                               const nce_picture_set *set, size_t side, double *moments)
{
    const size_t pixels = side * side, reach = self->filter_side;
    const windows pass = {self, set, side,
                          nce_dot(self->whitening.matrix, self->whitening.matrix, reach * reach)};
    const nce_job job = {window_block, &pass, pixels * (pixels + 1),
                         1 + 2 * pixels + 3 * nce_patch_room(self) / NCE_LANES};
    const nce_source patches = {FIELD_PATCHES, .weight = 1.0 / (FIELD_PATCHES * WINDOWS)};
    NCE_TRY(nce_run(context, &job, &patches, 1, moments));
    nce_mirror_lower(moments, pixels);
    const double *mean = moments + pixels * pixels;
    for (size_t j = 0; j < pixels; j++)
        nce_add_scaled(moments + j * pixels, -mean[j], mean, pixels);
    return NCE_OK;
}

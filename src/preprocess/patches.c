/* Patches and noise, made as the engine reads them. Both end on one sphere: mean 0 and variance 1.
 */
#include "preprocess/patches.h"

#include "core/random.h"
#include "engine/dense.h"

#include <string.h>

enum { COVARIANCE_ROWS = 100000 };

static bool copy_patch(const nce_picture *picture, size_t side, size_t corner, bool mirrored,
                       float *restrict patch)
{
    const float *restrict line = picture->values + corner, first = *line;
    bool differences = false;
    for (size_t y = 0; y < side; y++) /* all lines at once, since each is far from the last */
        for (size_t x = 0; x < side + NCE_LANES; x += NCE_LANES)
            __builtin_prefetch(line + y * picture->width + x);
    for (size_t y = 0; y < side; y++, line += picture->width)
        if (mirrored)
            for (size_t x = 0; x < side; x++)
                patch[y * side + x] = line[side - 1 - x] - first;
        else
            for (size_t x = 0; x < side; x++)
                patch[y * side + x] = line[x] - first;
    for (size_t j = 0; j < side * side && !differences; j++)
        differences = patch[j] != 0;
    return differences;
}

static size_t pick(nce_random *random, size_t count)
{
    return (size_t)(nce_random_uniform(random) * (double)count);
}

void nce_cut_patch(const nce_patching *self, const nce_picture_set *set, uint64_t row, float *patch)
{
    const size_t side = self->side;
    nce_random random = nce_random_stream(self->seed, NCE_RANDOM_PATCH, row);
    const nce_picture *picture = &set->pictures[pick(&random, set->count)];
    size_t corner;
    do {
        corner = picture->corners ? picture->corners[pick(&random, picture->corner_count)]
                                  : pick(&random, picture->height - side + 1) * picture->width;
        corner += picture->corners ? 0 : pick(&random, picture->width - side + 1);
    } while (!copy_patch(picture, side, corner, set->mirrored && row % 2, patch));
}

double nce_remove_mean(float *patch, size_t pixels)
{
    double mean = 0, squares = 0;
    for (size_t j = 0; j < pixels; j++)
        mean += patch[j] / (double)pixels;
    for (size_t j = 0; j < pixels; j++) {
        patch[j] -= (float)mean;
        squares += patch[j] * patch[j];
    }
    return squares / (double)pixels;
}

/* Beyond the pixels, there is room for what vector loops read and the noise's draws write. */
size_t nce_patch_room(const nce_patching *self)
{
    return nce_padded(self->side * self->side) + (size_t)5 * NCE_LANES;
}

double nce_filter_patch(const nce_patching *self, const nce_kernels *kernels, const float *patch,
                        float *spare, float *out)
{
    const size_t side = self->side, reach = self->filter_side, valid = side - reach + 1;
    kernels->float_loops->correlate(spare, patch, side, self->packed, reach,
                                    nce_padded((valid - 1) * side + valid));
    for (size_t y = 0; y < valid; y++)
        memcpy(out + y * valid, spare + y * side, valid * sizeof *out);
    return kernels->float_loops->standardize(out, self->cols);
}

static void make_patches(const nce_maker *maker, const nce_block *block, float *rows, float *spare)
{
    const nce_patches *self = maker->arguments;
    const nce_patching *patching = self->patching;
    const size_t room = nce_patch_room(patching), side = patching->side,
                 width = nce_padded(patching->cols);
    for (size_t i = 0; i < block->rows; i++) {
        float *patch = spare + (patching->filter_side ? 0 : i * room);
        nce_cut_patch(patching, self->set, maker->first + block->first + i, patch);
        if (patching->filter_side)
            nce_filter_patch(patching, block->kernels, patch, patch + room,
                             rows + i * block->stride);
    }
    if (patching->filter_side)
        return;
    block->kernels->floats->combine(&(nce_product){block->rows, width, side * side, spare,
                                                   patching->packed, NULL, room, width,
                                                   block->stride, .out = rows});
    for (size_t i = 0; i < block->rows; i++)
        block->kernels->float_loops->standardize(rows + i * block->stride, patching->cols);
}

static void make_noise(const nce_maker *maker, const nce_block *block, float *rows, float *spare)
{
    const nce_patching *patching = ((const nce_patches *)maker->arguments)->patching;
    const size_t quarter = nce_padded((patching->cols + 3) / 4);
    for (size_t i = 0; i < block->rows; i++, rows += block->stride) {
        const uint64_t row = maker->first + block->first + i;
        block->kernels->float_loops->normals(spare, patching->seed, row << 12, NCE_RANDOM_NOISE,
                                             quarter);
        memcpy(rows, spare, patching->cols * sizeof *rows);
        block->kernels->float_loops->standardize(rows, patching->cols);
    }
}

void nce_patches_open(const nce_patching *patching, const nce_picture_set *set, uint64_t first,
                      size_t rows, nce_patches *self)
{
    const size_t block_rows = patching->block_rows;
    *self = (nce_patches){patching,
                          set,
                          {set ? make_patches : make_noise, self, first, nce_patch_room(patching),
                           block_rows, block_rows, set ? NULL : &patching->seed},
                          {rows, patching->cols, NCE_FEATURES, .maker = &self->maker,
                           .is_data = set != NULL, .weight = 1}};
}

nce_status nce_pack_whitening(nce_context *context, nce_patching *self)
{
    const nce_whitening *w = &self->whitening;
    const size_t width = self->filter_side ? 1 : nce_padded(w->outputs);
    NCE_NEW(context, self->packed, w->inputs * width);
    nce_dense_pack_transposed(self->packed, width, w->matrix, w->outputs, w->inputs);
    return NCE_OK;
}

static void make_raw_patches(const nce_maker *maker, const nce_block *block, float *rows,
                             float *spare)
{
    (void)spare;
    const nce_patches *self = maker->arguments;
    memset(rows, 0, block->rows * block->stride * sizeof *rows);
    for (size_t i = 0; i < block->rows; i++, rows += block->stride) {
        nce_cut_patch(self->patching, self->set, maker->first + block->first + i, rows);
        nce_remove_mean(rows, block->cols);
    }
}

nce_status nce_learn_whitening(nce_context *context, nce_patching *self, const nce_picture_set *set,
                               size_t inner)
{
    const nce_maker maker = {
        make_raw_patches,    &(nce_patches){self, set}, NCE_WHITENING_ROWS, 0, 256,
        COVARIANCE_ROWS / 16};
    const nce_source raw = {COVARIANCE_ROWS, self->whitening.inputs, NCE_FEATURES, .maker = &maker,
                            .weight = 1};
    size_t rank = self->cols, unused;
    NCE_TRY(nce_context_progress(context, "whitening", 0));
    NCE_TRY(self->filter_side ? nce_learn_filter(context, self, set, inner)
                              : nce_whitening_fit(context, &raw, &self->whitening, &rank, &unused));
    if (rank < self->cols)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "the patches vary in fewer than %zu dimensions: the pictures are too plain, or too few",
            self->cols);
    return nce_pack_whitening(context, self);
}

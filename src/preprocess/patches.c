/* Patches and noise, made as the engine reads them. Both end on one sphere: mean 0 and variance 1.
 */
#include "preprocess/patches.h"

#include "core/linalg.h"
#include "core/random.h"
#include "engine/dense.h"

#include <math.h>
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
    const bool mirrored = set->mirrored && row % 2;
    nce_random random =
        nce_random_stream(self->seed, NCE_RANDOM_PATCH, row - (mirrored && !self->filter_side));
    const nce_picture *picture = &set->pictures[pick(&random, set->count)];
    size_t corner;
    do {
        corner = picture->corners ? picture->corners[pick(&random, picture->corner_count)]
                                  : pick(&random, picture->height - side + 1) * picture->width;
        corner += picture->corners ? 0 : pick(&random, picture->width - side + 1);
    } while (!copy_patch(picture, side, corner, mirrored, patch));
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

static void make_filtered(const nce_maker *maker, const nce_block *block, float *rows, float *spare)
{
    const nce_patches *self = maker->arguments;
    for (size_t i = 0; i < block->rows; i++) {
        nce_cut_patch(self->patching, self->set, maker->first + block->first + i, spare);
        nce_filter_patch(self->patching, block->kernels, spare,
                         spare + nce_patch_room(self->patching), rows + i * block->stride);
    }
}

static void make_projected(const nce_maker *maker, const nce_block *block, float *rows,
                           float *spare)
{
    const nce_patches *self = maker->arguments;
    const nce_patching *patching = self->patching;
    const size_t room = nce_patch_room(patching), width = nce_padded(patching->cols);
    for (size_t i = 0; i < block->rows; i++)
        nce_cut_patch(patching, self->set, maker->first + block->first + i, spare + i * room);
    block->kernels->floats->combine(&(nce_product){block->rows, width, patching->whitening.inputs,
                                                   spare, patching->packed, NULL, room, width,
                                                   block->stride, .out = rows});
    for (size_t i = 0; i < block->rows; i++)
        block->kernels->float_loops->standardize(rows + i * block->stride, patching->cols);
}

/* The left half of the sum of a patch and its mirror image, and then that of their difference. */
static void fold(const float *restrict patch, size_t side, float *restrict out)
{
    const size_t half = (side + 1) / 2;
    for (size_t y = 0; y < side; y++, patch += side, out += half)
        for (size_t x = 0; x < half; x++) {
            out[x] = patch[x] + patch[side - 1 - x];
            out[side * half + x] = patch[x] - patch[side - 1 - x];
        }
}

/* The same rows of a mirrored set, for a quarter of the products. The rows are even in number. */
static void make_pairs(const nce_maker *maker, const nce_block *block, float *rows, float *spare)
{
    const nce_patches *self = maker->arguments;
    const nce_patching *patching = self->patching;
    const nce_float_loops *loops = block->kernels->float_loops;
    const size_t room = nce_patch_room(patching), side = patching->side, pairs = block->rows / 2,
                 half = side * ((side + 1) / 2), stride = block->stride;
    float *patch = spare + pairs * room;
    for (size_t i = 0; i < pairs; i++) {
        nce_cut_patch(patching, self->set, maker->first + block->first + 2 * i, patch);
        fold(patch, side, spare + i * room);
    }
    for (size_t odd = 0; odd < 2; odd++) {
        const size_t width = nce_padded(odd ? patching->cols - patching->evens : patching->evens);
        block->kernels->floats->combine(
            &(nce_product){pairs, width, half, spare + odd * half, patching->halves[odd], NULL,
                           room, width, 2 * stride, .out = rows + odd * patching->evens});
    }
    for (size_t i = 0; i < pairs; i++, rows += 2 * stride) {
        loops->multiply(rows + stride, rows, patching->parities, 1, nce_padded(patching->cols));
        loops->standardize(rows, patching->cols);
        loops->standardize(rows + stride, patching->cols);
    }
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
                          {!set                    ? make_noise
                           : patching->filter_side ? make_filtered
                           : set->mirrored         ? make_pairs
                                                   : make_projected,
                           self, first, nce_patch_room(patching), block_rows, block_rows,
                           set ? NULL : &patching->seed},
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

/* Patches come with their mirror images, so each principal axis is even or odd, but for rounding.
 * Makes it exactly so, and returns whether it is odd. */
static bool round_to_parity(double *axis, size_t side, double *image)
{
    const size_t pixels = side * side;
    const double square = nce_dot(axis, axis, pixels);
    for (size_t j = 0; j < pixels; j++)
        image[j] = axis[j + side - 1 - 2 * (j % side)];
    const bool odd = nce_dot(axis, image, pixels) < 0;
    nce_add_scaled(axis, odd ? -1 : 1, image, pixels);
    nce_scale(axis, sqrt(square / nce_dot(axis, axis, pixels)), pixels);
    return odd;
}

static nce_status sort_by_parity(nce_context *context, nce_patching *self)
{
    const size_t side = self->side, pixels = side * side, half = (side + 1) / 2;
    double *sorted;
    size_t odds = 0;
    NCE_NEW(context, sorted, (self->cols + 1) * pixels);
    for (size_t d = 0; d < self->cols; d++) {
        double *axis = self->whitening.matrix + d * pixels;
        const bool odd = round_to_parity(axis, side, sorted + self->cols * pixels);
        memcpy(sorted + (odd ? self->cols - ++odds : self->evens++) * pixels, axis,
               pixels * sizeof *axis);
    }
    self->whitening.matrix = sorted;
    NCE_NEW(context, self->parities, nce_padded(self->cols));
    for (size_t odd = 0; odd < 2; odd++) {
        const size_t first = odd * self->evens, count = odd ? odds : self->evens;
        NCE_NEW(context, self->halves[odd], side * half * nce_padded(count));
        for (size_t d = 0; d < count; d++) {
            self->parities[first + d] = odd ? -1 : 1;
            for (size_t j = 0; j < side * half; j++) /* folding counts a middle column twice */
                self->halves[odd][j * nce_padded(count) + d] =
                    (float)sorted[(first + d) * pixels + j / half * side + j % half] /
                    (2 * (j % half) + 1 == side ? 2.0F : 1);
        }
    }
    return NCE_OK;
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
    NCE_TRY(self->filter_side ? NCE_OK : sort_by_parity(context, self));
    return nce_pack_whitening(context, self);
}

/* From pictures to whitened patches on a sphere, and noise on the same sphere. */
#ifndef NCE_PREPROCESS_PATCHES_H
#define NCE_PREPROCESS_PATCHES_H

#include "preprocess/whitening.h"

typedef struct nce_picture {
    const char *name;
    size_t height, width;
    float *values;     /* NULL if it has no patch that is not flat */
    uint32_t *corners; /* where most patches are flat, the first pixel of each other one */
    size_t corner_count;
    uint64_t hash;
    bool cropped;
} nce_picture;

typedef struct nce_picture_set {
    nce_picture *pictures;
    size_t count;
    bool mirrored; /* every other patch is; with principal axes, it is the one before */
} nce_picture_set;

typedef struct nce_patching {
    size_t side, cols;  /* of a patch, and its values once it is whitened */
    size_t filter_side; /* of the one filter that whitens it; 0 for principal axes */
    size_t block_rows;
    uint64_t seed;
    nce_whitening whitening; /* a filter has one output */
    float *packed;           /* the same, as the kernels take it */
    /* Principal axes that were learned here are even or odd under mirroring, the even ones first.
     * `halves` has the left half of each kind, packed, and `parities` their 1 or −1. */
    size_t evens;
    float *halves[2], *parities;
} nce_patching;

/* Rows are numbered, and each number always gives the same row. */
#define NCE_WHITENING_ROWS ((uint64_t)1 << 48)
#define NCE_CHECKING_ROWS ((uint64_t)2 << 48)

typedef struct nce_patches {
    const nce_patching *patching;
    const nce_picture_set *set; /* NULL for noise */
    nce_maker maker;
    nce_source source;
} nce_patches;

/* A random patch that is not flat, less its first pixel. */
void nce_cut_patch(const nce_patching *self, const nce_picture_set *set, uint64_t row,
                   float *patch);
/* Returns the variance. */
double nce_remove_mean(float *patch, size_t pixels);
/* The filter on one patch, standardized. Returns the variance before that. Both `patch` and
 * `spare` hold nce_patch_room floats. */
double nce_filter_patch(const nce_patching *self, const nce_kernels *kernels, const float *patch,
                        float *spare, float *out);
size_t nce_patch_room(const nce_patching *self);
/* Whitened patches on the sphere, or noise on it. The struct must stay where it is. */
void nce_patches_open(const nce_patching *patching, const nce_picture_set *set, uint64_t first,
                      size_t rows, nce_patches *self);
/* Fits the whitening. A filter is to leave windows of the side `inner` white. */
nce_status nce_learn_whitening(nce_context *context, nce_patching *self, const nce_picture_set *set,
                               size_t inner);
/* Call it after each change to the whitening. */
nce_status nce_pack_whitening(nce_context *context, nce_patching *self);

/* whitening_filter.c */
nce_status nce_learn_filter(nce_context *context, nce_patching *self, const nce_picture_set *set,
                            size_t inner);
/* windows.c: for square windows, under the present filter. `moments` gets their covariance, and
 * after it their mean. */
nce_status nce_measure_windows(nce_context *context, const nce_patching *self,
                               const nce_picture_set *set, size_t side, double *moments);

#endif

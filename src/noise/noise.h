/* A noise: a density that is fitted to the data, and can be both drawn from and evaluated. */
#ifndef NCE_NOISE_NOISE_H
#define NCE_NOISE_NOISE_H

#include "engine/draws.h"
#include "models/density.h"

typedef struct nce_noise nce_noise;

/* All work in the data's own units. */
typedef struct nce_noise_family {
    const char *name;
    /* Sets `work` and `state`; or, if the noise can be saved, only `values` and `count`. */
    nce_status (*fit)(nce_context *context, const nce_source *data, nce_noise *self);
    /* For those: sets `work` and `state` from the values, which may come from a damaged file. */
    nce_status (*open)(nce_context *context, nce_noise *self);
    /* `row` has room for `cols` + `work` numbers. */
    void (*draw)(const nce_noise *self, nce_random *random, double *row);
    void (*log_density)(const nce_noise *self, const nce_block *block, double *work, double *out);
    /* In place of `draw`: gives a block's `cols` vectors, which `work` more follow. */
    void (*draw_block)(const nce_noise *self, nce_draws *draws, const nce_block *block,
                       double *out);
} nce_noise_family;

struct nce_noise {
    const nce_noise_family *family;
    const nce_space *space;
    size_t cols, work; /* `work` counts vectors */
    size_t modes;      /* at least this many are expected of the data */
    double *values;
    size_t count;
    void *state;
};

extern const nce_noise_family nce_gaussian_noise, nce_uniform_noise, nce_gmm_noise,
    nce_learned_noise, nce_autoregressive_noise;

/* "auto" picks the family that suits the space. The error lists the names. */
nce_status nce_noise_named(nce_context *context, const char *name, const nce_space *space,
                           nce_noise *self);
nce_status nce_noise_fit(nce_context *context, const nce_source *data, nce_noise *self);
/* fitted.c: fails unless the density can be sampled exactly. */
nce_status nce_noise_of_density(nce_context *context, const nce_density *density, nce_noise *self);

/* Each `stream` gives other rows. They are only for jobs. */
nce_status nce_noise_draw(nce_context *context, const nce_noise *self, size_t rows, uint64_t stream,
                          nce_source *drawn);
/* sources[0] is the data, and sources[l + 1] was drawn from noises[l]. Gives every row the offset
 * log Σ_l M_l n_l / N, which is all that several noises change (2019, Theorem 2). */
nce_status nce_noise_set_offsets(nce_context *context, const nce_noise *noises, size_t count,
                                 nce_source *sources);

#endif

/* The exponential families that a learned noise multiplies together, each on some coded columns. */
#ifndef NCE_NOISE_FACTORS_H
#define NCE_NOISE_FACTORS_H

#include "core/random.h"
#include "noise/coding.h"

typedef struct nce_factor nce_factor;

/* The statistics are the factor's columns, and for a normal their products too. */
typedef struct nce_factor_kind {
    /* From the statistics' means, gives the natural parameters and a sampler for a distribution
     * that is `spread` times as wide. Returns log Z. */
    double (*derive)(const nce_factor *self, const double *means, double spread, double *natural,
                     double *sampler);
    void (*draw)(const nce_factor *self, const double *sampler, nce_random *random, double *coded);
} nce_factor_kind;

struct nce_factor {
    const nce_factor_kind *kind;
    size_t column, cols; /* in a coded row */
    size_t at, width;    /* among the statistics */
    size_t sampler;      /* where its sampler begins */
    double scale, shape; /* of a count */
};

typedef struct nce_factors {
    nce_factor *list;
    size_t count, width, sampler_size;
} nce_factors;

nce_status nce_factors_new(nce_context *context, const nce_coding *coding, nce_factors *self);
void nce_factors_statistics(const nce_factors *self, const nce_block *coded, double *out);
double nce_factors_derive(const nce_factors *self, const double *means, double spread,
                          double *natural, double *sampler);
void nce_factors_draw(const nce_factors *self, const double *sampler, nce_random *random,
                      double *coded);

/* Changes the means so that every angle and unit vector is uniform. */
void nce_factors_flatten(const nce_factors *self, double *means);

#endif

/* The form that ising, potts, torus, gaussian and mixed share: log p̃ = Σ_i h_i t_i + Σ_{j<i} J_ij
 * t_i t_j, over the statistics t of all sites, with no J within a site. θ holds h, and then the
 * rows of J.
 */
#ifndef NCE_MODELS_PAIRWISE_H
#define NCE_MODELS_PAIRWISE_H

#include "models/density.h"

typedef struct nce_pairwise {
    const nce_site_kind *kind;
    size_t cols, width, size; /* the sites, their statistics, and the parameters */
    size_t widest;            /* the most statistics of a site */
    nce_site *sites;
    size_t *begins;   /* where each row of J begins in θ, and where the last ends */
    bool *is_coupled; /* of each statistic; J is 0 for the others */
    bool is_discrete, has_squares;
} nce_pairwise;

nce_status nce_pairwise_new(nce_context *context, const nce_site_kind *kind,
                            const nce_definition *definition, nce_pairwise *self);
/* That of a density, in its coordinates, which must not mix its columns. */
nce_status nce_pairwise_of(nce_context *context, const nce_density *density, nce_pairwise *self);

static inline bool nce_has_categories(const nce_pairwise *self)
{
    return self->kind == &nce_category_site;
}

static inline size_t nce_row_length(const nce_pairwise *self, size_t i)
{
    return self->begins[i + 1] - self->begins[i];
}

/* Copies between this θ and that of the family. They differ only for sites with a square. */
void nce_pairwise_to_family(const nce_pairwise *self, const double *theta, double *out);
void nce_pairwise_from_family(const nce_pairwise *self, const double *theta, double *out);
/* Adds sign · J · means to the fields. With −1, a θ for centred statistics becomes one for plain
 * ones. */
void nce_shift_fields(const nce_pairwise *self, const double *means, double sign, double *theta);

/* Writes J as a symmetric square, and leaves its blocks on the diagonal. */
void nce_unfold_couplings(const nce_pairwise *self, const double *theta, double *square);
/* A site's strip is its columns of that square, as floats in padded rows. */
static inline size_t nce_strip_width(const nce_pairwise *self)
{
    return (self->widest + 7) / 8 * 8;
}
void nce_fill_strip(const nce_pairwise *self, const double *theta, size_t site, float *strip);
/* Rows of categories name a strip's rows in long lists of codes. All `rows` have one for the first
 * few sites, then one for the next, and so on: so that part of the strip stays in the first cache.
 */
static inline size_t nce_count_codes(const nce_pairwise *self, size_t rows)
{
    return (self->cols + NCE_LONG_LIST - 1) / NCE_LONG_LIST * NCE_LONG_LIST * rows;
}
void nce_set_codes(const nce_pairwise *self, size_t site, const double *x, size_t rows,
                   uint16_t *codes);
/* Adds to each row of `out` the strip's rows that it names. */
void nce_gather_strip(const nce_pairwise *self, const nce_kernels *kernels, const uint16_t *codes,
                      size_t rows, const float *strip, float *out);

/* The statistics of rows, less `means` unless those are NULL. The second keeps the rows' weights.
 */
void nce_expand_block(const nce_pairwise *self, const nce_block *block, const double *means,
                      double *out);
nce_status nce_expand_rows(nce_context *context, const nce_pairwise *self, const nce_source *rows,
                           const double *means, nce_source *statistics);
/* Their means and variances. */
nce_status nce_measure_statistics(nce_context *context, const nce_pairwise *self,
                                  const nce_source *rows, double **means, double **variances);
/* The log Z of the fields alone: of one site's own, with NCE_SITE_SPARE more short vectors than it
 * has statistics; and of all. */
double nce_site_log_z(const nce_site *site, const nce_kernels *kernels, const double *fields,
                      double *spare);
nce_status nce_independent_log_z(nce_context *context, const nce_pairwise *self,
                                 const double *fields, double *log_z);

#endif

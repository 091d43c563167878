/* Rows with missing cells. Such rows are stored with some value of the domain in each gap, beside a
 * source of the same shape that is 1 in the gaps. A row's likelihood is its density summed over
 * them, which is right if the chance of a gap depends only on observed cells (Rubin 1976). */
#ifndef NCE_GAPS_GAPS_H
#define NCE_GAPS_GAPS_H

#include "models/density.h"

static inline bool nce_is_gap(const nce_source *gaps, size_t row, size_t column)
{
    return gaps && nce_source_column(gaps, column)[row] != 0;
}

/* patterns.c. On a sphere the other cells settle a gap; and chains do not see point masses. */
bool nce_has_marginals(const nce_density *density);
/* Marks the cells that are NaN, and gives NULL if there is none. */
nce_status nce_find_gaps(nce_context *context, const nce_source *rows, const nce_source **gaps);
size_t nce_count_gaps(const nce_source *gaps, size_t row);
/* For each two columns, the share of the rows' weight in which both are seen. */
nce_status nce_share_together(nce_context *context, const nce_source *rows, const nce_source *gaps,
                              double **shares);
/* The ways to fill a row's gaps, which may be infinitely many. */
double nce_count_completions(const nce_space *space, const nce_source *gaps, size_t row);
/* All those within the region, row after row, for the chosen rows or else the first `count`. */
nce_status nce_list_completions(nce_context *context, const nce_space *space,
                                const nce_source *rows, const nce_source *gaps,
                                const size_t *chosen, size_t count, nce_source *completed,
                                size_t **owners);

/* donors.c: values to start from. The first takes each from a like row; every column must have one.
 * The second tries other rows, until the filled ones are within the space. */
nce_status nce_fill_from_donors(nce_context *context, const nce_source *rows,
                                const nce_source *gaps);
nce_status nce_refill_outside(nce_context *context, const nce_space *space, const nce_source *rows,
                              const nce_source *gaps);

/* What a density says of such rows. Each pointer but the first may be NULL. */
typedef struct nce_gap_scores {
    double *log_density,
        *posterior;           /* of the observed cells; the first is NaN if it is not found */
    const nce_source *filled; /* with means, or likeliest categories */
    bool draws;               /* or else with a draw for each row */
    double error;             /* that simulation leaves in the weighted total */
} nce_gap_scores;

/* scores.c. Gaps that cannot be summed are annealed. A graph's chains start from the fields `base`,
 * and other models' need some rows that are `typical`. */
typedef struct nce_gap_annealing {
    const double *base;
    const nce_source *typical;
    size_t chains; /* for each row */
} nce_gap_annealing;

bool nce_gaps_need_annealing(const nce_density *density, const nce_source *gaps);
nce_status nce_score_gaps(nce_context *context, const nce_density *density, const nce_source *rows,
                          const nce_source *gaps, nce_gap_annealing annealing, nce_gap_scores *out);

/* normals.c: a mixture of normals, whose gaps have closed forms. */
typedef struct nce_normals {
    size_t cols, k;
    double *levels; /* each component's log density at its mean, with its weight */
    double *means, *precisions;
} nce_normals;

bool nce_is_normal(const nce_density *density);
nce_status nce_normals_new(nce_context *context, size_t cols, size_t k, nce_normals *self);
/* Sets a component's level from its precision, or to NaN if that is not positive definite. */
nce_status nce_weigh_normal(nce_context *context, const nce_normals *self, size_t component,
                            double weight);
nce_status nce_normals_of(nce_context *context, const nce_density *density, nce_normals *self);
nce_status nce_score_normals(nce_context *context, const nce_normals *self, const nce_source *rows,
                             const nce_source *gaps, const nce_gap_scores *out);
/* A step of EM (Dempster, Laird and Rubin 1977). It gives the log-likelihood, each component's
 * total weight and covariance, and moves the means. `gaps` may be NULL. */
nce_status nce_expect_moments(nce_context *context, const nce_normals *self, const nce_source *rows,
                              const nce_source *gaps, double *log_likelihood, double *weights,
                              double *covariances);

#endif

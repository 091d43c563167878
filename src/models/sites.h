/* A site is one column of a pairwise model. Given the other columns, its log density is the sum of
 * its statistics times their fields, less a log Z. */
#ifndef NCE_MODELS_SITES_H
#define NCE_MODELS_SITES_H

#include "engine/block.h"

typedef struct nce_site {
    size_t first, count; /* its statistics, among those of all sites */
    size_t levels;       /* its values, evenly spaced from `low` to `high`; 0 if it is continuous */
    double low, high;
    const struct nce_site_kind *kind;
    size_t coupled;      /* that many of its first statistics meet the couplings */
    const double *table; /* for nce_table_site: each level's statistics */
    bool has_indicators; /* those are, but for a first that is linear, of the levels from the second
                            on */
} nce_site;

enum { NCE_MOST_LEVELS = 64, NCE_SITE_SPARE = 72 }; /* of a table site; vectors */

/* Fields and statistics are `count` vectors. */
typedef struct nce_site_kind {
    size_t count;    /* 0 if it goes by the column */
    size_t levels;   /* if they are the same in every column */
    bool has_square; /* the statistics are x and x², of which couplings meet only the first */
    size_t cost;     /* of a draw, for each statistic, in multiplications */
    void (*expand)(const nce_site *self, const nce_block *block, const double *x, double *out);
    /* Replaces the fields by the statistics' means. `covariance`, count × count vectors, may be
     * NULL. */
    void (*normalize)(const nce_site *self, const nce_block *block, double *fields, double *log_z,
                      double *covariance, double *spare);
    /* A step that keeps that density, and spoils the fields. A discrete site takes one vector of
     * uniform numbers and forgets x; a continuous one takes two, for a slice (Neal 2003). */
    void (*draw)(const nce_site *self, const nce_block *block, double *fields,
                 const double *uniforms, double *x, double *spare);
    /* Fields that give about those means, which that many rows have. */
    void (*match)(const nce_site *self, const double *means, double rows, double *fields);
} nce_site_kind;

/* Draws a number under `levels` by their shares, which it spoils. */
void nce_draw_level(const nce_block *block, size_t levels, double *shares, const double *uniforms,
                    double *x, double *spare);

extern const nce_site_kind nce_spin_site, nce_category_site, nce_angle_site, nce_interval_site;
/* The first has any statistics of a few levels. The second stands for a kind for each column. */
extern const nce_site_kind nce_table_site, nce_mixed_sites;

#endif

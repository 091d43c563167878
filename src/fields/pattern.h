/* A field of points. Its density is relative to Lebesgue measure on each number of unordered
 * points, so that of a Poisson process is the product of its intensities, over exp of their
 * integral. */
#ifndef NCE_FIELDS_PATTERN_H
#define NCE_FIELDS_PATTERN_H

#include "fields/field.h"
#include "fields/window.h"

/* The last two have one statistic, which multiplies the pair's term. */
typedef enum nce_interaction { NCE_POISSON, NCE_PAIRS, NCE_GEYER, NCE_AREA } nce_interaction;

typedef struct nce_point {
    double x, y;
    uint32_t site, mark;
    uint32_t next; /* among those that its bucket has no slot for */
    uint32_t near; /* its neighbours, for Geyer's statistic */
} nce_point;

enum { NCE_SLOTS = 4, NCE_MOST_MARK_TYPES = 20, NCE_MOST_REFINEMENTS = 16 };

typedef struct nce_bucket {
    double x[NCE_SLOTS], y[NCE_SLOTS];
    uint32_t points[NCE_SLOTS], count, more;
} nce_bucket;

/* After a chain's head come its tallies of the pair's table, its points, and their buckets. */
typedef struct nce_point_chain {
    nce_field_chain head;
    size_t count;
} nce_point_chain;

typedef struct nce_pattern {
    nce_field field;
    nce_interaction interaction;
    double range, saturation;
    nce_box box;       /* of all points */
    nce_region region; /* where they may be born */
    const nce_pixel *pixels;
    size_t marks, sites;        /* a site is a pixel and a mark, which runs first */
    nce_source rows;            /* the sites, and then the data's free points */
    size_t distance, places[2]; /* the columns of d, x and y; or SIZE_MAX */
    const nce_point *data;
    size_t fixed, observed; /* the first of the data are in the margin, and the others are free */
    size_t expected;        /* about the free points of a draw */

    size_t capacity, cells[2];
    double per_cell;
    nce_point_chain *seen; /* the data, and after that chain one of their margin */

    /* Each row of a table has a term's value and its gradient. The pair's has a row for each bin of
     * distance and each two marks, as far as it depends on those. */
    size_t bins, types, pair_rows;
    double *own, *pair, *of_data;
    double (*potentials)[2]; /* for each of those: its value, and 1 in its place if that is −∞ */
    double mass, births;     /* of the intensity: in the region, and in its pixels as a whole */
    double *thresholds;      /* Walker's alias table of the sites */
    uint32_t *aliases;
    double base_shift; /* from the log intensity to the base's */
} nce_pattern;

/* `self` holds all down to `expected`, and the field's name and terms. */
nce_status nce_pattern_complete(nce_context *context, nce_pattern *self);

static inline double *nce_tallies_of(const nce_point_chain *chain)
{
    return (double *)(chain + 1);
}

static inline nce_point *nce_points_of(const nce_pattern *self, const nce_point_chain *chain)
{
    return (nce_point *)(nce_tallies_of(chain) + self->pair_rows);
}

/* The farthest that one point can be from another, and add to it directly. */
static inline double nce_reach_of(const nce_pattern *self)
{
    return self->range * (self->interaction == NCE_AREA ? 2 : 1);
}

/* pixels.c, before the pattern is completed: suits its pixels to those loaded terms. If they have
 * changed, it should be called again. */
nce_status nce_refine_pixels(nce_context *context, nce_pattern *self, const nce_field_terms *terms,
                             bool *has_changed);

static inline bool nce_has_trend(const nce_pattern *self)
{
    return self->places[0] != SIZE_MAX || self->places[1] != SIZE_MAX;
}

/* buckets.c */
void nce_choose_buckets(nce_pattern *self);
void nce_clear_buckets(const nce_pattern *self, nce_point_chain *chain);
void nce_file_point(const nce_pattern *self, nce_point_chain *chain, nce_point point);
void nce_unfile_point(const nce_pattern *self, nce_point_chain *chain, size_t which);

/* The points near a place, but for one that is on it, with their squared distances. */
typedef struct nce_nearby {
    size_t count;
    double *squares;
    uint32_t *found;
} nce_nearby;

/* It takes 2 · capacity doubles. */
nce_nearby nce_nearby_in(const nce_pattern *self, double *scratch);
void nce_find_nearby(const nce_pattern *self, const nce_point_chain *chain, const nce_point *at,
                     double reach, nce_nearby *nearby);

/* interactions.c. What a point adds to the others: to their log p̃, to the number of impossible
 * pairs, and to the one statistic if there is no more. The point may be the chain's own. It sets
 * `nearby`, for the rest.
 */
typedef struct nce_effect {
    double value, barred, statistic;
} nce_effect;

nce_effect nce_weigh_point(const nce_pattern *self, const nce_point_chain *chain,
                           const nce_point *point, bool is_own, nce_nearby *nearby);
size_t nce_pair_row(const nce_pattern *self, const nce_point *a, const nce_point *b, double square);
void nce_add_point(const nce_pattern *self, nce_point_chain *chain, nce_point point,
                   nce_effect effect, const nce_nearby *nearby);
void nce_remove_point(const nce_pattern *self, nce_point_chain *chain, size_t which,
                      nce_effect effect, const nce_nearby *nearby);
/* Leaves a chain with that many of the data's points. */
void nce_place_data(const nce_pattern *self, nce_point_chain *chain, size_t count, double *scratch);

/* births.c: parts of a kind. */
nce_status nce_prepare_births(nce_context *context, nce_pattern *self);
void nce_sweep_points(const nce_field *field, nce_field_chain *chain, double share, bool tunes,
                      double *scratch);
double nce_points_gain(const nce_field *field, const nce_field_chain *chain, double from, double to,
                       double *scratch);

/* point_contrast.c. The first adds the value and the gradient of the data's interaction to `sums`;
 * or to `of_each`, if that is not NULL, what each free point adds to the others. */
nce_status nce_add_data_pairs(nce_context *context, const nce_pattern *self, double *sums,
                              double *of_each);
nce_status nce_contrast_points(nce_context *context, const nce_field *field, bool is_final,
                               nce_field_contrast *contrast);

/* point_summaries.c. The first are Besag's L at even steps up to the radius. */
enum { NCE_RADII = 24, NCE_POINT_SUMMARIES = NCE_RADII + 5 };
double nce_summary_radius(const nce_pattern *self);
void nce_summarize_points(const nce_field *field, const nce_field_chain *chain, double *scratch,
                          double *summaries);
const char *nce_describe_points(nce_context *context, const nce_field *field, size_t summary,
                                bool is_high);

#endif

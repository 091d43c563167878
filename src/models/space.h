/* Where a density lives: a domain for each column, and perhaps a region inside them. */
#ifndef NCE_MODELS_SPACE_H
#define NCE_MODELS_SPACE_H

#include "engine/engine.h"
#include "models/formula/program.h"

#include <math.h>

/* The real line is an interval. A sphere or a simplex takes all the columns. */
typedef enum nce_domain_kind {
    NCE_INTERVAL,
    NCE_POSITIVE,
    NCE_CIRCLE,
    NCE_BINARY,
    NCE_COUNT,
    NCE_SPHERE,
    NCE_SIMPLEX
} nce_domain_kind;

/* Stored angles are radians, whatever the table holds. */
typedef enum nce_angle_unit { NCE_UNSTATED, NCE_RADIANS, NCE_DEGREES } nce_angle_unit;

typedef struct nce_domain {
    nce_domain_kind kind;
    double low, high; /* its ends, which may be infinite; or a binary column's two values */
    nce_angle_unit unit;
    bool is_category;      /* its counts number the categories */
    bool is_ordered;       /* and those have an order */
    bool is_declared_real; /* so whole numbers in it are no counts */
    /* Of the data, for a quadrature: a middle value, a usual distance from it, and the greatest. */
    double centre, spread, extent;
    const double *atoms; /* the values of a continuous column that have a mass of their own */
    size_t atom_count;
} nce_domain;

enum { NCE_MOST_ATOMS = 16 };

static inline bool nce_is_atom(const nce_domain *self, double value)
{
    bool found = false;
    for (size_t a = 0; a < self->atom_count; a++)
        found |= self->atoms[a] == value;
    return found;
}

typedef struct nce_space {
    size_t cols;
    size_t given; /* that many of the last columns; the density is of the others */
    nce_domain *domains;
    nce_program *inside; /* NULL if there is no region */
    size_t root;
} nce_space;

static inline size_t nce_responses(const nce_space *self)
{
    return self->cols - self->given;
}

/* Whether a row's values are bound to each other, so that no column can change alone. */
static inline bool nce_is_surface(const nce_domain *self)
{
    return self->kind >= NCE_SPHERE;
}

static inline bool nce_is_linear(const nce_domain *self)
{
    return self->kind == NCE_INTERVAL || self->kind == NCE_POSITIVE;
}

static inline bool nce_is_discrete(const nce_domain *self)
{
    return self->kind == NCE_BINARY || self->kind == NCE_COUNT;
}

static inline double nce_wrap_angle(const nce_domain *self, double x)
{
    return x - 2 * M_PI * floor((x - self->low) * (M_1_PI / 2));
}

static inline bool nce_is_binary(const nce_domain *self)
{
    return self->kind == NCE_BINARY;
}

static inline bool nce_is_bounded(const nce_domain *self)
{
    return isfinite(self->high - self->low);
}

static inline bool nce_has_ends(const nce_domain *self)
{
    return nce_is_linear(self) && (isfinite(self->low) || isfinite(self->high));
}

bool nce_is_real_line(const nce_domain *self);
bool nce_space_is_all(const nce_space *self, bool (*test)(const nce_domain *domain));

/* domains.c. `domains`, `inside` and `vectors` are as the user writes them, or NULL. The two values
 * of a binary column and the start of a circle are left for the data to settle. */
nce_status nce_space_parse(nce_context *context, const char *domains, const char *inside,
                           const char *vectors, const char *const *columns, size_t cols,
                           nce_space *self);
/* NULL sets the message. */
const char *nce_domain_text(nce_context *context, const nce_domain *self);

/* space.c */
bool nce_domain_holds(const nce_domain *self, double value);
/* A value's logarithm or logit, where its domain has ends; and back. */
double nce_free_value(const nce_domain *domain, double value);
double nce_bound_value(const nce_domain *domain, double z);
/* The part in which a response lies, if it was censored so at that value. It may be empty. */
nce_domain nce_domain_beyond(nce_domain self, double value, nce_censoring censoring);
/* Brings a stored row's angles into radians and their range, and a row that is nearly on its
 * surface onto it. */
void nce_space_tidy(const nce_space *self, const nce_source *source);
/* A stored row's length, or on a simplex its total; and the row divided by that. */
double nce_size_of_row(const nce_space *self, const nce_source *source, size_t row);
void nce_project_row(const nce_space *self, const nce_source *source, size_t row);
/* Sets the vector `within` to 1 or 0. `work` holds nce_space_work vectors. */
void nce_space_test(const nce_space *self, const nce_block *block, double *work, double *within);
/* Sets a vector of log densities to −∞ outside the region. */
void nce_space_cut(const nce_space *self, const nce_block *block, double *work, double *values);
size_t nce_space_work(const nce_space *self);
/* Counts the stored rows that are within the space, and lists them unless all are. */
nce_status nce_space_find(nce_context *context, const nce_space *self, const nce_source *source,
                          size_t **rows, size_t *count);

#endif

/* Vectors of columns, and the arrays of parameters that take their shapes from them. */
#ifndef NCE_FORMULA_ARRAYS_H
#define NCE_FORMULA_ARRAYS_H

#include "core/context.h"

enum { NCE_MOST_AXES = 3 };

/* A vector's columns, the categories of one column, or a plain number of places. */
typedef struct nce_axis {
    const char *name;
    size_t size;
    const size_t *columns;     /* NULL for a number */
    const char *const *labels; /* NULL for a number, and for categories that are not yet known */
    bool is_categorical;
    const double *values; /* by which rows hold their categories; NULL for 0, 1 and so on */
} nce_axis;

/* Only a response has one, since its Z would not tell a term that all its categories share. */
static inline bool nce_has_baseline(const nce_axis *self)
{
    return self->is_categorical && self->labels && !self->values;
}

typedef struct nce_axis_list {
    nce_axis *each;
    size_t count;
} nce_axis_list;

typedef struct nce_array {
    const char *name;
    size_t rank, size;
    nce_axis axes[NCE_MOST_AXES];
    bool is_spd;  /* its elements below the diagonal are those above */
    size_t first; /* the parameter that its first element is, while a formula is read */
} nce_array;

/* An element's place along an axis. */
static inline size_t nce_place_along(const nce_array *self, size_t element, size_t axis)
{
    for (size_t r = self->rank; --r > axis;)
        element /= self->axes[r].size;
    return element % self->axes[axis].size;
}

static inline bool nce_is_on_diagonal(const nce_array *self, size_t element)
{
    return self->rank == 2 && element / self->axes[1].size == element % self->axes[1].size;
}

/* vectors.c. Reads such as "x=q1..q20; z=a,b". A bare name takes the first `responses` columns. It
 * leaves room for an axis of each column. */
nce_status nce_parse_vectors(nce_context *context, const char *text, const char *const *columns,
                             size_t cols, size_t responses, nce_axis_list *self);
/* The text of the vectors that have columns, with every one of those named; or NULL. */
nce_status nce_write_vectors(nce_context *context, nce_axis_list self, const char **text);

#endif

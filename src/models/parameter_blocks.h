/* A model's reported parameters, as named blocks. Their number and their names follow. */
#ifndef NCE_MODELS_PARAMETER_BLOCKS_H
#define NCE_MODELS_PARAMETER_BLOCKS_H

#include "core/context.h"

/* With the names that a block "m" gives to its parameters, for columns x and y. */
typedef enum nce_shape {
    NCE_NO_BLOCK,
    NCE_SCALAR,           /* m */
    NCE_BY_COLUMN,        /* m[x], m[y]; or x, y if the name is empty */
    NCE_BY_PAIR,          /* m[x,y] */
    NCE_SYMMETRIC,        /* m[x,x], m[x,y], m[y,y] */
    NCE_BY_CATEGORY,      /* m[x=no], m[x=yes], m[y=no] and on */
    NCE_BY_CATEGORY_PAIR, /* m[x=no,y=no], m[x=no,y=yes] and on, pair by pair */
    NCE_BY_STATISTIC, /* m[x], m[x^2], m[y=yes]; then the coupled ones in pairs, under the second
                         name */
    NCE_UNIT_ROWS,    /* m[0,0], m[0,1], m[1,0] and on, with a row for each unit */
    NCE_UNIT_LINES,   /* m[0,x], m[0,y], and a bias under the second name; likewise for each unit */
    NCE_USERS         /* the scalars that the user named, each with its bounds */
} nce_shape;

typedef struct nce_parameter_block {
    nce_shape shape;
    const char *names[4]; /* several take turns */
} nce_parameter_block;

struct nce_model;

/* Counts the reported parameters. It also names the first `named`. */
nce_status nce_list_parameters(nce_context *context, const struct nce_model *model,
                               const char *const *columns, const char **names, size_t named,
                               size_t *count);

#endif

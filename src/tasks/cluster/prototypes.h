/* A function of rows that is known at some places, and is interpolated between them. */
#ifndef NCE_TASKS_CLUSTER_PROTOTYPES_H
#define NCE_TASKS_CLUSTER_PROTOTYPES_H

#include "stats/points.h"

/* Takes rows to their coordinates along some axes. */
typedef struct nce_projection {
    size_t count;
    bool by_angle; /* a row is first divided by its length, as the user gave it */
    double *axes;  /* count × (cols + 1): a direction, and the coordinate that becomes 0 */
} nce_projection;

/* Gives rows × count coordinates. The source must read a table. */
nce_status nce_project_rows(nce_context *context, const nce_projection *self,
                            const nce_source *rows, double *coordinates);

typedef struct nce_prototypes {
    nce_projection projection;
    size_t count, width;
    double *places; /* count × the projection's */
    double *values; /* count × width */
} nce_prototypes;

/* Those, made ready for the blocks of a source. */
typedef struct nce_interpolation {
    const nce_prototypes *prototypes;
    nce_lines lines;
    nce_point_search search;
    size_t work; /* the vectors that a block needs */
} nce_interpolation;

nce_status nce_interpolation_new(nce_context *context, const nce_prototypes *prototypes,
                                 const nce_source *rows, nce_interpolation *self);
/* Sets `width` vectors to a weighted mean of the values of each row's nearest prototypes. */
void nce_interpolate(const nce_interpolation *self, const nce_block *block, double *work,
                     double *out);

#endif

/* The parts of the plot of a clustering. */
#ifndef NCE_REPORT_CLUSTERS_H
#define NCE_REPORT_CLUSTERS_H

#include "canvas.h"
#include "plots.h"

typedef struct points {
    size_t rows, k;
    const double *x, *y, *cluster, *posterior, *outlier;
    double *sizes;
    size_t doubtful;
} points;

enum { LINKS = 3 };

typedef struct disc {
    double x, y, radius;
    size_t links[LINKS + 1]; /* the clusters whose centres are nearest, and a spare place */
} disc;

/* map.c: places the clusters of a fit that has their centres, and the rows. */
void map_clusters(const nce_result *fit, const points *rows, disc *discs, double *x, double *y);

/* topics.c: a line for each cluster, with its keywords and texts. It has no height without them. */
double topics_height(const nce_result *prediction);
void draw_topics(const canvas *picture, const nce_result *prediction, const points *rows,
                 double top);

#endif

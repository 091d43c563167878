/* The parts of the plot of a clustering. */
#ifndef NCE_REPORT_CLUSTERS_H
#define NCE_REPORT_CLUSTERS_H

#include "canvas.h"
#include "plots.h"

/* Up to so many clusters, each has a colour of its own. */
enum { FEW_CLUSTERS = 12 };

typedef struct points {
    const nce_result *prediction;
    size_t rows, k;
    const double *cluster, *posterior;
    double errors; /* their estimate; without one, the posterior is not shown */
    bool is_map;   /* or else the principal plane */
    double *x, *y, *sizes;
    double *colours; /* each cluster's series, for canvas_colour */
    double *middles; /* k × 2: the place of a central row of each cluster */
} points;

/* points.c. Free `x` afterwards. */
nce_status open_points(nce_context *context, const nce_result *prediction, points *self);
/* The posterior of a row's cluster. */
double confidence(const points *self, size_t row);
/* Empty if it has none. */
const char *cluster_name(const points *self, size_t cluster);

/* map_names.c: writes each cluster's name on the map, or else its number. */
void draw_names(const canvas *picture, const panel *area, const points *self);

/* topics.c: a line for each cluster, with its keywords and texts. It has no height without them. */
double topics_height(const nce_result *prediction);
void draw_topics(const canvas *picture, const points *rows, double top, double width);
/* On one line, and cut short if it would be wider. Returns its width. */
double shorten(const canvas *picture, const char *text, double size, double width, char shown[256]);

#endif

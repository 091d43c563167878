/* Where points may lie: a polygon, the part of it that is far enough from its edge, and pixels. */
#ifndef NCE_FIELDS_WINDOW_H
#define NCE_FIELDS_WINDOW_H

#include "core/context.h"

typedef struct nce_box {
    double low[2], high[2];
} nce_box;

/* A place is inside if it is within an odd number of the rings. */
typedef struct nce_window {
    size_t count;
    double (*corners)[3]; /* x, y, and the ring's number */
    nce_box box;
    bool is_box;
} nce_window;

nce_status nce_window_of_box(nce_context *context, nce_box box, nce_window *self);
/* Sets the rest from the corners. */
void nce_window_measure(nce_window *self);
/* Its edge counts as inside. */
bool nce_window_holds(const nce_window *self, double x, double y);

/* Level strips, each with the intervals in which its middle line is inside. Each corner ends one,
 * and a box is one. */
typedef struct nce_region {
    nce_box box;
    bool is_box;
    size_t strips, *starts;
    double *levels; /* between which those lie */
    double (*intervals)[2];
    double area;
} nce_region;

/* What is at least `margin` from the window's edge. It may have no area. */
nce_status nce_region_new(nce_context *context, const nce_window *window, double margin,
                          nce_region *self);
bool nce_region_holds(const nce_region *self, double x, double y);

/* Evenly spaced nodes. Each stands for the places that are nearest to it. */
typedef struct nce_raster {
    double first[2], step[2];
    size_t count[2];
    bool is_endless; /* those at its rim stand for all that lies beyond */
} nce_raster;

/* The number of a place's node, which runs along x first; or SIZE_MAX if it has none. */
size_t nce_raster_node(const nce_raster *self, double x, double y);

typedef struct nce_pixel {
    double low[2], size[2];
    double area; /* that is in the region */
    size_t node;
} nce_pixel;

static inline bool nce_is_whole(const nce_pixel *self)
{
    return self->area > (1 - 1e-9) * self->size[0] * self->size[1];
}

/* Lists the pixels that meet a region, each cut down to the box of that part. Each lies within one
 * node's cell, and at least `across` of them span the region's box. */
nce_status nce_cover_region(nce_context *context, const nce_region *region,
                            const nce_raster *raster, size_t across, nce_pixel **pixels,
                            size_t *count);

#endif

/* What the plots of a fit share. */
#ifndef NCE_REPORT_SCENE_H
#define NCE_REPORT_SCENE_H

#include "canvas.h"
#include "plots.h"

enum { MOST_SHOWN = 4 };

typedef struct scene {
    const subject *subject;
    const nce_result *fit;
    size_t rows, cols, k;
    size_t columns[MOST_SHOWN], weights; /* in the table; `weights` is SIZE_MAX if there are none */
    nce_result *model;                   /* its density on a grid, or a sample */
    double *grid;
    double cutoffs[MOST_SHOWN]
                  [2]; /* beyond which rows are left out, as they would dwarf the rest */
    double level;      /* the log of the density's mass on the grid, if the fit has no Z */
    canvas picture;
} scene;

size_t find_column(const nce_table *table, const char *name);
const char *scene_name(const scene *self, size_t column);
bool scene_is(const scene *self, size_t column, const char *domain);
/* NaN in a row that the fit left out, and beyond the cutoffs. Angles are within their range. */
double scene_value(const scene *self, size_t row, size_t column);
double scene_radian(const scene *self, size_t column); /* in its unit; 0 if it is no angle */
double scene_weight(const scene *self, size_t row);
/* The data's range with a margin, within the domain. */
void scene_range(const scene *self, size_t column, double *low, double *high);
/* Makes room in `grid` for that many points, and then gives `model` the density at them. */
nce_status scene_grid(scene *self, size_t points);
nce_status scene_evaluate(scene *self, size_t points);
/* A row of the data, in its component's colour. */
void scene_dot(const scene *self, size_t row, double x, double y);

nce_status draw_curve(scene *self);
nce_status draw_ring(scene *self);
nce_status draw_plane(scene *self);
nce_status draw_sphere(scene *self);
nce_status draw_pairs(scene *self);
/* Both need the entry `edges`. */
nce_status draw_network(scene *view);
nce_status draw_contact_map(scene *view);

#endif

/* A pairwise model's strongest edges: as a network, or for an alignment as a contact map. */
#include "scene.h"

#include <math.h>
#include <stdlib.h>

enum { A, B, STRENGTH, SE, P, FIELDS };
enum { EDGES_A_NODE = 3, MOST_EDGES = 5000, MOST_LABELS = 120, ROUNDS = 300, NEAR_IN_CHAIN = 5 };
static const double LEFT = 55, TOP = 62, WIDTH = 490, HEIGHT = 410;

typedef struct network {
    const double *edges;
    size_t listed, most; /* of those, the first `most` that pass are drawn */
    bool sifted;         /* by their p */
} network;

/* A fit may come from a file. */
static const double *edge_at(const scene *view, const network *self, size_t e)
{
    const double *edge = self->edges + e * FIELDS, cols = (double)view->cols;
    const bool sound = edge[A] >= 0 && edge[A] < cols && edge[B] >= 0 && edge[B] < cols;
    return sound && !(self->sifted && !(edge[P] < 0.05)) ? edge : NULL;
}

/* The lasso has chosen. Otherwise a few edges for each node are drawn, if they are significant. */
static network choose_edges(const scene *view, size_t *drawn)
{
    const bool chosen = nce_result_rows(view->fit, nce_key_lasso) > 0;
    network self = {nce_result_values(view->fit, nce_key_edges),
                    nce_result_rows(view->fit, nce_key_edges),
                    chosen ? MOST_EDGES : EDGES_A_NODE * view->cols};
    self.sifted = !chosen && self.listed && !isnan(self.edges[P]);
    size_t e = 0;
    for (*drawn = 0; e < self.listed && *drawn < self.most; e++)
        *drawn += edge_at(view, &self, e) != NULL;
    self.listed = e;
    return self;
}

static void add_force(double *forces, const double *places, size_t a, size_t b, double pull)
{
    for (size_t t = 0; t < 2; t++) {
        forces[2 * a + t] += pull * (places[2 * b + t] - places[2 * a + t]);
        forces[2 * b + t] -= pull * (places[2 * b + t] - places[2 * a + t]);
    }
}

static double squared_distance(const double *places, size_t a, size_t b)
{
    const double x = places[2 * a] - places[2 * b], y = places[2 * a + 1] - places[2 * b + 1];
    return x * x + y * y + 1e-9;
}

/* Fruchterman and Reingold (1991): nodes repel, edges pull, and the middle holds lone nodes near.
 */
static void lay_out(const scene *view, const network *self, double *places, double *forces)
{
    const size_t d = view->cols;
    for (size_t a = 0; a < d; a++) { /* a sunflower */
        places[2 * a] = sqrt((double)a + 0.5) * cos(2.39996 * (double)a);
        places[2 * a + 1] = sqrt((double)a + 0.5) * sin(2.39996 * (double)a);
    }
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t t = 0; t < 2 * d; t++)
            forces[t] = -0.35 * places[t];
        for (size_t a = 0; a < d; a++)
            for (size_t b = 0; b < a; b++)
                add_force(forces, places, a, b, -1 / squared_distance(places, a, b));
        for (size_t e = 0; e < self->listed; e++) {
            const double *edge = edge_at(view, self, e);
            if (edge)
                add_force(forces, places, (size_t)edge[A], (size_t)edge[B],
                          0.5 * fabs(edge[STRENGTH] / self->edges[STRENGTH]) *
                              sqrt(squared_distance(places, (size_t)edge[A], (size_t)edge[B])));
        }
        const double reach = 0.02 + sqrt((double)d) * pow(1 - (double)round / ROUNDS, 3);
        for (size_t t = 0; t < 2 * d; t += 2) {
            const double share = fmin(0.5, reach / hypot(forces[t], forces[t + 1]));
            places[t] += share * forces[t];
            places[t + 1] += share * forces[t + 1];
        }
    }
}

static void fill_the_page(double *places, size_t d)
{
    for (size_t t = 0; t < 2; t++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t a = 0; a < d; a++) {
            low = fmin(low, places[2 * a + t]);
            high = fmax(high, places[2 * a + t]);
        }
        for (size_t a = 0; a < d; a++)
            places[2 * a + t] = (t ? TOP : LEFT) + (t ? HEIGHT : WIDTH) *
                                                       (places[2 * a + t] - low) /
                                                       fmax(high - low, 1e-9);
    }
}

static void draw_node(const scene *view, size_t a, double x, double y)
{
    const canvas *picture = &view->picture;
    const double radius = fmin(8, fmax(1.5, 34 / sqrt((double)view->cols))),
                 size = fmin(10, 45 / sqrt((double)view->cols));
    canvas_circle(picture, x, y, radius);
    canvas_grey(picture, 0.95);
    cairo_fill_preserve(picture->pen);
    canvas_grey(picture, 0.25);
    cairo_set_line_width(picture->pen, radius / 7);
    cairo_stroke(picture->pen);
    if (view->cols > MOST_LABELS)
        return;
    cairo_text_extents_t extents;
    cairo_set_font_size(picture->pen, size);
    cairo_text_extents(picture->pen, scene_name(view, a), &extents);
    const double width = fmin(extents.x_advance, 12 * size), middle = y + radius + 0.75 * size;
    cairo_set_source_rgba(picture->pen, 1, 1, 1, 0.8);
    canvas_box(picture, x - width / 2 - 1, middle - 0.6 * size, width + 2, 1.2 * size);
    canvas_text(picture, x, middle, AT_MIDDLE, size, "%s", scene_name(view, a));
}

/* An edge of a category or an angle is a length. */
static bool has_sign(const scene *view, const double *edge)
{
    bool has = true;
    for (size_t end = A; end <= B; end++)
        has &= !scene_is(view, (size_t)edge[end], "category") &&
               scene_radian(view, (size_t)edge[end]) == 0;
    return has;
}

nce_status draw_network(scene *view)
{
    bool any_signed = false, any_unsigned = false;
    size_t drawn;
    const network self = choose_edges(view, &drawn);
    cairo_t *pen = view->picture.pen;
    double least = 0, most = 0;
    NCE_TRY(scene_grid(view, 4));
    double *places = view->grid;
    lay_out(view, &self, places, places + 2 * view->cols);
    fill_the_page(places, view->cols);
    for (size_t e = self.listed; e-- > 0;) {
        const double *edge = edge_at(view, &self, e);
        if (!edge)
            continue;
        const double share = fabs(edge[STRENGTH] / self.edges[STRENGTH]);
        most = fabs(edge[STRENGTH]);
        least = least > 0 ? least : most;
        *(has_sign(view, edge) ? &any_signed : &any_unsigned) = true;
        if (has_sign(view, edge))
            canvas_colour(&view->picture, edge[STRENGTH] < 0, 0.2 + 0.75 * share);
        else
            cairo_set_source_rgba(pen, 0.3, 0.3, 0.3, 0.2 + 0.75 * share);
        cairo_set_line_width(pen, 0.3 + share * fmin(6, 26 / sqrt((double)view->cols)));
        cairo_move_to(pen, places[2 * (size_t)edge[A]], places[2 * (size_t)edge[A] + 1]);
        cairo_line_to(pen, places[2 * (size_t)edge[B]], places[2 * (size_t)edge[B] + 1]);
        cairo_stroke(pen);
    }
    for (size_t a = 0; a < view->cols; a++)
        draw_node(view, a, places[2 * a], places[2 * a + 1]);
    canvas_text(&view->picture, 570, 20, AT_END, 9,
                drawn ? "%zu edges%s, of strength %.2g to %.2g" : "%zu edges%s", drawn,
                self.sifted ? " with p < 0.05" : "", least, most);
    if (any_signed)
        canvas_text(&view->picture, 570, 33, AT_END, 9, "blue: positive; orange: negative%s",
                    any_unsigned ? "; grey: no sign" : "");
    return NCE_OK;
}

/* A column's name is its residue or its place. Where the first sequence has a gap, as in 27.1, the
 * column lies between two residues, and the map has no place for it. */
static double position_of(const scene *view, double column)
{
    char *end;
    const double position = (double)strtoll(scene_name(view, (size_t)column), &end, 10);
    return *end ? NAN : position;
}

/* The axes span the whole first sequence, or else the alignment's columns. */
static panel frame_of(const scene *view, bool by_residue)
{
    const char *letters = nce_result_text(view->fit, nce_key_first_sequence, 0);
    double low = 0.5, count = nce_result_number(view->fit, nce_key_table_columns);
    if (by_residue && letters) {
        low = fmax(1, nce_result_number(view->fit, nce_key_first_residue)) - 0.5;
        for (count = 0; *letters; letters++)
            count += *letters != '-';
    }
    const double high = low + fmax(1, count);
    return (panel){100, 45, 420, 420, low, high, low, high};
}

/* As many pairs as columns are dark, and as many again are light. */
nce_status draw_contact_map(scene *view)
{
    const network self = {nce_result_values(view->fit, nce_key_edges),
                          nce_result_rows(view->fit, nce_key_edges)};
    const bool by_residue = nce_result_rows(view->fit, nce_key_first_residue) > 0;
    const char *label = by_residue ? "residue" : "column of the alignment";
    const panel frame = frame_of(view, by_residue);
    const double side = fmax(1.5, panel_x(&frame, 1) - panel_x(&frame, 0));
    canvas_grey(&view->picture, 0.85);
    cairo_move_to(view->picture.pen, frame.left, frame.top + frame.height);
    cairo_rel_line_to(view->picture.pen, frame.width, -frame.height);
    cairo_stroke(view->picture.pen);
    for (size_t e = 0, drawn = 0; e < self.listed && drawn < 2 * view->cols; e++) {
        const double *edge = edge_at(view, &self, e);
        if (!edge ||
            !(fabs(position_of(view, edge[B]) - position_of(view, edge[A])) >= NEAR_IN_CHAIN))
            continue;
        canvas_colour(&view->picture, 0, drawn++ < view->cols ? 1 : 0.25);
        for (size_t t = 0; t < 2; t++)
            canvas_box(&view->picture, panel_x(&frame, position_of(view, edge[t])) - side / 2,
                       panel_y(&frame, position_of(view, edge[1 - t])) - side / 2, side, side);
    }
    panel_axes(&view->picture, &frame, label, label, true);
    canvas_text(&view->picture, 520, 20, AT_END, 9, "the top %zu pairs, at least %d apart (dark),",
                view->cols, NEAR_IN_CHAIN);
    canvas_text(&view->picture, 520, 33, AT_END, 9, "and the next %zu (light)", view->cols);
    return NCE_OK;
}

/* A contact sheet: for each cluster, strips of its surest, most doubtful and wrong pictures. */
#include "canvas.h"
#include "contacts.h"

#include <math.h>
#include <nce/cluster.h>
#include <string.h>

enum { MOST_CLUSTERS = 24, TEXT_ROOM = 256 };
enum { MARGIN = 16, TITLE = 34, HEADING = 30, SIDE = 96, GAP = 8, STRIP_HEIGHT = SIDE + 44 };
enum { WIDTH = 2 * MARGIN + STRIP_LENGTH * (SIDE + GAP) - GAP, VERMILION = 5 };

typedef struct sheet {
    nce_context *context;
    clustered rows;
    nce_photo_fn read;
    void *user;
    size_t k, shown;
    bool graded; /* k-means is equally sure of every row */
    contacts picked[MOST_CLUSTERS];
    canvas picture;
} sheet;

static double text_length(const canvas *picture, const char *text, double size)
{
    cairo_text_extents_t extents;
    cairo_set_font_size(picture->pen, size);
    cairo_text_extents(picture->pen, text, &extents);
    return extents.x_advance;
}

static const char *whole_character(const char *text)
{
    while ((*text & 0xc0) == 0x80)
        text++;
    return text;
}

/* Writes `before` and as much of the end of the user's text as fits, since paths differ there. */
static void draw_tail(const canvas *picture, double x, double y, double size, double room,
                      const char *before, const char *text)
{
    char copy[TEXT_ROOM], line[2 * TEXT_ROOM];
    const size_t length = strlen(text), cut = length < TEXT_ROOM ? 0 : length + 1 - TEXT_ROOM;
    snprintf(copy, sizeof copy, "%s", whole_character(text + cut));
    make_drawable(copy);
    for (const char *tail = copy;; tail = whole_character(tail + 1)) {
        snprintf(line, sizeof line, "%s%s%s", before, cut || tail > copy ? "…" : "", tail);
        if (!*tail || text_length(picture, line, size) <= room)
            break;
    }
    canvas_text(picture, x, y, AT_START, size, "%s", line);
}

static void draw_caption(const sheet *self, size_t row, const char *label, double left, double top)
{
    const nce_result *prediction = self->rows.prediction;
    const size_t cluster = (size_t)nce_result_values(prediction, nce_key_cluster)[row];
    const double posterior =
        nce_result_values(prediction, nce_key_posterior)[row * self->k + cluster];
    char before[64] = "";
    const int used = self->graded ? snprintf(before, sizeof before, "%.3f  ", posterior) : 0;
    snprintf(before + used, sizeof before - (size_t)used, "%s", label ? "labelled " : "");
    draw_tail(&self->picture, left, top + 8, 8, SIDE, before, label ? label : "");
    draw_tail(&self->picture, left, top + 18, 7, SIDE, "",
              nce_result_text(prediction, nce_key_files, row));
}

static nce_status draw_tile(const sheet *self, size_t row, double left, double top)
{
    const canvas *picture = &self->picture;
    char room[LABEL_ROOM];
    const char *label = wrong_label(&self->rows, row, room);
    nce_table *photo = NULL;
    NCE_TRY(self->read(self->user, self->context, row, (size_t)2 * SIDE, &photo));
    if (label) {
        canvas_colour(picture, VERMILION, 1);
        canvas_box(picture, left - 3, top - 3, SIDE + 6, SIDE + 6);
    }
    canvas_grey(picture, 0.94);
    canvas_box(picture, left, top, SIDE, SIDE);
    if (photo)
        canvas_photo(picture, photo, left, top, SIDE);
    else
        canvas_text(picture, left + SIDE / 2.0, top + SIDE / 2.0, AT_MIDDLE, 8, "cannot be shown");
    nce_table_free(photo);
    draw_caption(self, row, label, left, top + SIDE + 1);
    return NCE_OK;
}

static nce_status draw_strip(const sheet *self, const contacts *picked, strip_kind kind, double top)
{
    static const char *const titles[2][2] = {{"first", "last"}, {"surest", "most doubtful"}};
    const strip *shown = &picked->strips[kind];
    if (kind == WRONG)
        canvas_text(&self->picture, MARGIN, top + 6, AT_START, 9.5, "counted wrong: %zu%s",
                    picked->wrong, picked->wrong > shown->count ? ", among them" : "");
    else
        canvas_text(&self->picture, MARGIN, top + 6, AT_START, 9.5, "%s",
                    titles[self->graded][kind]);
    for (size_t i = 0; i < shown->count; i++)
        NCE_TRY(draw_tile(self, shown->rows[i], (double)(MARGIN + i * (SIDE + GAP)), top + 16));
    return NCE_OK;
}

static void draw_heading(const sheet *self, size_t cluster, double top)
{
    const char *label = cluster_label(&self->rows, cluster);
    const size_t size = self->picked[cluster].size;
    const char *name = nce_result_text(self->rows.prediction, nce_key_cluster_names, cluster);
    char before[128];
    snprintf(before, sizeof before, "cluster %zu: %zu picture%s%s", cluster, size,
             size == 1 ? "" : "s",
             label           ? ", matched with the label "
             : name && *name ? ", "
                             : "");
    canvas_colour(&self->picture, cluster, 1);
    canvas_circle(&self->picture, MARGIN + 5, top + 17, 5);
    cairo_fill(self->picture.pen);
    draw_tail(&self->picture, MARGIN + 16, top + 17, 12, WIDTH - 3 * MARGIN, before,
              label  ? label
              : name ? name
                     : "");
}

static void draw_title(const sheet *self)
{
    char errors[64] = "", part[64] = "";
    if (self->rows.truth)
        snprintf(errors, sizeof errors, "; %.0f counted wrong, in frames",
                 nce_result_number(self->rows.confusion, nce_key_errors));
    if (self->shown < self->k)
        snprintf(part, sizeof part, ", of which the first %zu are shown", self->shown);
    canvas_text(&self->picture, MARGIN, 20, AT_START, 13, "%zu pictures in %zu cluster%s%s%s%s",
                nce_result_rows(self->rows.prediction, nce_key_cluster), self->k,
                self->k == 1 ? "" : "s", part, self->graded ? ", each with its posterior" : "",
                errors);
}

static nce_status draw_clusters(const sheet *self)
{
    double top = TITLE;
    draw_title(self);
    for (size_t c = 0; c < self->shown; c++) {
        NCE_TRY(nce_context_progress(self->context, "drawing", (double)c / (double)self->shown));
        draw_heading(self, c, top);
        top += HEADING;
        for (strip_kind kind = SUREST; kind < STRIP_KINDS; kind++)
            if (self->picked[c].strips[kind].count) {
                NCE_TRY(draw_strip(self, &self->picked[c], kind, top));
                top += STRIP_HEIGHT;
            }
    }
    return NCE_OK;
}

static nce_status draw(sheet *self, const char *format, FILE *stream)
{
    double height = TITLE + MARGIN;
    for (size_t c = 0; c < self->shown; c++) {
        self->picked[c] = pick_contacts(&self->rows, c);
        height += HEADING;
        for (strip_kind kind = SUREST; kind < STRIP_KINDS; kind++)
            height += self->picked[c].strips[kind].count ? STRIP_HEIGHT : 0;
    }
    self->picture = canvas_open(format, stream, WIDTH, height);
    const nce_status drawn = draw_clusters(self),
                     closed = canvas_close(self->context, &self->picture);
    return drawn == NCE_OK ? closed : drawn;
}

nce_status nce_draw_sheet(nce_context *context, const nce_result *prediction,
                          const nce_table *truth, nce_photo_fn read, void *user, const char *format,
                          FILE *stream)
{
    const size_t rows = nce_result_rows(prediction, nce_key_cluster);
    sheet self = {context, {prediction, truth}, read, user};
    self.k = nce_result_columns(prediction, nce_key_posterior);
    self.shown = self.k < MOST_CLUSTERS ? self.k : MOST_CLUSTERS;
    self.graded = !isnan(nce_result_number(prediction, nce_key_estimated_errors));
    if (strcmp(format, "png") != 0 && strcmp(format, "svg") != 0)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "a sheet is png or svg, not '%s'", format);
    if (!rows || !self.k || !nce_result_text(prediction, nce_key_files, rows - 1))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a contact sheet needs clusters, and a name for each row");
    if (truth)
        NCE_TRY(nce_confusion(context, prediction, truth, &self.rows.confusion));
    const nce_status status = draw(&self, format, stream);
    nce_result_free(self.rows.confusion);
    return status;
}

/* The map as a page: page.html, with the rows as JSON in the place of its one "@". All numbers are
 * whole, so the locale does not matter. */
#include "clusters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 50000, MOST_BYTES = 2000, MOST_PHOTOS = 5000, GRID = 1000000 };
/* A photo's side, in points of two pixels. Many photos share about this area. */
static const double WIDEST_PHOTO = 72, ALL_PHOTOS = 3e6;

static const char PAGE[] = {
#include "page.inc"
    0};

/* No "<" is left, so no text can end the script that holds it. A long one is cut between letters.
 */
static void write_text(FILE *stream, const char *text)
{
    fputc('"', stream);
    for (const char *at = text, *valid = text; at && *at; at++) {
        valid = at < valid ? valid : at + nce_utf8_length(at);
        if (at - text >= MOST_BYTES && (at == valid || (*at & 0xc0) != 0x80)) {
            fputs("…", stream);
            break;
        }
        if (at == valid)
            fputs("\\ufffd", stream);
        else if ((unsigned char)*at < ' ' || strchr("\"\\<", *at))
            fprintf(stream, "\\u%04x", *at);
        else
            fputc(*at, stream);
    }
    fputc('"', stream);
}

static void write_base64(FILE *stream, const unsigned char *bytes, size_t count)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < count; i += 3) {
        unsigned bits = 0;
        for (size_t j = i; j < i + 3; j++)
            bits = bits << 8 | (j < count ? bytes[j] : 0);
        for (size_t j = 0; j < 4; j++)
            fputc(i + j <= count ? digits[bits >> (18 - 6 * j) & 63] : '=', stream);
    }
}

static nce_status write_photo(nce_context *context, const nce_table *photo, double side,
                              FILE *stream)
{
    char *bytes = NULL;
    size_t count = 0;
    FILE *memory = open_memstream(&bytes, &count);
    if (!memory)
        return NCE_FAIL(context, NCE_ERROR_MEMORY, "out of memory");
    canvas picture = canvas_open("png", memory, side, side);
    canvas_photo(&picture, photo, 0, 0, side);
    const nce_status status = canvas_close(context, &picture);
    fclose(memory);
    fputs(",\"", stream);
    write_base64(stream, (unsigned char *)bytes, count);
    fputc('"', stream);
    free(bytes);
    return status;
}

typedef struct page {
    points all;
    panel area; /* GRID by GRID */
    nce_photo_fn read;
    void *user;
    FILE *stream;
} page;

static void write_place(const page *self, double x, double y)
{
    fprintf(self->stream, "%.0f,%.0f", isfinite(x) ? panel_x(&self->area, x) : 0,
            isfinite(y) ? panel_y(&self->area, y) : 0);
}

/* Each is [number, x, y, cluster, percent, file, text], and perhaps its photo. */
static nce_status write_rows(nce_context *context, const page *self)
{
    const points *all = &self->all;
    const double side =
        floor(fmin(WIDEST_PHOTO, sqrt(ALL_PHOTOS / fmin(MOST_PHOTOS, (double)all->rows))));
    for (size_t i = 0, shown = 0; i < all->rows; i++) {
        nce_table *photo = NULL;
        if (isnan(all->cluster[i]) || !is_drawn(i, all->rows, MOST_ROWS))
            continue;
        fprintf(self->stream, "%s[%zu,", shown++ ? ",\n" : "", i + 1);
        write_place(self, all->x[i], all->y[i]);
        fprintf(self->stream, ",%.0f,%.0f,", all->cluster[i],
                floor(100 * confidence(all, i) + 1e-6));
        write_text(self->stream, nce_result_text(all->prediction, nce_key_files, i));
        fputc(',', self->stream);
        write_text(self->stream, nce_result_text(all->prediction, nce_key_texts, i));
        if (self->read && is_drawn(i, all->rows, MOST_PHOTOS))
            NCE_TRY(self->read(self->user, context, i, 2 * (size_t)side, &photo));
        const nce_status status = photo ? write_photo(context, photo, side, self->stream) : NCE_OK;
        nce_table_free(photo);
        NCE_TRY(status);
        fputc(']', self->stream);
        NCE_TRY(nce_context_progress(context, "writing", (double)i / (double)all->rows));
    }
    return NCE_OK;
}

nce_status nce_draw_page(nce_context *context, const nce_result *prediction, nce_photo_fn read,
                         void *user, FILE *stream)
{
    const char *rest = strchr(PAGE, '@');
    page self = {.area = {.width = GRID, .height = GRID}, read, user, stream};
    NCE_TRY(open_points(context, prediction, &self.all));
    find_range(self.all.x, self.all.rows, &self.area.x_low, &self.area.x_high);
    find_range(self.all.y, self.all.rows, &self.area.y_low, &self.area.y_high);
    fwrite(PAGE, 1, (size_t)(rest - PAGE), stream);
    fprintf(stream, "{\"side\":%d,\"errors\":%.0f,\"clusters\":[\n", GRID,
            isnan(self.all.errors) ? -1 : round(self.all.errors));
    for (size_t c = 0; c < self.all.k; c++) {
        fprintf(stream, "%s[%.0f,%.0f,", c ? ",\n" : "", self.all.sizes[c], self.all.colours[c]);
        write_place(&self, self.all.middles[2 * c], self.all.middles[2 * c + 1]);
        fputc(',', stream);
        write_text(stream, cluster_name(&self.all, c));
        fputc(']', stream);
    }
    fputs("],\"rows\":[\n", stream);
    const nce_status status = write_rows(context, &self);
    fprintf(stream, "]}%s", rest + 1);
    free(self.all.x);
    return status;
}

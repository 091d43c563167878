/* The map as a page: page.html, with the rows as JSON in the place of its one "@". All numbers are
 * whole, so the locale does not matter. */
#include "clusters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PHOTOS = 5000, PHOTO_POINTS = 36, GRID = 1000000 };

static const char PAGE[] = {
#include "page.inc"
    0};

/* No "<" is left, so no text can end the script that holds it. */
static void write_text(FILE *stream, const char *text)
{
    fputc('"', stream);
    for (const char *valid = text; text && *text; text++) {
        valid = text < valid ? valid : text + nce_utf8_length(text);
        if (text == valid)
            fputs("\\ufffd", stream);
        else if ((unsigned char)*text < ' ' || strchr("\"\\<", *text))
            fprintf(stream, "\\u%04x", *text);
        else
            fputc(*text, stream);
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

static nce_status write_photo(nce_context *context, const nce_table *photo, FILE *stream)
{
    char *bytes = NULL;
    size_t count = 0;
    FILE *memory = open_memstream(&bytes, &count);
    if (!memory)
        return NCE_FAIL(context, NCE_ERROR_MEMORY, "out of memory");
    canvas picture = canvas_open("png", memory, PHOTO_POINTS, PHOTO_POINTS);
    canvas_photo(&picture, photo, 0, 0, PHOTO_POINTS);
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
    double x_low, y_low, scale;
    nce_photo_fn read;
    void *user;
    FILE *stream;
} page;

static void write_place(const page *self, double x, double y)
{
    fprintf(self->stream, "%.0f,%.0f", isfinite(x) ? (x - self->x_low) * self->scale : 0,
            isfinite(y) ? (y - self->y_low) * self->scale : 0);
}

/* Each is [number, x, y, cluster, percent, file, text], and perhaps its photo. */
static nce_status write_rows(nce_context *context, const page *self)
{
    const points *all = &self->all;
    for (size_t i = 0, shown = 0; i < all->rows; i++) {
        nce_table *photo = NULL;
        if (isnan(all->cluster[i]) || !is_drawn(i, all->rows, MOST_POINTS))
            continue;
        fprintf(self->stream, "%s[%zu,", shown ? ",\n" : "", i + 1);
        write_place(self, all->x[i], all->y[i]);
        fprintf(self->stream, ",%.0f,%.0f,", all->cluster[i], floor(100 * confidence(all, i) + 1e-6));
        write_text(self->stream, nce_result_text(all->prediction, nce_key_files, i));
        fputc(',', self->stream);
        write_text(self->stream, nce_result_text(all->prediction, nce_key_texts, i));
        if (shown++ < MOST_PHOTOS && self->read)
            NCE_TRY(self->read(self->user, context, i, 2 * (size_t)PHOTO_POINTS, &photo));
        const nce_status status = photo ? write_photo(context, photo, self->stream) : NCE_OK;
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
    const double errors = nce_result_number(prediction, nce_key_estimated_errors);
    page self = {.read = read, user, stream};
    double x_high, y_high;
    NCE_TRY(open_points(context, prediction, &self.all));
    find_range(self.all.x, self.all.rows, &self.x_low, &x_high);
    find_range(self.all.y, self.all.rows, &self.y_low, &y_high);
    self.scale = GRID / fmax(x_high - self.x_low, y_high - self.y_low);
    fwrite(PAGE, 1, (size_t)(rest - PAGE), stream);
    fputs("{\"corner\":[", stream);
    write_place(&self, x_high, y_high);
    fprintf(stream, "],\"errors\":%.0f,\"clusters\":[\n", isnan(errors) ? -1 : errors);
    for (size_t c = 0; c < self.all.k; c++) {
        fprintf(stream, "%s[%.0f,", c ? ",\n" : "", self.all.sizes[c]);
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

/* The table of keywords and texts below the plot of a clustering. */
#include "clusters.h"

#include <math.h>
#include <string.h>

enum { MOST_LINES = 300, BAR = 40 };
static const double LINE = 10.5, SIZE = 7.5;

/* Where the keywords, the surest texts and the most doubtful ones begin, and where those end. */
static double column_at(double width, size_t column)
{
    static const double shares[] = {0, 0.28, 0.64, 1};
    return 105 + (width - 113) * shares[column];
}

static size_t texts_shown(size_t k)
{
    return k <= FEW_CLUSTERS ? 3 : 1;
}

static double pitch(size_t k)
{
    return LINE * (double)texts_shown(k) + (k <= FEW_CLUSTERS ? 6 : 1);
}

double topics_height(const nce_result *prediction)
{
    const size_t k = nce_result_columns(prediction, nce_key_posterior);
    return nce_result_rows(prediction, nce_key_keywords)
               ? 40 + pitch(k) * fmin((double)k, MOST_LINES)
               : 0;
}

double shorten(const canvas *picture, const char *text, double size, double width, char shown[256])
{
    cairo_text_extents_t extents = {0};
    snprintf(shown, 250, "%s", text);
    if (strlen(text) > strlen(shown))
        shown[nce_utf8_length(shown)] = '\0';
    make_drawable(shown);
    cairo_set_font_size(picture->pen, size);
    for (; *shown; shown[nce_utf8_length(shown)] = '\0') {
        cairo_text_extents(picture->pen, shown, &extents);
        if (extents.x_advance < width)
            break;
        shown[strlen(shown) - 1] = '\0';
    }
    const bool is_cut = strlen(shown) < strlen(text);
    snprintf(shown + strlen(shown), 6, "%s", is_cut ? "…" : "");
    return extents.x_advance + (is_cut ? size : 0);
}

static void draw_within(const canvas *picture, double left, double right, double y,
                        const char *text)
{
    char shown[256];
    shorten(picture, text, SIZE, right - left - 14, shown);
    canvas_text(picture, left, y, AT_START, SIZE, "%s", shown);
}

static const char *picked(const nce_result *prediction, const char *name, size_t k, size_t cluster,
                          size_t index)
{
    const size_t each = nce_result_rows(prediction, name) / k;
    return index < each ? nce_result_text(prediction, name, cluster * each + index) : "";
}

static void draw_topic(const canvas *picture, const nce_result *prediction, size_t k, size_t c,
                       double y, double width)
{
    char words[3][200] = {""};
    const size_t lines = texts_shown(k);
    for (size_t i = 0; *picked(prediction, nce_key_keywords, k, c, i); i++) {
        char *line = words[lines > 1 && i >= 3];
        snprintf(line + strlen(line), sizeof *words - strlen(line), "%s%s", *line ? ", " : "",
                 picked(prediction, nce_key_keywords, k, c, i));
    }
    for (size_t i = 0; i < lines; i++) {
        const double at = y + LINE * (double)i;
        draw_within(picture, column_at(width, 0), column_at(width, 1), at, words[i]);
        draw_within(picture, column_at(width, 1), column_at(width, 2), at,
                    picked(prediction, nce_key_examples, k, c, i));
        draw_within(picture, column_at(width, 2), column_at(width, 3), at,
                    picked(prediction, nce_key_doubtful, k, c, i));
    }
}

void draw_topics(const canvas *picture, const points *rows, double top, double width)
{
    double largest = 1;
    for (size_t c = 0; c < rows->k; c++)
        largest = fmax(largest, rows->sizes[c]);
    canvas_text(picture, 14, top, AT_START, 9, "cluster, rows");
    canvas_text(picture, column_at(width, 0), top, AT_START, 9, "keywords");
    canvas_text(picture, column_at(width, 1), top, AT_START, 9, "surest");
    canvas_text(picture, column_at(width, 2), top, AT_START, 9, "most doubtful%s",
                rows->k > MOST_LINES ? " (of the largest clusters)" : "");
    for (size_t c = 0; c < rows->k && c < MOST_LINES; c++) {
        const double y = top + 17 + pitch(rows->k) * (double)c,
                     length = BAR * rows->sizes[c] / largest;
        canvas_grey(picture, c % 2 ? 1 : 0.95);
        canvas_box(picture, 10,
                   y - LINE / 2 - (pitch(rows->k) - LINE * (double)texts_shown(rows->k)) / 2,
                   column_at(width, 3) - 10, pitch(rows->k));
        canvas_colour(picture, (size_t)rows->colours[c], 1);
        canvas_box(picture, 32, y - 3, length, 6);
        canvas_text(picture, 28, y, AT_END, SIZE, "%zu", c);
        canvas_text(picture, 35 + length, y, AT_START, SIZE - 1, "%.0f", rows->sizes[c]);
        draw_topic(picture, rows->prediction, rows->k, c, y, width);
    }
}

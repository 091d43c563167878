/* Many clusters do not fit one plane. On a map each gets a disc of its own, with like ones near
 * each other. A row lies further out the less typical it is, and is drawn towards its other
 * clusters. */
#include "clusters.h"

#include <math.h>

enum { STEPS = 300 };
static const double GOLDEN_ANGLE = 2.399963229728653, GAP = 0.45;

static void find_links(const nce_result *fit, size_t k, size_t a, size_t *links)
{
    const size_t cols = nce_result_columns(fit, nce_key_centres);
    const double *centres = nce_result_values(fit, nce_key_centres);
    double least[LINKS + 1] = {INFINITY, INFINITY, INFINITY};
    for (size_t b = 0; b < k; b++) {
        double square = a == b ? INFINITY : 0;
        for (size_t j = 0; j < cols; j++)
            square += pow(centres[a * cols + j] - centres[b * cols + j], 2);
        size_t place = LINKS;
        for (; place > 0 && square < least[place - 1]; place--) {
            least[place] = least[place - 1];
            links[place] = links[place - 1];
        }
        least[place] = square;
        links[place] = b;
    }
}

/* Moves two discs apart by that share of their distance. */
static void push(disc *a, disc *b, double share)
{
    const double x = share * (a->x - b->x) / 2, y = share * (a->y - b->y) / 2;
    a->x += x;
    a->y += y;
    b->x -= x;
    b->y -= y;
}

/* Links pull, and all discs repel. Towards the end only those that overlap do. */
static void relax(disc *discs, size_t k)
{
    for (size_t step = 0; step < STEPS; step++) {
        const double heat = fmax(0, 1 - 1.2 * (double)step / STEPS);
        for (size_t a = 0; a < k; a++) {
            for (size_t l = 0; l < LINKS; l++)
                push(&discs[a], &discs[discs[a].links[l]], -0.3 * heat / (double)(l + 1));
            for (size_t b = 0; b < a; b++) {
                const double x = discs[a].x - discs[b].x, y = discs[a].y - discs[b].y;
                const double square = x * x + y * y + 1e-9,
                             room = discs[a].radius + discs[b].radius + GAP;
                push(&discs[a], &discs[b],
                     fmin(1, 0.5 * heat / square) +
                         (square < room * room ? (1 - heat) * (room / sqrt(square) - 1) : 0));
            }
            discs[a].x *= 1 - 0.06 * fmax(heat, 0.02);
            discs[a].y *= 1 - 0.06 * fmax(heat, 0.02);
        }
    }
}

void map_clusters(const nce_result *fit, const points *rows, disc *discs, double *x, double *y)
{
    const size_t k = rows->k;
    for (size_t c = 0; c < k; c++) {
        const double reach = 1.5 * sqrt((double)c), angle = GOLDEN_ANGLE * (double)c;
        discs[c] = (disc){reach * cos(angle), reach * sin(angle),
                          fmax(0.8, sqrt(rows->sizes[c] * (double)k / (double)rows->rows))};
        find_links(fit, k, c, discs[c].links);
    }
    relax(discs, k);
    for (size_t i = 0; i < rows->rows; i++) {
        x[i] = y[i] = NAN;
        if (isnan(rows->cluster[i]))
            continue;
        const disc *own = &discs[(size_t)rows->cluster[i]];
        double across = 0.02 * cos(GOLDEN_ANGLE * (double)i),
               up = 0.02 * sin(GOLDEN_ANGLE * (double)i);
        for (size_t c = 0; c < k; c++) {
            const double pull = rows->posterior[i * k + c] * rows->posterior[i * k + c] /
                                (1e-9 + hypot(discs[c].x - own->x, discs[c].y - own->y));
            across += pull * (discs[c].x - own->x);
            up += pull * (discs[c].y - own->y);
        }
        const double reach =
            own->radius * sqrt(0.25 + 0.75 * rows->outlier[i]) / (hypot(across, up) + 1e-9);
        x[i] = own->x + reach * across;
        y[i] = own->y + reach * up;
    }
}

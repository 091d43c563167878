/* The Hungarian method: rows join one at a time, each by a shortest augmenting path. */
#include "stats/labels.h"

#include <math.h>

typedef struct column {
    size_t row;      /* matched to it; n if none */
    size_t previous; /* on the path */
    double price, distance;
    bool reached;
} column;

/* Relaxes the columns from the row of column `from`, and returns the nearest not yet reached. */
static size_t relax(const double *gains, size_t n, const double *prices, column *columns,
                    size_t from)
{
    const size_t row = columns[from].row;
    size_t nearest = n;
    for (size_t j = 0; j < n; j++) {
        if (columns[j].reached)
            continue;
        const double distance = -gains[row * n + j] - prices[row] - columns[j].price;
        if (distance < columns[j].distance) {
            columns[j].distance = distance;
            columns[j].previous = from;
        }
        if (nearest == n || columns[j].distance < columns[nearest].distance)
            nearest = j;
    }
    return nearest;
}

/* Column n is the root of the path, and holds the new row. */
static void add_row(const double *gains, size_t n, double *prices, column *columns, size_t row)
{
    for (size_t j = 0; j <= n; j++)
        columns[j] = (column){columns[j].row, n, columns[j].price, INFINITY, false};
    columns[n].row = row;
    size_t at = n;
    while (columns[at].row != n) {
        columns[at].reached = true;
        at = relax(gains, n, prices, columns, at);
        const double step = columns[at].distance;
        for (size_t j = 0; j <= n; j++) {
            if (columns[j].reached) {
                prices[columns[j].row] += step;
                columns[j].price -= step;
            }
            columns[j].distance -= step;
        }
    }
    for (; at != n; at = columns[at].previous)
        columns[at].row = columns[columns[at].previous].row;
}

nce_status nce_match(nce_context *context, const double *gains, size_t n, size_t *match)
{
    double *prices;
    column *columns;
    NCE_NEW(context, prices, n);
    NCE_NEW(context, columns, n + 1);
    for (size_t j = 0; j < n; j++)
        columns[j].row = n;
    for (size_t row = 0; row < n; row++)
        add_row(gains, n, prices, columns, row);
    for (size_t j = 0; j < n; j++)
        match[columns[j].row] = j;
    return NCE_OK;
}

/* What the check of fit compares between a lattice and its simulations, over the observed cells. */
#include "fields/lattice.h"

enum { VARIANCE, SKEW, TAILS, AXES, FIRST_SCALE };

/* Unordered categories count by whether they are the first, and an angle by its cosine. */
static double number_of(const nce_lattice *self, double value)
{
    return self->domain.is_category          ? value == 0
           : self->domain.kind == NCE_CIRCLE ? cos(value - self->domain.centre)
                                             : value;
}

/* Each cell moves half of the way to its neighbours' mean. Gives the sum of squares. */
static double smooth(const nce_lattice *self, const double *z, double *out)
{
    double total = 0;
    for (size_t i = 0; i < self->rows.rows; i++) {
        double around = 0;
        for (size_t e = self->starts[i]; e < self->starts[i + 1]; e++)
            around += z[self->others[e]];
        out[i] = (z[i] + around / (double)nce_max(1, self->starts[i + 1] - self->starts[i])) / 2;
        total += out[i] * out[i];
    }
    return total;
}

void nce_summarize_cells(const nce_field *field, const nce_field_chain *chain, double *scratch,
                         double *summaries)
{
    const nce_lattice *self = (const nce_lattice *)field;
    const size_t cells = self->rows.rows;
    double *z[] = {scratch, scratch + cells}, mean = 0;
    for (size_t i = 0; i < cells; i++)
        mean += (*z)[i] =
            nce_cell_is_gap(self, i) ? 0 : number_of(self, nce_cell_value(self, chain, i));
    mean /= (double)(cells - self->moving_count[1]);
    for (size_t i = 0; i < cells; i++) {
        const double gap = (*z)[i] = nce_cell_is_gap(self, i) ? 0 : (*z)[i] - mean;
        for (size_t s = VARIANCE; s <= TAILS && self->levels != 2; s++)
            summaries[s] += gap * gap * (s > VARIANCE ? gap : 1) * (s > SKEW ? gap : 1);
    }
    for (size_t p = 0; self->pairs.along_first && p < self->pairs.count; p++)
        summaries[AXES] += (p < self->pairs.along_first ? 1 : -1) * (*z)[self->pairs.ends[p][0]] *
                           (*z)[self->pairs.ends[p][1]];
    for (size_t s = FIRST_SCALE, done = 0; s < NCE_CELL_SUMMARIES; s++)
        for (; done < (size_t)1 << (s - FIRST_SCALE); done++)
            summaries[s] = smooth(self, z[done % 2], z[1 - done % 2]);
}

const char *nce_describe_cells(nce_context *context, const nce_field *field, size_t summary,
                               bool is_high)
{
    (void)field;
    static const char *const phrases[][2] = {
        [VARIANCE] = {"the values vary less", "the values vary more"},
        [SKEW] = {"the values are more skewed to the left",
                  "the values are more skewed to the right"},
        [TAILS] = {"the values have lighter tails", "the values have heavier tails"},
        [AXES] = {"neighbours along the first coordinate are less alike",
                  "neighbours along the first coordinate are more alike"}};
    if (summary < FIRST_SCALE)
        return nce_format(context, "%s than in the simulations", phrases[summary][is_high]);
    return nce_format(context, "patches about %.0f cells wide are %s than in the simulations",
                      1 + 2 * sqrt((double)((size_t)1 << (summary - FIRST_SCALE))),
                      is_high ? "stronger" : "weaker");
}

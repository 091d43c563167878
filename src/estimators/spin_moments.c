#include "estimators/spin_moments.h"

#include "core/linalg.h"

#include <math.h>

/* Rows of one weight fill a run: a column of a sheet of words. */
enum { RUN = 64 * NCE_SHEET_ROWS, SHEET = NCE_SHEET_ROWS * NCE_SHEET_COLUMNS };
enum { SPEED = 8 }; /* bits that are counted in the time of a multiplication, at least */

typedef struct moments {
    nce_spin_scores scores;
    size_t spins; /* the columns, and then one that is always 1 */
    size_t words; /* in a spin's line of bits */
    uint64_t *lines;
    double *weights, total; /* of the runs, and of all rows */
    /* The weight of the rows in which a product is −1. For spins a > b > c > d, that is at
     * begins[b] + (c (c − 1) / 2 + d) (spins − 1 − b) + a − 1 − b. */
    double *of_two, *of_four;
    size_t *begins;
    double *with_spins, *square; /* the sums of each spin times the scores, and the result */
} moments;

static size_t end_of_run(const double *weights, const size_t *order, size_t first, size_t rows,
                         double slack)
{
    size_t end = first + 1;
    while (end < nce_min(first + RUN, rows) &&
           weights[order[first]] <= (1 + slack) * weights[order[end]])
        end++;
    return end;
}

static nce_status pack(nce_context *context, moments *self, const nce_source *rows,
                       const double *weights, const size_t *order, size_t count, double slack)
{
    size_t *places; /* of the rows' bits in a line. Those of no weight are left out */
    NCE_NEW(context, places, rows->rows);
    NCE_NEW(context, self->lines, self->spins * self->words);
    NCE_NEW(context, self->weights, self->words / NCE_SHEET_ROWS);
    for (size_t first = 0, run = 0, end; first < count; first = end, run++) {
        const size_t word = run / NCE_SHEET_COLUMNS * SHEET + run % NCE_SHEET_COLUMNS;
        end = end_of_run(weights, order, first, count, slack);
        for (size_t t = 0; t < end - first; t++) {
            places[order[first + t]] = (word + t / 64 * NCE_SHEET_COLUMNS) * 64 + t % 64;
            self->weights[run] += weights[order[first + t]];
        }
        self->total += self->weights[run];
        self->weights[run] /= (double)(end - first);
    }
    for (size_t a = 0; a < rows->cols; a++) {
        const double *column = nce_source_column(rows, a);
        NCE_TRY(nce_poll(context, 0));
        for (size_t i = 0; i < rows->rows; i++)
            self->lines[a * self->words + places[i] / 64] |=
                (uint64_t)(column[i] < 0 && weights[i] > 0) << places[i] % 64;
    }
    return NCE_OK;
}

/* A row of the job is a pair b > c. */
static void count_pair(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const moments *self = arguments;
    size_t b = 1, c = block->first;
    for (; c >= b; b++)
        c -= b;
    const size_t n = self->words, later = self->spins - 1 - b;
    const uint64_t *lines = self->lines;
    const nce_indicator_loops *loops = block->kernels->indicator_loops;
    uint64_t *three = (uint64_t *)block->scratch;
    loops->weigh_differences(self->of_two + b * self->spins + c, lines + b * n, lines + c * n, 1, n,
                             self->weights);
    for (size_t d = 0; d < c; d++) {
        for (size_t w = 0; w < n; w++)
            three[w] = lines[b * n + w] ^ lines[c * n + w] ^ lines[d * n + w];
        loops->weigh_differences(self->of_four + self->begins[b] + (c * (c - 1) / 2 + d) * later,
                                 three, lines + (b + 1) * n, later, n, self->weights);
    }
}

/* Σ weight · x_i x_j x_k x_l, for i ≥ j and k ≥ l. A spin that comes twice drops out. */
static double moment(const moments *self, size_t i, size_t j, size_t k, size_t l)
{
    const size_t a = nce_max(i, k), d = nce_min(j, l), b = nce_max(nce_min(i, k), nce_max(j, l)),
                 c = nce_min(nce_min(i, k), nce_max(j, l)), n = self->spins;
    const double odd =
        a == b   ? self->of_two[c * n + d]
        : b == c ? self->of_two[a * n + d]
        : c == d ? self->of_two[a * n + b]
                 : self->of_four[self->begins[b] + (c * (c - 1) / 2 + d) * (n - 1 - b) + a - 1 - b];
    return self->total - 2 * odd;
}

/* With i ≥ j. */
static nce_pair_term term_at(const moments *self, size_t t)
{
    if (t == self->scores.count)
        return (nce_pair_term){t, self->spins - 1, self->spins - 1};
    const nce_pair_term own = self->scores.terms[t];
    return (nce_pair_term){t, nce_max(own.i, own.j), nce_min(own.i, own.j)};
}

static double mean_of(const moments *self, size_t spin)
{
    return spin + 1 < self->spins ? self->scores.means[spin] : 0;
}

/* Adds Σ weight · x_i x_j times each of the first `count` scores. */
static void add_with_scores(const moments *self, size_t i, size_t j, size_t count, double *spare,
                            double *out)
{
    const size_t one = self->spins - 1;
    for (size_t s = 0; s <= one; s++)
        spare[s] = moment(self, i, j, one, s);
    for (size_t u = 0; u < count; u++) {
        const nce_pair_term other = term_at(self, u);
        const double first = mean_of(self, other.i), second = mean_of(self, other.j);
        out[u] += moment(self, i, j, other.i, other.j) - second * spare[other.i] -
                  first * (spare[other.j] - second * spare[one]);
    }
}

static void fill_spin(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const moments *self = arguments;
    const size_t m = self->scores.count + 1;
    add_with_scores(self, self->spins - 1, block->first, m, block->scratch,
                    self->with_spins + block->first * m);
}

static void fill_score(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const moments *self = arguments;
    const size_t m = self->scores.count + 1, t = block->first;
    const nce_pair_term own = term_at(self, t);
    const double first = mean_of(self, own.i), second = mean_of(self, own.j);
    double *row = self->square + t * m;
    add_with_scores(self, own.i, own.j, t + 1, block->scratch, row);
    nce_add_scaled(row, -second, self->with_spins + own.i * m, t + 1);
    nce_add_scaled(row, -first, self->with_spins + own.j * m, t + 1);
    nce_add_scaled(row, first * second, self->with_spins + (self->spins - 1) * m, t + 1);
}

static nce_status run(nce_context *context, const moments *self,
                      void (*job)(const void *, const nce_block *, double *), size_t count)
{
    const size_t scratch = (self->words + self->spins) / NCE_LANES + 1;
    return nce_run(context, &(nce_job){job, self, 0, scratch, true, .grain = 1},
                   &(nce_source){count}, 1, NULL);
}

static nce_status count_and_fill(nce_context *context, moments *self)
{
    const size_t n = self->spins, m = self->scores.count + 1;
    NCE_NEW(context, self->begins, n + 1);
    for (size_t b = 1; b < n; b++)
        self->begins[b + 1] = self->begins[b] + b * (b - 1) / 2 * (n - 1 - b);
    NCE_NEW(context, self->of_two, n * n);
    NCE_NEW(context, self->of_four, self->begins[n]);
    NCE_NEW(context, self->with_spins, n * m);
    NCE_TRY(run(context, self, count_pair, n * (n - 1) / 2));
    NCE_TRY(run(context, self, fill_spin, n));
    return run(context, self, fill_score, m);
}

nce_status nce_add_spin_products(nce_context *context, nce_spin_scores scores,
                                 const nce_source *rows, const double *weights, double slack,
                                 double *square, bool *done)
{
    nce_allocation *mark = nce_memory_mark(context);
    size_t *order, count = 0, runs = 0;
    NCE_NEW(context, order, rows->rows);
    nce_order_descending(weights, rows->rows, order);
    for (size_t i = 0; i < rows->rows; i++)
        count += weights[i] > 0;
    for (size_t first = 0; first < count; runs++)
        first = end_of_run(weights, order, first, count, slack);
    moments self = {scores, rows->cols + 1,
                    (runs + NCE_SHEET_COLUMNS - 1) / NCE_SHEET_COLUMNS * SHEET, .square = square};
    const double products = pow((double)scores.count, 2) / 2,
                 counted = pow((double)rows->cols, 4) / 24;
    *done = counted < 2 * products && /* or the moments would take more memory than the result */
            counted * 64 * (double)self.words < SPEED * products * (double)rows->rows;
    if (*done) {
        NCE_TRY(pack(context, &self, rows, weights, order, count, slack));
        NCE_TRY(count_and_fill(context, &self));
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

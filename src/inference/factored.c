#include "inference/factored.h"

#include "core/linalg.h"

#include <string.h>

/* A block holds all pairs of the u, and a panel of the products of the v. */
enum { PANEL = 30, MOST_COMPONENTS = 64, MANY_PAIRS = 128, BLOCK = 240, FLOAT_BLOCK = 496 };
/* A row that one component has but for this share adds less than rounding between two. */
static const double UNDIVIDED = 1e-16;

typedef struct pair {
    size_t first, second;
} pair;

typedef struct factoring {
    const nce_model *mixture;
    size_t left, right; /* the numbers of u and of v, whose last is 1 */
    bool only_between, in_floats;
    size_t pairs, count;
    pair *products; /* the `count` distinct ones of two v */
    size_t *places; /* right × right: which of those each is */
} factoring;

bool nce_has_factored_scores(const nce_model *mixture)
{
    const nce_family *family = nce_mixture_component(mixture)->family;
    const size_t k = nce_mixture_count(mixture);
    return k == 1 ? family->factors != NULL : family->list_columns && k <= MOST_COMPONENTS;
}

/* Gives the u and then the v, of which only the last is not set. */
static void factorize(const factoring *self, const nce_block *block, double *work, double *u)
{
    const size_t n = block->padded;
    nce_model part = *nce_mixture_component(self->mixture);
    if (part.sets == 1) {
        part.family->factors(&part, block, work, u);
        return;
    }
    self->mixture->family->forward(self->mixture, block, work, u);
    memcpy(u, work, self->left * n * sizeof *u);
    part.sets = 1;
    part.family->scores(&part, block, NULL, u + self->left * n);
}

/* Moves the rows that components share to the front of shorter vectors. The weights come first. */
static void keep_divided(const factoring *self, nce_block *block, double *vectors, double *spare)
{
    const size_t n = block->padded, count = 1 + self->left + self->right;
    size_t *rows = (size_t *)spare, kept = 0;
    for (size_t i = 0; i < block->rows; i++) {
        double before = 0, shared = 0;
        for (size_t c = 1; c <= self->left; before += vectors[c++ * n + i])
            shared += before * vectors[c * n + i];
        rows[kept] = i;
        kept += !(shared < UNDIVIDED);
    }
    if (nce_padded(kept) == n)
        return;
    block->rows = kept;
    block->padded = nce_padded(kept);
    for (size_t j = 0; j < count; j++)
        for (size_t i = 0; i < block->padded; i++)
            vectors[j * block->padded + i] = i < kept ? vectors[j * n + rows[i]] : 0;
}

static void gram_block(const void *arguments, const nce_block *whole, double *sums)
{
    const factoring *self = arguments;
    const nce_kernels *kernels = whole->kernels;
    nce_block block = *whole;
    size_t n = block.padded;
    double *weights = block.scratch, *panel = weights + (1 + self->left + self->right) * n,
           *held = panel + PANEL * n;
    nce_block_weights(whole, weights);
    factorize(self, whole, held, weights + n);
    for (double *one = panel - n; one < panel; one++)
        *one = 1;
    if (self->only_between)
        keep_divided(self, &block, weights, panel);
    if (!(n = block.padded))
        return;
    const double *u = weights + n, *v = u + self->left * n;
    for (size_t i = 0, p = 0; i < self->left; i++) {
        kernels->multiply(panel, u + i * n, weights, n);
        for (size_t j = 0; j < i + !self->only_between; j++, p++) {
            kernels->multiply(self->in_floats ? panel + n : held + p * n, panel, u + j * n, n);
            if (self->in_floats)
                kernels->narrow((float *)held + p * n, panel + n, 1 / block.source->weight, n);
        }
    }
    nce_block pairs = nce_block_of_vectors(&block, held, self->pairs);
    pairs.layout = self->in_floats ? NCE_FLOAT_COLUMNS : NCE_COLUMNS;
    for (size_t first = 0; first < self->count; first += PANEL) {
        const size_t count = nce_min(PANEL, self->count - first);
        const pair *own = self->products + first;
        for (size_t p = 0; p < count; p++)
            kernels->multiply(panel + p * n, v + own[p].first * n, v + own[p].second * n, n);
        nce_block_accumulate(&pairs, panel, count, sums + first * self->pairs, self->pairs);
    }
}

static void order(size_t *a, size_t *b)
{
    const size_t least = nce_min(*a, *b);
    *b = nce_max(*a, *b);
    *a = least;
}

/* Each v is a product of two columns, so two v have the same product as those of the first two and
 * of the last two of their four columns. `statistics` gives the v of two columns in order. */
static pair standard_pair(const size_t *columns, const size_t *statistics, size_t side, pair own)
{
    size_t c[] = {columns[2 * own.first], columns[2 * own.first + 1], columns[2 * own.second],
                  columns[2 * own.second + 1]};
    for (size_t i = 1; i < NCE_LENGTH(c); i++)
        for (size_t j = i; j > 0; j--)
            order(c + j - 1, c + j);
    return (pair){statistics[c[0] * side + c[1]], statistics[c[2] * side + c[3]]};
}

static nce_status list_products(nce_context *context, factoring *self)
{
    const nce_model *part = nce_mixture_component(self->mixture);
    const size_t right = self->right, side = part->cols + 1;
    size_t *columns = NULL, *statistics = NULL;
    NCE_NEW(context, self->products, right * (right + 1) / 2);
    NCE_NEW(context, self->places, right * right);
    memset(self->places, 0xff, right * right * sizeof *self->places);
    if (part->sets > 1) {
        NCE_NEW(context, columns, 2 * right);
        NCE_NEW(context, statistics, side * side);
        part->family->list_columns(part, columns);
        columns[2 * right - 2] = columns[2 * right - 1] = part->cols;
        for (size_t a = 0; a < right; a++) {
            order(columns + 2 * a, columns + 2 * a + 1);
            statistics[columns[2 * a] * side + columns[2 * a + 1]] = a;
        }
    }
    for (size_t a = 0; a < right; a++)
        for (size_t b = 0; b <= a; b++) {
            const pair own =
                columns ? standard_pair(columns, statistics, side, (pair){a, b}) : (pair){a, b};
            size_t *place = self->places + own.first * right + own.second;
            if (*place == SIZE_MAX)
                self->products[ *place = self->count++] = own;
            self->places[a * right + b] = self->places[b * right + a] = *place;
        }
    return NCE_OK;
}

/* The totals of one product u_i v_a times each u_j v_b. */
static void spell_out(const factoring *self, const double *sums, size_t product, double *out)
{
    NCE_ASSERT(self->right > 0);
    const size_t i = product / self->right, a = product % self->right;
    for (size_t j = 0; j < self->left; j++) {
        const size_t high = nce_max(i, j),
                     place = high * (high + 1) / 2 + nce_min(i, j) - self->only_between * high;
        for (size_t b = 0; b < self->right; b++)
            *out++ = self->only_between && i == j
                         ? 0
                         : sums[self->places[a * self->right + b] * self->pairs + place];
    }
}

/* For one component, whose scores are combinations of the products. The last of both is 1. */
static nce_status combine(nce_context *context, const factoring *self, const double *sums,
                          double *square)
{
    const nce_model *part = nce_mixture_component(self->mixture);
    const size_t m = self->mixture->size, products = self->left * self->right;
    double *row, *half;
    NCE_NEW(context, row, products);
    NCE_NEW(context, half, m * products);
    for (size_t p = 0; p < products; p++) {
        spell_out(self, sums, p, row);
        part->family->combine_factors(part, row, square);
        square[m - 1] = row[products - 1];
        for (size_t j = 0; j < m; j++)
            half[j * products + p] = square[j];
    }
    for (size_t j = 0; j < m; j++) {
        part->family->combine_factors(part, half + j * products, square + j * m);
        square[(j + 1) * m - 1] = half[(j + 1) * products - 1];
    }
    return NCE_OK;
}

/* Floats would lose a tight component's spread beside its mean, so only one component has them. */
nce_status nce_factored_gram(nce_context *context, const nce_model *mixture, const nce_source *rows,
                             bool only_between, double *square)
{
    const nce_model *part = nce_mixture_component(mixture);
    const size_t k = nce_mixture_count(mixture), m = mixture->size;
    NCE_ASSERT(mixture->sets == 1 && (k > 1 || !only_between));
    factoring self = {mixture, k > 1 ? k : part->definition.units + 1,
                      (k > 1 ? part->size : part->cols) + 1, only_between};
    self.pairs = self.left * (self.left + 1) / 2 - only_between * self.left;
    self.in_floats = k == 1 && self.pairs >= MANY_PAIRS && !rows->counts;
    nce_allocation *mark = nce_memory_mark(context);
    double *sums;
    NCE_TRY(list_products(context, &self));
    const nce_job job = {gram_block, &self, self.count * self.pairs,
                         1 + self.left + self.right + PANEL +
                             nce_max(mixture->work, self.pairs / (1 + self.in_floats) + 1),
                         .block_rows = self.in_floats ? FLOAT_BLOCK : BLOCK};
    NCE_NEW(context, sums, job.sums);
    NCE_TRY(nce_run(context, &job, rows, 1, sums));
    if (self.in_floats)
        nce_scale(sums, rows->weight, job.sums);
    if (k == 1)
        NCE_TRY(combine(context, &self, sums, square));
    for (size_t j = 0; k > 1 && j < m; j++)
        spell_out(&self, sums, j, square + j * m);
    nce_memory_release(context, mark);
    return NCE_OK;
}

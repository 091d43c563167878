/* A group lasso on the site-wise loss. Its proximal steps have the lengths of Barzilai and Borwein
 * (Wright, Nowak and Figueiredo 2009). */
#include "core/linalg.h"
#include "solve/graph/graph.h"

#include <string.h>

enum { MOST_ITERATIONS = 2000, REMEMBERED = 5 };
static const double ROUGH = 0.1, FINE = 1e-4;

/* A pair's block of couplings: `rows` runs of `cols`, which are `stride` apart in θ. */
typedef struct pair {
    size_t first, rows, cols, stride;
    size_t place;  /* in `absent` */
    double weight; /* of its penalty, which stands for standardizing the statistics */
    double scale, price;
    const nce_site *later, *earlier;
} pair;

typedef struct path {
    nce_graph_fit *fit;
    nce_objective loss, refit;
    pair *pairs;
    size_t count;
    double *best;
    double *x, *sums, *trial, *trial_sums; /* sums are the loss, and its gradient */
} path;

static size_t index_of(const pair *self, size_t t)
{
    return self->first + t / self->cols * self->stride + t % self->cols;
}

static double norm_of(const path *self, const pair *own, const double *values)
{
    double square = 0;
    for (size_t t = 0; t < own->rows * own->cols; t++)
        if (self->loss.scales[index_of(own, t)] > 0)
            square += values[index_of(own, t)] * values[index_of(own, t)];
    return sqrt(square);
}

/* A block's couplings take one scale, so that its proximal step has a closed form. */
static void add_pair(path *self, size_t a, size_t b)
{
    const nce_graph_fit *fit = self->fit;
    const nce_site *later = fit->graph.sites + a, *earlier = fit->graph.sites + b;
    pair own = {fit->graph.begins[later->first] + earlier->first,
                later->coupled,
                earlier->coupled,
                later->first,
                a * fit->graph.cols + b,
                .scale = INFINITY,
                .later = later,
                earlier};
    for (size_t t = 0; t < own.rows * own.cols; t++)
        if (self->loss.scales[index_of(&own, t)] > 0) {
            own.scale = fmin(own.scale, self->loss.scales[index_of(&own, t)]);
            own.weight += fit->variances[later->first + t / own.cols] *
                          fit->variances[earlier->first + t % own.cols];
        }
    if (own.weight == 0)
        return;
    for (size_t t = 0; t < own.rows * own.cols; t++)
        self->loss.scales[index_of(&own, t)] =
            fmin(self->loss.scales[index_of(&own, t)], own.scale);
    own.weight = sqrt(own.weight);
    own.price = nce_edge_price(fit, a, b);
    self->pairs[self->count++] = own;
}

static nce_status begin(nce_context *context, nce_graph_fit *fit, double *theta, path *self)
{
    const size_t cols = fit->graph.cols, size = fit->graph.size + 1;
    *self = (path){fit, .best = theta};
    nce_reset_edges(fit);
    NCE_TRY(nce_sitewise_loss(context, fit, &fit->rows, &self->loss));
    self->refit = self->loss;
    NCE_TRY(nce_constrain_loss(context, fit, &self->loss));
    NCE_NEW(context, self->pairs, cols * cols / 2);
    for (size_t a = 0; a < cols; a++)
        for (size_t b = 0; b < a; b++)
            add_pair(self, a, b);
    NCE_NEW(context, self->x, size);
    NCE_NEW(context, self->trial, size);
    NCE_NEW(context, self->sums, 1 + size);
    NCE_NEW(context, self->trial_sums, 1 + size);
    memcpy(self->x, theta, size * sizeof *theta);
    return nce_objective_evaluate(context, &self->loss, self->x, 1, self->sums);
}

static double total_norm(const path *self, const double *theta)
{
    double total = 0;
    for (const pair *own = self->pairs; own < self->pairs + self->count; own++)
        total += own->weight * norm_of(self, own, theta);
    return total;
}

/* Sets the trial, and returns its squared distance in the scales. */
static double propose(const path *self, double lasso, double length)
{
    const size_t size = self->loss.model->size;
    const double *scales = self->loss.scales;
    double distance = 0;
    for (size_t j = 0; j < size; j++)
        self->trial[j] = self->x[j] - length * scales[j] * self->sums[1 + j];
    nce_bounds_clamp(self->loss.bounds, self->trial, size);
    for (const pair *own = self->pairs; own < self->pairs + self->count; own++) {
        const double cut = length * own->scale * lasso * own->weight,
                     norm = norm_of(self, own, self->trial);
        for (size_t t = 0; t < own->rows * own->cols; t++)
            self->trial[index_of(own, t)] *= norm > cut ? 1 - cut / norm : 0;
    }
    for (size_t j = 0; j < size; j++)
        distance += scales[j] > 0 ? pow(self->trial[j] - self->x[j], 2) / scales[j] : 0;
    return distance;
}

/* A step may go up, but not above the last few values. */
static nce_status descend(nce_context *context, path *self, double lasso, double enough)
{
    const size_t size = self->loss.model->size;
    double recent[REMEMBERED], length = 1;
    for (size_t r = 0; r < REMEMBERED; r++)
        recent[r] = *self->sums + lasso * total_norm(self, self->x);
    for (size_t step = 0, taken = 0; step < MOST_ITERATIONS && length > 1e-9; step++) {
        const double distance = propose(self, lasso, length);
        if (distance <= enough * length * length && (taken || distance == 0))
            break;
        NCE_TRY(nce_objective_evaluate(context, &self->loss, self->trial, 1, self->trial_sums));
        const double value = *self->trial_sums + lasso * total_norm(self, self->trial);
        if (!(value < recent[nce_argmax(recent, REMEMBERED)])) {
            length /= 2;
            continue;
        }
        double curvature = 0;
        for (size_t j = 0; j < size; j++)
            curvature +=
                (self->trial[j] - self->x[j]) * (self->trial_sums[1 + j] - self->sums[1 + j]);
        length = curvature > 0 ? distance / curvature : 1;
        recent[taken++ % REMEMBERED] = value;
        memcpy(self->x, self->trial, size * sizeof *self->x);
        memcpy(self->sums, self->trial_sums, (1 + size) * sizeof *self->sums);
    }
    return NCE_OK;
}

/* Marks the pairs that are 0 in θ, and returns the price of the others. */
static double mark_absent(const path *self, const double *theta)
{
    double price = 0;
    for (const pair *own = self->pairs; own < self->pairs + self->count; own++) {
        self->fit->absent[own->place] = norm_of(self, own, theta) == 0;
        price += self->fit->absent[own->place] ? 0 : own->price;
    }
    return price;
}

/* The covariance of a site's coupled statistics is a diagonal, less s sᵀ. This is s, which is the
 * means of indicators. */
static double share_of(const nce_graph_fit *fit, const nce_site *site, size_t t)
{
    return site->levels && site->coupled > 1 ? fit->means[site->first + t] : 0;
}

static double diagonal_of(const nce_graph_fit *fit, const nce_site *site, size_t t)
{
    return fit->variances[site->first + t] + pow(share_of(fit, site, t), 2);
}

/* The variance of an edge's term, were its columns independent. */
static double variance_of(const nce_graph_fit *fit, const pair *own, const double *theta)
{
    double variance = 0, mean = 0;
    for (size_t t = 0; t < own->rows; t++) {
        const double *row = theta + own->first + t * own->stride;
        double squares = 0, along = 0;
        for (size_t u = 0; u < own->cols; u++) {
            squares += diagonal_of(fit, own->earlier, u) * row[u] * row[u];
            along += share_of(fit, own->earlier, u) * row[u];
        }
        variance += diagonal_of(fit, own->later, t) * (squares - along * along);
        mean += share_of(fit, own->later, t) * along;
    }
    for (size_t u = 0; u < own->cols; u++) {
        double along = 0;
        for (size_t t = 0; t < own->rows; t++)
            along += share_of(fit, own->later, t) * theta[own->first + t * own->stride + u];
        variance -= diagonal_of(fit, own->earlier, u) * along * along;
    }
    return variance + mean * mean;
}

/* Drops each edge that could not gain its price even if no other stood in for it. */
static bool prune(const path *self, double *theta)
{
    bool pruned = false;
    for (const pair *own = self->pairs; own < self->pairs + self->count; own++) {
        const double gain = self->fit->absent[own->place]
                                ? 0
                                : self->fit->total * variance_of(self->fit, own, theta);
        for (size_t t = 0; gain > 0 && gain < own->price && t < own->rows * own->cols; t++) {
            theta[index_of(own, t)] = 0;
            pruned = true;
        }
    }
    return pruned;
}

/* Fits the lasso's edges without it, into the trial. The site-wise loss falls by an edge's χ², or
 * by more where a site has few rows for each of its couplings. */
static nce_status try_penalty(nce_context *context, void *state, double lasso, double *criterion)
{
    path *self = state;
    nce_minimum minimum;
    NCE_TRY(descend(context, self, lasso, ROUGH));
    memcpy(self->trial, self->x, self->loss.model->size * sizeof *self->x);
    for (size_t pass = 0; pass == 0 || (pass == 1 && prune(self, self->trial)); pass++) {
        *criterion = mark_absent(self, self->trial);
        NCE_TRY(nce_minimize_loss(context, self->fit, &self->refit, true, self->trial, &minimum));
    }
    const double crowding = 4 * (double)nce_graph_freedom(self->fit) /
                            ((double)self->fit->graph.cols * self->fit->total);
    *criterion = minimum.loss + *criterion / fmax(1 - crowding, 1e-3);
    return NCE_OK;
}

static void keep(void *state)
{
    const path *self = state;
    memcpy(self->best, self->trial, self->loss.model->size * sizeof *self->best);
}

nce_status nce_choose_edges(nce_context *context, nce_graph_fit *self, double *lasso, double *theta)
{
    path own;
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(nce_context_progress(context, "choosing the edges", 0));
    NCE_TRY(begin(context, self, theta, &own));
    if (isnan(*lasso)) {
        double first = 0;
        for (const pair *one = own.pairs; one < own.pairs + own.count; one++)
            first = fmax(first, norm_of(&own, one, own.sums + 1) / one->weight);
        NCE_TRY(nce_follow_penalties(context, self, (nce_edge_search){try_penalty, keep, &own},
                                     first, lasso));
    } else {
        NCE_TRY(descend(context, &own, *lasso, FINE));
        memcpy(theta, own.x, own.loss.model->size * sizeof *theta);
    }
    mark_absent(&own, theta);
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* What a sampler learns from rows: its reference, its jumps, the sizes of its moves, and whether
 * Hamiltonian flights are worth their cost. */
#include "core/linalg.h"
#include "mcmc/chains.h"
#include "stats/kmeans.h"

#include <string.h>

enum { MEASURED_ROWS = 4096, ROWS_A_COLUMN = 40, FEWEST_IN_MODE = 4 };
enum {
    SIZING_WALKS = 6,
    FIRST_LIMIT = 64,
    DRIFT_STEPS = 32,
    TRIAL_STEPS = 12,
    MOST_LEAPFROGS = 32,
    MOST_MODES = 6
};
static const double FLIGHT = 1.5, CLIP = 4; /* in the reference's spreads */
/* The share of the distance between independent rows that shows them to have forgotten. */
static const double FORGOTTEN = 0.8;

/* A row on an end moves a random part of the way to the nearest that is not. */
static void leave_end(nce_context *context, const nce_source *chains, size_t column, double end)
{
    double *x = nce_source_column(chains, column), nearest = INFINITY;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_JITTER, column);
    for (size_t i = 0; i < chains->rows; i++)
        nearest = x[i] != end && fabs(x[i] - end) < fabs(nearest) ? x[i] - end : nearest;
    for (size_t i = 0; isfinite(nearest) && i < nce_padded(chains->rows); i++)
        x[i] += x[i] == end ? nearest * (0.25 + nce_random_uniform(&random) / 2) : 0;
}

nce_status nce_start_chains(nce_context *context, const nce_sampler *self, const nce_source *rows,
                            size_t count, nce_source *chains)
{
    nce_source plain = *rows;
    plain.offset = NULL;
    NCE_TRY(nce_source_resample(context, &plain, count, chains));
    chains->is_data = false;
    for (size_t j = 0; self->is_mapped && j < nce_responses(&self->space); j++)
        if (nce_has_ends(&self->space.domains[j])) {
            leave_end(context, chains, j, self->space.domains[j].low);
            leave_end(context, chains, j, self->space.domains[j].high);
        }
    return NCE_OK;
}

/* On a sphere, the length varies about as much as each of the unit vector's values. On a simplex,
 * the total varies as that of the gammas that make a like Dirichlet. */
static double find_radial_spread(const nce_space *space, const nce_source *rows)
{
    double of_means = 0, squares = 0;
    for (size_t j = 0; j < rows->cols; j++) {
        const double *x = nce_source_column(rows, j);
        double mean = 0;
        for (size_t i = 0; i < rows->rows; i++)
            mean += x[i] / (double)rows->rows;
        of_means += mean * mean;
        squares += nce_dot(x, x, rows->rows) / (double)rows->rows;
    }
    return sqrt(fmax(squares - of_means, 1e-14) / (space->domains->kind == NCE_SPHERE
                                                       ? 2 * (double)rows->cols
                                                       : 1 - of_means + 1e-14));
}

static nce_status allocate(nce_context *context, nce_sampler *self)
{
    const size_t d = nce_responses(&self->space);
    nce_reference *reference = &self->reference;
    NCE_NEW(context, reference->centre, d);
    NCE_NEW(context, reference->scale, d);
    NCE_NEW(context, reference->shape, d);
    NCE_NEW(context, reference->log_zs, d);
    NCE_NEW(context, reference->quantiles, d * NCE_QUANTILES);
    NCE_NEW(context, reference->root, d * d);
    NCE_NEW(context, reference->precision, d * d);
    for (size_t l = 0; l < NCE_MOST_JUMPS; l++) {
        NCE_NEW(context, self->jumps[l].shift, d);
        NCE_NEW(context, self->jumps[l].factor, d);
    }
    return NCE_OK;
}

nce_status nce_sampler_measure(nce_context *context, nce_sampler *self, const nce_source *rows)
{
    const size_t d = nce_responses(&self->space);
    const bool is_new = !self->reference.centre;
    if (is_new)
        NCE_TRY(allocate(context, self));
    nce_allocation *mark = nce_memory_mark(context);
    nce_source some, z;
    NCE_TRY(nce_start_chains(context, self, rows,
                             nce_min(rows->rows, nce_max(MEASURED_ROWS, ROWS_A_COLUMN * d)),
                             &some));
    if (nce_is_surface(self->space.domains))
        self->radial_spread = find_radial_spread(&self->space, &some);
    NCE_TRY(nce_store_free_rows(context, self, &some, &z));
    NCE_TRY(nce_reference_fit(context, &self->space, &z, &self->reference));
    nce_memory_release(context, mark);
    if (is_new) {
        memcpy(self->sizes, self->reference.scale, d * sizeof *self->sizes);
        self->sizes[d + NCE_STRETCH] = 1 / sqrt((double)d);
        self->sizes[d + NCE_LEAPFROG] = 1 / (double)nce_max(3, self->leapfrogs);
    }
    return NCE_OK;
}

/* Rows as points of about unit spread: an angle has two values, and far values are clipped. */
static nce_status place_rows(nce_context *context, const nce_sampler *self, const nce_source *z,
                             nce_source *points)
{
    const nce_reference *reference = &self->reference;
    size_t width = z->cols;
    for (size_t j = 0; j < z->cols; j++)
        width += self->space.domains[j].kind == NCE_CIRCLE;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, z->rows, width, points));
    for (size_t j = 0, extra = z->cols; j < z->cols; j++) {
        const bool is_angle = self->space.domains[j].kind == NCE_CIRCLE;
        for (size_t i = 0; i < nce_padded(z->rows); i++) {
            const double gap = nce_source_column(z, j)[i] - reference->centre[j],
                         place = (is_angle ? sin(gap) : gap) / reference->scale[j];
            nce_source_column(points, j)[i] = place < CLIP ? (place > -CLIP ? place : -CLIP) : CLIP;
            if (is_angle)
                nce_source_column(points, extra)[i] = (cos(gap) - 1) / reference->scale[j];
        }
        extra += is_angle;
    }
    return NCE_OK;
}

double nce_describe_cluster(const nce_domain *domain, const double *z, const size_t *labels,
                            size_t rows, size_t cluster, double moments[2])
{
    const bool is_angle = domain->kind == NCE_CIRCLE;
    double sums[2] = {0}, count = 0;
    for (size_t i = 0; i < rows; i++)
        if (labels[i] == cluster) {
            sums[0] += is_angle ? sin(z[i]) : z[i] - *z;
            sums[1] += is_angle ? cos(z[i]) : (z[i] - *z) * (z[i] - *z);
            count++;
        }
    moments[0] = is_angle ? atan2(sums[0], sums[1]) : *z + sums[0] / count;
    moments[1] = sqrt(fmax(0, is_angle ? -2 * log(hypot(sums[0], sums[1]) / count + 1e-9)
                                       : sums[1] / count - pow(sums[0] / count, 2)));
    return count;
}

/* One jump slides a cluster onto another, and a second mirrors it. Spreads are matched too, where
 * there are rows enough to know them. A binary column flips if its factor is negative. */
static void add_jumps(nce_sampler *self, const nce_source *z, const nce_kmeans *clusters, size_t a,
                      size_t b)
{
    nce_jump *pair = self->jumps + self->jump_count;
    double log_determinant = 0, from[2], to[2];
    for (size_t j = 0; j < z->cols; j++) {
        const nce_domain *domain = &self->space.domains[j];
        const double rows = fmin(nce_describe_cluster(domain, nce_source_column(z, j),
                                                      clusters->labels, z->rows, a, from),
                                 nce_describe_cluster(domain, nce_source_column(z, j),
                                                      clusters->labels, z->rows, b, to));
        if (rows < FEWEST_IN_MODE)
            return;
        const bool scales = nce_is_real(domain) && from[1] > 0 && to[1] > 0 &&
                            fabs(log(to[1] / from[1])) * sqrt(rows) > 2;
        const double ratio = scales ? to[1] / from[1] : 1;
        log_determinant += log(ratio);
        for (size_t mirrored = 0; mirrored < 2; mirrored++) {
            const double factor = mirrored ? -ratio : ratio, shift = *to - factor * *from;
            pair[mirrored].shift[j] = domain->kind == NCE_COUNT ? round(shift) : shift;
            pair[mirrored].factor[j] =
                !nce_is_binary(domain) ? factor
                : mirrored ? fabs(shift - domain->low - domain->high) - nce_unit_of(domain) / 2
                           : nce_unit_of(domain) / 2 - fabs(shift);
        }
    }
    double square = 1e-12;
    for (size_t j = 0; j < clusters->cols; j++)
        square += pow(clusters->centres[a * clusters->cols + j] -
                          clusters->centres[b * clusters->cols + j],
                      2);
    for (size_t l = 0; l < 2; l++) {
        pair[l].log_determinant = log_determinant;
        pair[l].length = sqrt(square) * (double)MOST_MODES / (double)clusters->k;
        self->sizes[z->cols + NCE_FIRST_JUMP + self->jump_count++] = 1;
    }
}

/* Modes are sought as two clusters, and as several. */
static nce_status find_jumps(nce_context *context, nce_sampler *self, const nce_source *rows)
{
    static const size_t counts[] = {2, MOST_MODES};
    nce_source some, z, points;
    nce_kmeans clusters;
    NCE_TRY(nce_start_chains(context, self, rows, NCE_TRIAL_CHAINS, &some));
    NCE_TRY(nce_store_free_rows(context, self, &some, &z));
    NCE_TRY(place_rows(context, self, &z, &points));
    self->jump_count = 0;
    for (const size_t *k = counts; k < counts + NCE_LENGTH(counts); k++) {
        NCE_TRY(nce_kmeans_fit(context, &points, *k, 1, true, &clusters));
        for (size_t t = 0; t < *k * *k; t++)
            if (t % *k < t / *k)
                add_jumps(self, &z, &clusters, t % *k, t / *k);
    }
    return NCE_OK;
}

/* The mean squared change of a quantity, over that between independent rows. */
static double share_moved(const double *before, const double *after, size_t n)
{
    double change = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < n; i++) {
        change += pow(after[i] - before[i], 2);
        sum += before[i] + after[i] - 2 * *before;
        squares += pow(before[i] - *before, 2) + pow(after[i] - *before, 2);
    }
    const double spread = squares - sum * sum / (2 * (double)n);
    return spread > 1e-6 * (double)n ? change / spread : 1;
}

/* Gives each row's squared length, and its place along the first principal axis. The axis is found
 * by a few steps of the power method, if it is 0. */
static void summarize(const nce_source *points, double *axis, double *lengths, double *places)
{
    const size_t n = points->rows, steps = nce_dot(axis, axis, points->cols) > 0 ? 1 : 12;
    for (size_t step = 0; step < steps; step++) {
        for (size_t j = 0; steps > 1 && j < points->cols; j++) {
            const double *x = nce_source_column(points, j);
            axis[j] = step ? nce_dot(x, places, n) : 1 + x[0];
        }
        nce_scale(axis, 1 / sqrt(nce_dot(axis, axis, points->cols) + 1e-300), points->cols);
        memset(places, 0, n * sizeof *places);
        for (size_t j = 0; j < points->cols; j++)
            nce_add_scaled(places, axis[j], nce_source_column(points, j), n);
        double mean = 0;
        for (size_t i = 0; i < n; i++)
            mean += places[i] / (double)n;
        for (size_t i = 0; steps > 1 && step + 1 < steps && i < n; i++)
            places[i] -= mean;
    }
    for (size_t j = 0; j < points->cols; j++)
        for (size_t i = 0; i < n; i++)
            lengths[i] += pow(nce_source_column(points, j)[i], 2);
}

/* The share is that of a column, of the length, or of the place along that axis. */
nce_status nce_try_walk(nce_context *context, nce_sampler *self, const nce_source *chains,
                        size_t steps, double *moved)
{
    const size_t n = chains->rows;
    nce_allocation *mark = nce_memory_mark(context);
    nce_source z, points[2];
    double *axis, *sums;
    NCE_NEW(context, axis, 2 * chains->cols);
    NCE_NEW(context, sums, 4 * n);
    for (size_t end = 0; end < 2; end++) {
        NCE_TRY(end ? nce_advance(context, self, steps, chains) : NCE_OK);
        NCE_TRY(nce_store_free_rows(context, self, chains, &z));
        NCE_TRY(place_rows(context, self, &z, &points[end]));
        summarize(&points[end], axis, sums + end * n, sums + (2 + end) * n);
    }
    *moved = fmin(share_moved(sums, sums + n, n), share_moved(sums + 2 * n, sums + 3 * n, n));
    for (size_t j = 0; j < points->cols; j++)
        *moved = fmin(
            *moved, share_moved(nce_source_column(points, j), nce_source_column(points + 1, j), n));
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* They are kept if they take the chains farther than as much work without them. */
static nce_status try_flights(nce_context *context, nce_sampler *self, const nce_source *chains)
{
    const double *size = self->sizes + nce_responses(&self->space) + NCE_LEAPFROG;
    double with, without;
    size_t leapfrogs = 4;
    for (size_t walk = 0; walk < SIZING_WALKS; walk++) {
        self->leapfrogs = nce_min(leapfrogs, 8);
        NCE_TRY(nce_advance(context, self, 1, chains));
        leapfrogs = (size_t)fmin(MOST_LEAPFROGS, ceil(FLIGHT / *size));
    }
    self->leapfrogs = leapfrogs;
    NCE_TRY(nce_try_walk(context, self, chains, 2, &with));
    self->leapfrogs = 0;
    NCE_TRY(nce_try_walk(context, self, chains, 2 * (1 + leapfrogs), &without));
    self->leapfrogs = with > 1.1 * without ? leapfrogs : 0;
    return NCE_OK;
}

nce_status nce_sampler_tune(nce_context *context, nce_sampler *self, const nce_source *rows)
{
    if (self->gibbs)
        return NCE_OK;
    NCE_TRY(nce_sampler_measure(context, self, rows));
    nce_allocation *mark = nce_memory_mark(context);
    nce_source chains;
    double moved = 0;
    NCE_TRY(nce_start_chains(context, self, rows, NCE_TRIAL_CHAINS, &chains));
    NCE_TRY(find_jumps(context, self, rows));
    self->leapfrogs = self->is_brisk = 0;
    for (size_t walk = 0; walk < SIZING_WALKS; walk++)
        NCE_TRY(nce_advance(context, self, 2, &chains));
    for (int seldom = 1; seldom >= 0 && moved < NCE_BRISK; seldom--) {
        self->is_brisk = seldom;
        NCE_TRY(nce_try_walk(context, self, &chains, TRIAL_STEPS, &moved));
    }
    self->is_frozen = moved == 0;
    const nce_space responses = {nce_responses(&self->space), .domains = self->space.domains};
    if (moved < NCE_BRISK && !nce_space_is_all(&responses, nce_is_discrete))
        NCE_TRY(try_flights(context, self, &chains));
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* Whether the chains' log densities have risen or fallen by more than chance, as they do for long
 * while a narrow spike fills. */
static bool has_drifted(const double *before, const double *after, size_t count)
{
    double total = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        total += tanh((after[i] - before[i]) / 100);
        squares += pow(tanh((after[i] - before[i]) / 100), 2);
    }
    return !(total * total <= 9 * squares);
}

/* The given columns of a regression keep rows apart for ever, so there the distance need only have
 * stopped growing. */
static nce_status find_relaxation(nce_context *context, nce_sampler *self, const nce_source *rows,
                                  size_t most, size_t *steps)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_source chains;
    double moved, before = 0, *logs;
    NCE_NEW(context, logs, 2 * (size_t)NCE_TRIAL_CHAINS);
    NCE_TRY(nce_start_chains(context, self, rows, NCE_TRIAL_CHAINS, &chains));
    *steps = 0;
    for (size_t tried = 4; tried <= most && (!*steps || tried <= DRIFT_STEPS);
         tried *= 2, before = moved) {
        NCE_TRY(nce_run_chains(context, self, (nce_walk){.log_weights = logs}, &chains));
        NCE_TRY(nce_try_walk(context, self, &chains, tried, &moved));
        NCE_TRY(
            nce_run_chains(context, self, (nce_walk){.log_weights = logs + chains.rows}, &chains));
        if (has_drifted(logs, logs + chains.rows, chains.rows))
            *steps = 0;
        else if (!*steps && (moved > FORGOTTEN || (self->is_conditional && moved < 1.1 * before)))
            *steps = tried;
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* What was tuned on the starts is tuned again on the model's own rows. */
nce_status nce_settle_chains(nce_context *context, nce_sampler *self, const nce_source *chains,
                             size_t most, size_t *steps)
{
    for (size_t pass = 0; pass < 2; pass++) {
        const size_t limit = pass ? most : nce_min(most, FIRST_LIMIT);
        NCE_TRY(nce_sampler_tune(context, self, chains));
        NCE_TRY(find_relaxation(context, self, chains, limit, steps));
        NCE_TRY(nce_advance(context, self, *steps ? 2 * *steps : limit, chains));
    }
    return NCE_OK;
}

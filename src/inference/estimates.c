#include "inference/estimates.h"

#include "core/linalg.h"
#include "engine/large_product.h"
#include "inference/kinks.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* Where the Hessian alone gives this many times the sandwich's variance, no row resists, and the
 * estimate is on its way to infinity; unless its rows are fitted exactly. A regression's loss tells
 * which, at a step of so many errors. */
static const double RUNAWAY = 2000, SUSPECT = 100, PROBE = 0.3;
/* The variance of a coupling of spins, one of whose four cells holds ten rows. */
static const double FEW_EVENTS = 1.0 / 160;
enum { PANEL = 2 * NCE_LARGEST_TILE }; /* estimates whose variances are found together */

static size_t place_of(const nce_covariance_matrix *self, size_t estimate)
{
    return self->places ? self->places[estimate] : estimate;
}

static size_t diagonal_at(const nce_covariance_matrix *self, size_t place)
{
    return self->is_diagonal ? place : place * (self->side + 1);
}

static size_t count_values(const nce_covariance_matrix *self)
{
    return self->is_diagonal ? self->side : self->side * self->side;
}

double nce_covariance_of(const nce_covariance_matrix *self, size_t first, size_t second)
{
    const size_t i = place_of(self, first), j = place_of(self, second);
    if (self->is_diagonal)
        return i < self->side && i == j ? self->values[i] : NAN;
    return i < self->side && j < self->side ? self->values[i * self->side + j] : NAN;
}

/* A component's log Z is log π − c. */
static nce_status evaluate(nce_context *context, const nce_density *self, const double *theta,
                           double weight, double *out)
{
    const size_t r = self->component.reported;
    NCE_TRY(nce_density_report(context, self, theta, out));
    out[r] += log(weight) - theta[self->component.size];
    out[r + 1] = weight;
    return NCE_OK;
}

nce_status nce_find_estimates(nce_context *context, const nce_density *self, nce_estimates *out)
{
    const size_t k = self->k;
    *out = (nce_estimates){self->component.reported + 2, .trace = NAN, .level = NAN};
    NCE_NEW(context, out->values, k * out->width);
    out->centres = out->values;
    NCE_NEW(context, out->errors, k * out->width);
    NCE_NEW(context, out->unidentified, k * out->width);
    for (size_t c = 0; c < k; c++)
        NCE_TRY(evaluate(context, self, self->theta + c * (self->component.size + 1),
                         self->weights[c], out->values + c * out->width));
    nce_scale(out->errors, NAN, k * out->width);
    return NCE_OK;
}

/* The entries that are not 0 of the estimates' derivatives in one parameter or weight. */
typedef struct column {
    size_t count, *rows;
    double *values;
} column;

typedef struct jacobian {
    column *columns;
    size_t side;
    nce_covariance_matrix *covariance; /* whose places its rows are */
} jacobian;

/* Unless each estimate has its own place, it gets one when a parameter first moves it. */
static nce_status keep_column(nce_context *context, const jacobian *self, const double *slopes,
                              size_t first, size_t count, column *own)
{
    size_t *places = self->covariance->places;
    for (size_t q = 0; q < count; q++)
        own->count += slopes[q] != 0;
    NCE_NEW(context, own->rows, own->count);
    NCE_NEW(context, own->values, own->count);
    for (size_t q = 0, next = 0; next < own->count; q++)
        if (slopes[q] != 0) {
            if (places && places[first + q] == SIZE_MAX)
                places[first + q] = self->covariance->side++;
            own->rows[next] = place_of(self->covariance, first + q);
            own->values[next++] = slopes[q];
        }
    return NCE_OK;
}

/* By central differences: the maps are smooth. A fixed parameter is known. An integrated log Z has
 * its own gradient, in place of c. */
static nce_status differentiate(nce_context *context, const nce_density *density,
                                const double *log_z_gradient, const jacobian *self)
{
    const nce_model *part = &density->component;
    const size_t size = part->size + 1, m = density->k * size, width = part->reported + 2;
    double *point, *above, *below;
    NCE_NEW(context, point, size + 1);
    NCE_NEW(context, above, width);
    NCE_NEW(context, below, width);
    for (size_t j = 0; j < self->side; j++) {
        const size_t c = j < m ? j / size : j - m, own = j < m ? j % size : size;
        if (nce_is_fixed(&part->definition.parameters, own) || (log_z_gradient && own == size - 1))
            continue;
        memcpy(point, density->theta + c * size, size * sizeof *point);
        point[size] = density->weights[c];
        const double at = point[own], step = 1e-6 * (j < m ? fmax(1, fabs(at)) : at);
        NCE_TRY(nce_poll(context, 0));
        point[own] = at + step;
        NCE_TRY(evaluate(context, density, point, point[size], above));
        point[own] = at - step;
        NCE_TRY(evaluate(context, density, point, point[size], below));
        for (size_t q = 0; q < width; q++)
            above[q] = (above[q] - below[q]) / (2 * step);
        above[width - 2] = log_z_gradient ? log_z_gradient[own] : above[width - 2];
        NCE_TRY(keep_column(context, self, above, c * width, width, &self->columns[j]));
    }
    return NCE_OK;
}

/* An estimate that has reached its limit, up to rounding in θ, does not vary. */
static nce_status hold_at_limits(nce_context *context, const nce_density *density,
                                 const jacobian *self, nce_estimates *out)
{
    const nce_parameters *limits = &density->limits;
    double *reach;
    NCE_NEW(context, reach, density->k * out->width);
    for (const column *own = self->columns; own < self->columns + self->side; own++)
        for (size_t e = 0; e < own->count; e++)
            reach[own->rows[e]] += 1e-7 * fabs(own->values[e]);
    for (size_t t = 0; t < density->k * limits->count; t++) {
        const size_t j = t % limits->count, q = t / limits->count * out->width + j;
        const bool is_low = nce_is_fixed(limits, j) || out->values[q] < limits->lower[j] + reach[q];
        if (!is_low && !(out->values[q] > limits->upper[j] - reach[q]))
            continue;
        out->values[q] = is_low ? limits->lower[j] : limits->upper[j];
        out->unidentified[q] = !nce_is_fixed(limits, j);
        reach[q] = NAN;
    }
    for (const column *own = self->columns; own < self->columns + self->side; own++)
        for (size_t e = 0; e < own->count; e++)
            own->values[e] *= !isnan(reach[own->rows[e]]);
    return NCE_OK;
}

/* Gives `count` rows of J · in, from the `first` on, for a matrix of that width. */
static nce_status apply(nce_context *context, const jacobian *self, const double *in, size_t width,
                        size_t first, size_t count, double *out)
{
    for (size_t i = 0; i < count; i++) {
        NCE_TRY(i % PANEL ? NCE_OK : nce_poll(context, 0));
        memset(out + i * width, 0, width * sizeof *out);
    }
    for (size_t j = 0; j < self->side; j++) {
        const column *own = self->columns + j;
        NCE_TRY(j % NCE_LANES ? NCE_OK : nce_poll(context, 0));
        for (size_t e = 0; e < own->count; e++)
            if (own->rows[e] >= first && own->rows[e] < first + count)
                cblas_daxpy((int)width, own->values[e], in + j * width, 1,
                            out + (own->rows[e] - first) * width, 1);
    }
    return NCE_OK;
}

/* out = J · square · Jᵀ. Both have room for either side, and the square is spoiled. */
static nce_status carry_over(nce_context *context, const jacobian *self, double *square,
                             double *out)
{
    const size_t count = self->covariance->side, m = self->side;
    NCE_TRY(apply(context, self, square, m, 0, count, out));
    for (size_t first = 0; first < count; first += PANEL) {
        NCE_TRY(nce_poll(context, 0));
        cblas_domatcopy(CblasRowMajor, CblasTrans, (int)nce_min(PANEL, count - first), (int)m, 1,
                        out + first * m, (int)m, square + first, (int)count);
    }
    return apply(context, self, square, count, 0, count, out);
}

/* The diagonals of J H⁻¹ V H⁻¹ Jᵀ and J H⁻¹ Jᵀ, in a third of the time of the first square. With a
 * row u of J H⁻¹, uᵀ V u is twice that of V's lower triangle with half its diagonal. */
static nce_status carry_variances(nce_context *context, const jacobian *self,
                                  const nce_covariances *inner, double *plain)
{
    const size_t m = self->side, all = self->covariance->side;
    const unsigned ways = NCE_TRIANGULAR | (inner->in_floats ? NCE_IN_FLOATS : 0);
    double *moves, *half;
    NCE_NEW(context, moves, nce_min(PANEL, all) * m);
    NCE_NEW(context, half, nce_min(PANEL, all) * m);
    for (size_t j = 0; j < m; j++) {
        double *own = inner->sandwich + j * (m + 1);
        *own /= 2;
        memset(own + 1, 0, nce_min(NCE_LARGEST_TILE, m - 1 - j) * sizeof *own);
    }
    for (size_t first = 0; first < all; first += PANEL) {
        const size_t count = nce_min(PANEL, all - first);
        NCE_TRY(nce_begin_part(context, context->at.stage, first / PANEL, (all - 1) / PANEL + 1));
        NCE_TRY(apply(context, self, inner->inverse, m, first, count, moves));
        NCE_TRY(nce_large_product(
            context, (nce_product){count, m, m, moves, inner->sandwich, half, m, m, m}, ways));
        for (size_t i = 0; i < count; i++)
            self->covariance->values[first + i] = 2 * nce_dot(moves + i * m, half + i * m, m);
        for (size_t j = 0; j < m; j++)
            for (size_t e = 0; e < self->columns[j].count; e++) {
                const size_t row = self->columns[j].rows[e];
                if (row >= first && row < first + count)
                    plain[row] += self->columns[j].values[e] * moves[(row - first) * m + j];
            }
    }
    return NCE_OK;
}

/* The inverse of a covariance of M draws is too large by 1 / (1 − m/M), and its square by the cube
 * of that. */
static nce_status allow_for_draws(nce_context *context, const nce_optimum *at,
                                  const nce_covariance_matrix *all, double *plain)
{
    const double kept = at->draws > 0 ? 1 - (double)at->objective->model->size / at->draws : 1;
    for (size_t first = 0; first < count_values(all); first += all->side) {
        NCE_TRY(first / all->side % PANEL ? NCE_OK : nce_poll(context, 0));
        nce_scale(plain + first, kept, all->side);
        nce_scale(all->values + first, pow(kept, 3), all->side);
        nce_add_scaled(all->values + first, pow(at->simulation_error, 2), plain + first, all->side);
    }
    return NCE_OK;
}

static nce_status mark_unidentified(nce_context *context, const jacobian *self,
                                    const nce_curvature *curvature, size_t count, bool *marks)
{
    nce_allocation *mark = nce_memory_mark(context);
    double *rows;
    NCE_NEW(context, rows, self->covariance->side * self->side);
    for (size_t j = 0; j < self->side; j++)
        for (size_t e = 0; e < self->columns[j].count; e++)
            rows[self->columns[j].rows[e] * self->side + j] = self->columns[j].values[e];
    for (size_t q = 0; q < count; q++) {
        const size_t place = place_of(self->covariance, q);
        marks[q] = place != SIZE_MAX &&
                   nce_curvature_is_unidentified(curvature, rows + place * self->side);
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* Theorem 3 gives H⁻¹ − (1/N + 1/M) e eᵀ, where e marks every c. It says nothing of a mixture's
 * weights and their log Z, which keep the sandwich. */
static void use_theorem_3(size_t k, const double *plain, nce_estimates *out)
{
    const nce_covariance_matrix *all = &out->covariance;
    const size_t count = k * out->width, own = out->width - (k == 1 ? 1 : 2);
    for (size_t t = 0; t < count * count; t++) {
        const size_t i = place_of(all, t / count), j = place_of(all, t % count);
        if (t / count % out->width < own && t % out->width < own && i < all->side && j < all->side)
            all->values[i * all->side + j] = plain[i * all->side + j];
    }
    if (k == 1 && place_of(all, own - 1) < all->side)
        all->values[place_of(all, own - 1) * (all->side + 1)] -= out->shrinkage;
}

/* Whether the loss rises about as H says, on both sides of an estimate. */
static nce_status is_minimum(nce_context *context, const nce_optimum *at, const jacobian *slopes,
                             size_t place, bool *found)
{
    const size_t m = at->curvature->size;
    double *gradient, *step, *trial, losses[3];
    NCE_NEW(context, gradient, m);
    NCE_NEW(context, step, m);
    NCE_NEW(context, trial, m);
    for (size_t j = 0; j < m; j++)
        for (size_t e = 0; e < slopes->columns[j].count; e++)
            gradient[j] += slopes->columns[j].rows[e] == place ? slopes->columns[j].values[e] : 0;
    const double length = PROBE / sqrt(nce_curvature_step(at->curvature, gradient, 0, step));
    for (size_t side = 0; side < 3; side++) {
        memcpy(trial, at->theta, m * sizeof *trial);
        nce_add_scaled(trial, ((double)side - 1) * length, step, m);
        NCE_TRY(nce_objective_value(context, at->objective, trial, &losses[side]));
    }
    *found = true;
    for (size_t side = 0; side < 3; side += 2)
        *found &= fabs(log(2 * (losses[side] - losses[1]) / (PROBE * PROBE))) < 1;
    return NCE_OK;
}

/* `plain` holds the covariance that H alone implies. With groups, an estimate that is sound and has
 * no residuals has no error. */
static nce_status mark_runaways(nce_context *context, const nce_optimum *at, const jacobian *slopes,
                                const double *plain, nce_estimates *out)
{
    const nce_covariance_matrix *all = &out->covariance;
    const bool probes = at->grouping.leverages && at->objective->count == 1;
    if (at->prior == 0 && *at->objective->ridge > 0)
        return NCE_OK;
    for (size_t q = 0; q < nce_mixture_count(at->objective->model) * out->width; q++) {
        const size_t place = place_of(all, q), diagonal = diagonal_at(all, place);
        if (place >= all->side || q % out->width >= out->width - 2 || out->unidentified[q])
            continue;
        const double ratio = plain[diagonal] / fabs(all->values[diagonal]);
        bool is_sound = !(ratio > (probes ? SUSPECT : RUNAWAY));
        if (!is_sound && probes)
            NCE_TRY(is_minimum(context, at, slopes, place, &is_sound));
        out->unidentified[q] = !is_sound;
        if (is_sound && at->grouping.groups && ratio > RUNAWAY * RUNAWAY)
            all->values[diagonal] = NAN;
    }
    return NCE_OK;
}

static nce_status allow_for_few_events(nce_context *context, const nce_optimum *at,
                                       const jacobian *slopes, const double *plain,
                                       nce_estimates *out)
{
    const nce_covariance_matrix *all = &out->covariance;
    double *units;
    NCE_NEW(context, units, all->side);
    for (const column *own = slopes->columns; own < slopes->columns + slopes->side; own++)
        for (size_t e = 0; e < own->count; e++)
            units[own->rows[e]] += own->values[e] * own->values[e];
    nce_scale(all->values, 1 / (1 - at->crowding), count_values(all));
    for (size_t q = at->first_coupling; q && q + 2 < out->width; q++) {
        const size_t place = place_of(all, q), diagonal = diagonal_at(all, place);
        if (place < all->side &&
            at->prior * plain[diagonal] > FEW_EVENTS * (at->is_typed ? units[place] : 1))
            all->values[diagonal] = fmax(all->values[diagonal], at->prior * plain[diagonal]);
    }
    return NCE_OK;
}

static nce_status find_covariance(nce_context *context, const nce_optimum *at,
                                  const jacobian *slopes, nce_error_kind kind, nce_estimates *out)
{
    nce_covariance_matrix *all = &out->covariance;
    const size_t room = nce_max(all->side, slopes->side),
                 k = nce_mixture_count(at->objective->model);
    nce_covariances inner = {0};
    all->is_diagonal = at->only_variances;
    NCE_NEW(context, all->values, all->is_diagonal ? room : room * room);
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, inner.sandwich, room * room);
    NCE_NEW(context, inner.inverse, room * room);
    inner.spare = all->is_diagonal ? NULL : all->values;
    NCE_TRY(nce_find_covariances(context, at, &inner));
    all->side *= inner.exists;
    double *plain = inner.sandwich; /* the covariance that H alone implies */
    if (inner.exists && all->is_diagonal) {
        NCE_NEW(context, plain, room);
        NCE_TRY(carry_variances(context, slopes, &inner, plain));
    } else if (inner.exists) {
        NCE_TRY(carry_over(context, slopes, inner.sandwich, all->values));
        NCE_TRY(carry_over(context, slopes, inner.inverse, plain));
    }
    if (inner.exists) {
        NCE_TRY(allow_for_draws(context, at, all, plain));
        NCE_TRY(mark_runaways(context, at, slopes, plain, out));
        NCE_TRY(allow_for_few_events(context, at, slopes, plain, out));
        out->shrunk = inner.shrunk;
        out->trace = inner.trace;
        out->level = inner.level;
    }
    if (inner.unseen) {
        double *unseen;
        NCE_NEW(context, unseen, room * room);
        memcpy(inner.inverse, inner.unseen, slopes->side * slopes->side * sizeof *unseen);
        NCE_TRY(carry_over(context, slopes, inner.inverse, unseen));
        nce_add_scaled(all->values, 1, unseen, all->side * all->side);
    }
    if (inner.exists && kind == NCE_THEOREM_3)
        use_theorem_3(k, plain, out);
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_find_errors(nce_context *context, const nce_density *self, nce_optimum at,
                           nce_error_kind kind, nce_estimates *out)
{
    const nce_objective *objective = at.objective;
    const size_t count = self->k * out->width;
    const bool is_integrated = objective->normalizer.kind == NCE_INTEGRATED_Z,
               noisy = objective->count > 1 && !objective->sources[1].is_grid;
    jacobian slopes = {.side = nce_variance_side(objective->model), &out->covariance};
    nce_curvature observed;
    NCE_NEW(context, slopes.columns, slopes.side);
    out->covariance.side = at.is_sparse ? 0 : count;
    if (at.is_sparse) {
        NCE_NEW(context, out->covariance.places, count);
        memset(out->covariance.places, 0xff, count * sizeof *out->covariance.places);
    }
    NCE_TRY(differentiate(context, self, objective->normalizer.gradient, &slopes));
    if (at.curvature->size)
        NCE_TRY(mark_unidentified(context, &slopes, at.curvature, count, out->unidentified));
    if (self->limits.count)
        NCE_TRY(hold_at_limits(context, self, &slopes, out));
    if (kind == NCE_NO_ERRORS) {
        out->covariance.side = 0;
        return NCE_OK;
    }
    out->shrinkage =
        (is_integrated ? 0 : 1 / nce_total_weight(objective->sources, 1)) +
        (noisy ? 1 / nce_total_weight(objective->sources + 1, objective->count - 1) : 0);
    if (is_integrated && objective->model->kinked && kind == NCE_SANDWICH) {
        NCE_TRY(nce_observe_curvature(context, objective, at.theta, at.curvature, &observed));
        at.curvature = &observed;
    }
    NCE_TRY(find_covariance(context, &at, &slopes, kind, out));
    const nce_covariance_matrix *all = &out->covariance;
    for (size_t q = 0; q < count; q++) {
        const size_t place = place_of(all, q);
        if (out->unidentified[q] && all->is_diagonal)
            all->values[place] = NAN;
        for (size_t p = 0; out->unidentified[q] && !all->is_diagonal && p < all->side; p++)
            all->values[p * all->side + place] = all->values[place * all->side + p] = NAN;
        out->errors[q] = sqrt(nce_covariance_of(all, q, q));
    }
    return NCE_OK;
}

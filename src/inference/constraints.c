#include "inference/constraints.h"

#include "core/linalg.h"
#include "inference/information.h"

#include <string.h>

enum { MOST_RETRACTIONS = 12, MOST_HALVINGS = 12 };
/* In standard errors: a difference for a slope and for a bend, a step that is nothing, and what may
 * be left between values that repeat each other, such as those of a rounded unit vector. */
static const double SLOPE_STEP = 1e-3, BEND_STEP = 0.02, NOTHING = 1e-6, ROUNDED = 1;

nce_status nce_constraints_new(nce_context *context, const nce_objective *objective,
                               nce_constraints *self)
{
    const size_t m = objective->model->size,
                 count = nce_mixture_count(objective->model) * objective->limited->limits.count;
    *self = (nce_constraints){objective, count, m};
    NCE_NEW(context, self->targets, count);
    NCE_NEW(context, self->values, count + 1);
    NCE_NEW(context, self->multipliers, count);
    NCE_NEW(context, self->jacobian, count * m);
    NCE_NEW(context, self->lengths, count);
    NCE_NEW(context, self->vectors, m * m);
    NCE_NEW(context, self->basis, m * m);
    NCE_NEW(context, self->eigenvalues, m);
    NCE_NEW(context, self->spare, m);
    nce_scale(self->targets, NAN, count);
    return NCE_OK;
}

static nce_status report(nce_context *context, const nce_constraints *self, const double *theta)
{
    const nce_density *density = self->objective->limited;
    const size_t each = density->limits.count;
    for (size_t c = 0; c * each < self->count; c++)
        NCE_TRY(nce_density_report(context, density, theta + c * (density->component.size + 1),
                                   self->values + c * each));
    return nce_poll(context, 0);
}

/* At θ, moved by that much along two of the directions; `size` stands for none. */
static nce_status report_beside(nce_context *context, const nce_constraints *self,
                                const double *theta, size_t first, size_t second, double step)
{
    const size_t m = self->size;
    memcpy(self->spare, theta, m * sizeof *theta);
    nce_add_scaled(self->spare, step, self->basis + first * m, first < m ? m : 0);
    nce_add_scaled(self->spare, step, self->basis + second * m, second < m ? m : 0);
    return report(context, self, self->spare);
}

/* A flat direction keeps the length that the diagonal suggests. */
static nce_status set_basis(nce_context *context, const nce_constraints *self,
                            const double *hessian)
{
    const size_t m = self->size;
    nce_curvature own;
    NCE_TRY(nce_curvature_new(context, m, &own));
    memcpy(own.matrix, hessian, m * m * sizeof *hessian);
    NCE_TRY(nce_curvature_factor(context, &own));
    for (size_t i = 0; i < m; i++)
        own.values[i] = fabs(own.values[i]) > 1e-13 * (double)m ? fabs(own.values[i]) : 1;
    nce_curvature_basis(&own, self->basis);
    return NCE_OK;
}

static nce_status linearize(nce_context *context, nce_constraints *self, const double *theta)
{
    const size_t m = self->size;
    memset(self->jacobian, 0, self->count * m * sizeof *self->jacobian);
    for (size_t t = 0; t < 2 * m; t++) {
        const double step = t % 2 ? SLOPE_STEP : -SLOPE_STEP;
        NCE_TRY(report_beside(context, self, theta, t / 2, m, step));
        for (size_t q = 0; q < self->count; q++)
            self->jacobian[q * m + t / 2] +=
                isnan(self->targets[q]) ? 0 : self->values[q] / (2 * step);
    }
    for (size_t q = 0; q < self->count; q++) {
        double *row = self->jacobian + q * m;
        self->lengths[q] = sqrt(nce_dot(row, row, m)) + 1e-300;
        nce_scale(row, 1 / self->lengths[q], m);
    }
    if (!isfinite(nce_dot(self->lengths, self->lengths, self->count)))
        memset(self->jacobian, 0, self->count * m * sizeof *self->jacobian);
    nce_multiply_at(self->vectors, self->jacobian, self->jacobian, m, self->count, m);
    NCE_TRY(nce_eigen(context, self->vectors, m, self->eigenvalues));
    for (self->rank = 0; self->rank < m && self->eigenvalues[self->rank] > 1e-9;)
        self->rank++;
    return NCE_OK;
}

/* out −= (JᵀJ)⁺ v. Returns the squared length of that. */
static double subtract_solution(const nce_constraints *self, const double *v, double *out)
{
    double square = 0;
    for (size_t i = 0; i < self->rank; i++) {
        const double *vector = self->vectors + i * self->size,
                     part = nce_dot(vector, v, self->size) / self->eigenvalues[i];
        nce_add_scaled(out, -part, vector, self->size);
        square += part * part;
    }
    return square;
}

nce_status nce_retract(nce_context *context, nce_constraints *self, double *theta)
{
    const size_t m = self->size;
    nce_allocation *mark = nce_memory_mark(context);
    double *pull, step = INFINITY, worst = 0;
    NCE_NEW(context, pull, 2 * m);
    for (size_t t = 0; t < MOST_RETRACTIONS && step > NOTHING; t++) {
        NCE_TRY(t > 1 ? linearize(context, self, theta) : NCE_OK);
        NCE_TRY(report(context, self, theta));
        memset(pull, 0, 2 * m * sizeof *pull);
        worst = 0;
        for (size_t q = 0; q < self->count; q++) {
            const double gap = isnan(self->targets[q])
                                   ? 0
                                   : (self->values[q] - self->targets[q]) / self->lengths[q];
            nce_add_scaled(pull, gap, self->jacobian + q * m, m);
            worst = fabs(gap) <= worst ? worst : isnan(gap) ? INFINITY : fabs(gap);
        }
        step = sqrt(subtract_solution(self, pull, pull + m));
        for (size_t i = 0; i < m; i++)
            nce_add_scaled(theta, pull[m + i], self->basis + i * m, m);
    }
    if (!(step <= NOTHING && worst < ROUNDED))
        nce_scale(theta, NAN, m);
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* A parameter is let go if the loss falls as it moves off its bound. */
static bool update_targets(const nce_constraints *self)
{
    const nce_parameters *limits = &self->objective->limited->limits;
    bool changed = false;
    for (size_t q = 0; q < self->count; q++) {
        const double low = limits->lower[q % limits->count],
                     high = limits->upper[q % limits->count], value = self->values[q],
                     before = self->targets[q];
        if (low == high)
            self->targets[q] = low;
        else if (before == low || before == high)
            self->targets[q] =
                (before == low ? 1 : -1) * self->multipliers[q] > 1e-4 ? NAN : before;
        else
            self->targets[q] = value <= low ? low : value >= high ? high : NAN;
        changed |= before != self->targets[q] && !(isnan(before) && isnan(self->targets[q]));
    }
    return changed;
}

nce_status nce_choose_held(nce_context *context, nce_constraints *self, double *theta,
                           bool *changed)
{
    double *from, *trial, most, loss = INFINITY;
    NCE_TRY(report(context, self, theta));
    if (!(*changed = update_targets(self)))
        return NCE_OK;
    NCE_TRY(nce_hessian(context, self->objective, theta, self->vectors));
    NCE_TRY(set_basis(context, self, self->vectors));
    NCE_NEW(context, from, self->count);
    NCE_NEW(context, trial, self->size);
    memcpy(from, self->values, self->count * sizeof *from);
    NCE_TRY(nce_objective_value(context, self->objective, theta, &most));
    most += nce_total_weight(self->objective->sources, 1) *
            (double)self->objective->limited->space.cols;
    for (size_t t = 0; t < MOST_HALVINGS && !(loss < most); t++) {
        for (size_t q = 0; t && q < self->count; q++)
            self->targets[q] = (self->targets[q] + from[q]) / 2;
        NCE_TRY(linearize(context, self, theta));
        NCE_TRY(nce_retract(context, self, memcpy(trial, theta, self->size * sizeof *trial)));
        NCE_TRY(nce_objective_value(context, self->objective, trial, &loss));
    }
    memcpy(theta, trial, self->size * sizeof *trial);
    return NCE_OK;
}

/* Σ multiplier · value, on both sides of θ. */
static nce_status weigh(nce_context *context, const nce_constraints *self, const double *theta,
                        size_t first, size_t second, double *total)
{
    *total = 0;
    for (int side = -1; side < 2; side += 2) {
        NCE_TRY(report_beside(context, self, theta, first, second, side * BEND_STEP));
        for (size_t q = 0; q < self->count; q++)
            *total += isnan(self->targets[q])
                          ? 0
                          : self->multipliers[q] * self->values[q] / self->lengths[q];
    }
    *total /= 2 * BEND_STEP * BEND_STEP;
    return NCE_OK;
}

/* Adds the Hessian of that sum, unless it is straight along every direction. */
static nce_status add_bends(nce_context *context, const nce_constraints *self, const double *theta,
                            double *hessian)
{
    const size_t m = self->size;
    double *single, both, largest = 0;
    NCE_NEW(context, single, m + 1);
    for (size_t j = m + 1; j-- > 0;) {
        NCE_TRY(weigh(context, self, theta, j, m, single + j));
        largest = fmax(largest, fabs(single[j] - single[m]));
    }
    for (size_t i = 0; largest > 1e-5 && i < m; i++)
        for (size_t j = 0; j <= i; j++) {
            NCE_TRY(weigh(context, self, theta, i, j, &both));
            hessian[i * m + j] += both - single[i] - single[j] + single[m];
        }
    nce_mirror_lower(hessian, m);
    return NCE_OK;
}

nce_status nce_factor_within(nce_context *context, nce_constraints *self, const double *theta,
                             const double *gradient, nce_curvature *curvature)
{
    const size_t m = self->size;
    nce_allocation *mark = nce_memory_mark(context);
    double *tangents, *half, *within, *solved;
    NCE_NEW(context, tangents, m * m);
    NCE_NEW(context, half, m * m);
    NCE_NEW(context, within, m * m);
    NCE_NEW(context, solved, 2 * m);
    NCE_TRY(set_basis(context, self, curvature->matrix));
    NCE_TRY(linearize(context, self, theta));
    nce_multiply(solved + m, self->basis, gradient, m, m, 1);
    subtract_solution(self, solved + m, solved);
    nce_multiply(self->multipliers, self->jacobian, solved, self->count, m, 1);
    nce_multiply(half, self->basis, curvature->matrix, m, m, m);
    nce_multiply_bt(within, half, self->basis, m, m, m);
    NCE_TRY(add_bends(context, self, theta, within));
    memcpy(tangents, self->vectors + self->rank * m, (m - self->rank) * m * sizeof *tangents);
    nce_multiply(half, tangents, within, m, m, m);
    nce_multiply_bt(within, half, tangents, m, m, m);
    nce_multiply(half, tangents, self->basis, m, m, m);
    NCE_TRY(nce_curvature_rescale(context, curvature, half, within));
    curvature->is_rescaled = false;
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* Monte Carlo maximum likelihood for a field (Geyer and Thompson 1992). Each draw is one row, of
 * its scores, and the data are another. Far from the maximum the data's row lies outside the
 * draws', so the step is found for a row that is nearer to their mean (Hummel, Hunter and Handcock
 * 2012), and is then stretched. With gaps, the data's row is the mean over chains that fill them.
 */
#include "solve/field.h"

#include "core/linalg.h"

#include <string.h>

enum { MOST_ROUNDS = 80, FIRST_SWEEPS = 24, GROWTH = 4, MOST_RETREATS = 8, MOST_FLAT = 3 };
enum { MOST_BLOCKED = 4, HALVINGS = 8, DRAWS_FOR_EACH = 24 };
/* In standard errors: how far the draws reach; how far a formula that is not linear is so; and the
 * first limit on a step. */
static const double REACH = 0.8, LINEAR_REACH = 0.25, FIRST_RADIUS = 3;
/* Data that lie so far beyond the edge of the models with a Z are not those of any. */
static const double BEYOND = 3;
/* A squared step for each unit. Chains that ask for so much, and do not mix, are running off. */
static const double RUNAWAY = 100;
/* The Monte Carlo errors that are aimed for, and the work that is worth one between them. */
static const double FINEST = 0.022, COARSEST = 0.1, USUAL_WORK = 1e9, MOST_WORK = 2e12;

typedef struct rounds {
    nce_field_solution *solution;
    nce_field_draws model, data;
    size_t m, sweeps, settling;
    double *before, *gradient, *newton, *step;
    double slope; /* of the log-likelihood along the last step, at its start; 0 before the first */
    double *anchor; /* the last θ at which the chains mixed */
    bool has_anchor;
    nce_parameters given; /* the limits, to which a round may add an edge */
    double radius, length;
    size_t retreats, flat, blocked;
} rounds;

static bool is_held(const rounds *self, size_t j)
{
    const nce_parameters *limits = &self->solution->limits;
    const double at = self->solution->theta[j];
    return nce_is_fixed(limits, j) || (at <= limits->lower[j] && self->gradient[j] <= 0) ||
           (at >= limits->upper[j] && self->gradient[j] >= 0);
}

/* The information is the scores' covariance, less that given the data (Louis 1982). If that is no
 * curvature yet, the first serves alone, as in EM. Gives a parameter along which the draws do not
 * vary, or else m. */
static nce_status invert_information(nce_context *context, rounds *self, bool *is_whole,
                                     size_t *flat)
{
    const size_t m = self->m;
    nce_curvature curvature;
    double *unit;
    NCE_TRY(nce_curvature_new(context, m, &curvature));
    NCE_NEW(context, unit, m);
    *flat = 0;
    for (size_t tries = 0; tries < 2 && *flat < m; tries++) {
        memcpy(curvature.matrix, self->model.covariance, m * m * sizeof(double));
        nce_add_scaled(curvature.matrix, -(*is_whole = !tries), self->data.covariance, m * m);
        for (size_t j = 0; j < m; j++)
            if (is_held(self, j))
                nce_clear_cross(curvature.matrix, m, j);
        NCE_TRY(nce_curvature_factor(context, &curvature));
        *flat = m;
        for (size_t j = 0; j < m; unit[j++] = 0) {
            unit[j] = 1;
            *flat =
                !is_held(self, j) && nce_curvature_is_unidentified(&curvature, unit) ? j : *flat;
        }
    }
    return nce_curvature_inverse(context, &curvature, self->solution->covariance);
}

/* The largest of a parameter's, in standard errors. */
static nce_status measure_error(nce_context *context, const rounds *self, double *error)
{
    const size_t m = self->m;
    const double *covariance = self->solution->covariance;
    double *product;
    NCE_NEW(context, product, m * m);
    nce_add_scaled(self->model.noise, 1, self->data.noise, m * m);
    nce_multiply(product, covariance, self->model.noise, m, m, m);
    *error = 0;
    for (size_t j = 0; j < m; j++)
        if (!is_held(self, j))
            *error = fmax(*error, sqrt(nce_dot(product + j * m, covariance + j * m, m) /
                                       covariance[j * (m + 1)]));
    return NCE_OK;
}

/* In standard errors. */
static double length_of(const rounds *self, const double *step)
{
    double square = 0;
    for (size_t t = 0; t < self->m * self->m; t++)
        square += step[t / self->m] * step[t % self->m] *
                  (self->model.covariance[t] - self->data.covariance[t]);
    return sqrt(fmax(0, square));
}

static nce_status find_step(nce_context *context, rounds *self)
{
    const size_t m = self->m, count = self->model.count;
    nce_field_contrast contrast = {&nce_likelihood, .count = 2};
    nce_source *data = contrast.sources, *draws = data + 1;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, 1, m, data));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, count, m, draws));
    NCE_NEW(context, draws->offset, nce_padded(count));
    data->is_data = true;
    nce_multiply(self->newton, self->solution->covariance, self->gradient, m, m, 1);
    nce_multiply(self->step, self->model.covariance, self->newton, m, m, 1);
    self->length = sqrt(fmax(0, nce_dot(self->newton, self->step, m)));
    nce_field_step found = {true, 1e-8, fmax(1, self->length / REACH)};
    for (size_t j = 0; j < m; j++) {
        const double gap =
            self->data.count > 1 && !is_held(self, j) ? self->step[j] : self->gradient[j];
        *nce_source_column(data, j) = gap / found.stretch;
        for (size_t i = 0; i < count; i++)
            nce_source_column(draws, j)[i] =
                self->model.values[i * (1 + m) + 1 + j] - self->model.mean[j];
    }
    for (size_t i = 0; i < count; i++)
        draws->offset[i] = log((double)count);
    NCE_TRY(nce_step_field(context, self->solution, &contrast, &found));
    memcpy(self->step, found.step, m * sizeof *self->step);
    nce_scale(self->step, found.stretch, m);
    self->length = fmax(self->length, length_of(self, self->step));
    nce_scale(self->step, fmin(1, self->radius / self->length), m);
    return NCE_OK;
}

/* Finds the step again, if it would pass such an edge. */
static nce_status keep_within_edge(nce_context *context, rounds *self, bool *is_whole)
{
    nce_field_solution *solution = self->solution;
    memcpy(self->newton, solution->theta, self->m * sizeof *self->newton);
    nce_add_scaled(self->newton, 1, self->step, self->m);
    NCE_TRY(nce_parameters_copy(context, &solution->limits));
    NCE_TRY(
        nce_bound_at_edge(context, solution, solution->theta, self->newton, &solution->is_on_edge));
    if (!solution->is_on_edge)
        return NCE_OK;
    NCE_TRY(invert_information(context, self, is_whole, &(size_t){0}));
    return find_step(context, self);
}

/* Goes that share of the step, or less if the model has no Z there. */
static nce_status take_step(nce_context *context, rounds *self, double share, bool *is_whole)
{
    nce_field_solution *solution = self->solution;
    const nce_parameters *limits = &solution->limits;
    bool has_z = false;
    for (size_t halvings = 0; !has_z && halvings <= HALVINGS; halvings++, share = 0.5) {
        nce_scale(self->step, halvings < HALVINGS ? share : 0, self->m);
        self->slope *= share;
        for (size_t j = 0; j < self->m; j++) {
            const double at = self->before[j] + self->step[j], near = 1e-12 * fabs(self->step[j]);
            solution->theta[j] = at <= limits->lower[j] + near   ? limits->lower[j]
                                 : at >= limits->upper[j] - near ? limits->upper[j]
                                                                 : at;
        }
        NCE_TRY(nce_field_load(context, solution->field, solution->theta, &has_z));
        *is_whole = !halvings;
    }
    return NCE_OK;
}

/* Goes back towards where the chains last mixed. If they never did, it weakens the interaction. */
static nce_status retreat(nce_context *context, rounds *self)
{
    nce_field_solution *solution = self->solution;
    bool has_z = false;
    for (size_t tries = 0; !has_z; tries++) {
        if (++self->retreats > MOST_RETREATS && tries)
            return nce_refuse_field_without_z(context, solution->field);
        if (self->retreats > MOST_RETREATS)
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: near the maximum the model's samples run off to where they are nothing like "
                "the data, as at a phase transition. Try an interaction that is weaker or "
                "saturates",
                solution->field->name);
        self->slope = 0;
        for (size_t j = 0; self->has_anchor && j < self->m; j++)
            self->step[j] = solution->theta[j] - (self->before[j] = self->anchor[j]);
        if (self->has_anchor)
            return take_step(context, self, 0.4, &has_z);
        NCE_TRY(nce_weaken_field(context, solution, self->retreats < MOST_RETREATS - 1 ? 0.8 : 0));
        NCE_TRY(nce_field_load(context, solution->field, solution->theta, &has_z));
    }
    return NCE_OK;
}

/* After a step that overshot the maximum, or led to where the chains are of no use. */
static nce_status start_again(nce_context *context, rounds *self, bool overshot)
{
    self->radius = fmax(REACH, fmin(self->radius, self->length) / 2);
    self->solution->field->is_slow &= overshot;
    NCE_TRY(overshot ? take_step(context, self, 0.4, &(bool){0}) : retreat(context, self));
    nce_field_chains_restart(&self->solution->chains);
    nce_field_chains_restart(&self->solution->data);
    return NCE_OK;
}

/* Tells whether these draws are enough, and plans the next. */
static nce_status judge(nce_context *context, rounds *self, bool is_whole, bool *is_settled)
{
    nce_field_solution *solution = self->solution;
    nce_field *field = solution->field;
    const double sweeps = (double)self->sweeps, m = (double)self->m, error = solution->error,
                 relaxation = fmax(self->model.relaxation, self->data.relaxation),
                 work = nce_sweep_cost(field) * sweeps * (double)solution->chains.count *
                        (1 + field->has_gaps),
                 aim = fmin(fmin(COARSEST, 1 / sqrt(DRAWS_FOR_EACH * m)),
                            fmax(FINEST, error * sqrt(work / USUAL_WORK))),
                 reach = field->terms.own.convex && field->terms.pair.convex ? REACH : LINEAR_REACH,
                 chance = error * sqrt(2 * m + 2);
    const bool is_mixed = self->model.is_mixed && self->data.is_mixed,
               is_near = self->length < fmax(1.5 * REACH, chance);
    solution->relaxation = (size_t)ceil(relaxation);
    solution->error *= exp(self->length * self->length / 2);
    solution->draws = 1 / (solution->error * solution->error + 1e-12);
    *is_settled = is_mixed && is_whole && solution->error < 1.4 * aim &&
                  self->length < fmax(reach, chance) &&
                  (double)self->settling >= relaxation * (self->slope > 0 ? 1 : 4);
    if (is_mixed)
        memcpy(self->anchor, solution->theta, self->m * sizeof *self->anchor);
    self->has_anchor |= is_mixed;
    field->is_slow |= relaxation > field->slow_relaxation;
    if (*is_settled)
        return NCE_OK;
    if (!is_mixed && !nce_can_sweep_longer(&solution->chains, self->sweeps, relaxation))
        return nce_refuse_unmixed(context, field, self->sweeps);
    if (is_mixed && work * pow(error / aim, 2) > MOST_WORK)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: the model's Markov chains take %.0f sweeps for each independent draw, too "
            "many for data so large. Fit a part of them, or use the method pl",
            field->name, relaxation);
    const double mixing = (double)nce_sweeps_to_mix(&solution->chains, relaxation),
                 precise = sweeps * pow(error / aim, 2) * (is_whole ? 1 : 4);
    self->sweeps = (size_t)fmax(
        FIRST_SWEEPS, is_near ? fmin(fmax(mixing, precise), sweeps * GROWTH * (is_mixed ? 16 : 1))
                      : is_mixed ? fmax(mixing, sweeps * pow(chance / REACH, 2))
                                 : 2 * sweeps);
    self->settling = (size_t)(relaxation * (3 + log1p(self->length)));
    return NCE_OK;
}

/* The covariance at the last step's end. It has not settled if that step has changed an error by
 * much, as each does on the way to an estimate that is infinite. */
static nce_status conclude(nce_context *context, rounds *self, bool *is_settled)
{
    const size_t m = self->m;
    const double *covariance = self->solution->covariance;
    double *variances;
    size_t flat;
    NCE_NEW(context, variances, m);
    NCE_TRY(invert_information(context, self, is_settled, &flat));
    for (size_t j = 0; j < m; j++) {
        variances[j] = covariance[j * (m + 1)];
        self->gradient[j] = 0; /* so that each parameter on a bound is held */
    }
    NCE_TRY(nce_reweigh_draws(context, &self->model, self->step));
    NCE_TRY(nce_reweigh_draws(context, &self->data, self->step));
    NCE_TRY(invert_information(context, self, is_settled, &flat));
    for (size_t j = 0; j < m; j++)
        *is_settled &=
            flat == m && (is_held(self, j) || covariance[j * (m + 1)] < 2 * variances[j]);
    return NCE_OK;
}

static nce_status run_round(nce_context *context, rounds *self, bool *is_settled)
{
    nce_field_solution *solution = self->solution;
    const size_t m = self->m;
    size_t flat = m;
    bool is_whole = false, has_z;
    NCE_TRY(nce_draw_field(context, &solution->chains, self->settling, self->sweeps, &self->model));
    NCE_TRY(nce_draw_field(context, &solution->data, self->settling, self->sweeps, &self->data));
    for (size_t j = 0; j < m; j++)
        self->gradient[j] = self->data.mean[j] - self->model.mean[j];
    const bool is_sound = self->model.is_sound && self->data.is_sound;
    NCE_TRY(is_sound ? invert_information(context, self, &is_whole, &flat) : NCE_OK);
    if (flat < m && ++self->flat == MOST_FLAT)
        return nce_refuse_unbounded_estimate(context, solution, flat);
    if (!is_sound || flat < m)
        return start_again(context, self, false);
    if (self->slope > 1 && nce_dot(self->gradient, self->step, m) < -self->slope)
        return start_again(context, self, true);
    NCE_TRY(measure_error(context, self, &solution->error));
    NCE_TRY(find_step(context, self));
    if (!self->model.is_mixed &&
        self->length * self->length > RUNAWAY * (double)solution->field->units)
        return start_again(context, self, false);
    const double unbounded = self->length;
    NCE_TRY(keep_within_edge(context, self, &is_whole));
    NCE_TRY(judge(context, self, is_whole, is_settled));
    self->radius *= self->length > self->radius ? 2 : 1;
    self->slope = fmax(1e-300, nce_dot(self->gradient, self->step, m));
    memcpy(self->before, solution->theta, m * sizeof *self->before);
    NCE_TRY(take_step(context, self, 1, &has_z));
    self->blocked = has_z ? 0 : self->blocked + 1;
    solution->limits = self->given;
    if (self->blocked == MOST_BLOCKED ||
        (*is_settled && solution->is_on_edge && unbounded > BEYOND))
        return nce_refuse_field_without_z(context, solution->field);
    return (*is_settled &= has_z) ? conclude(context, self, is_settled) : NCE_OK;
}

static nce_status follow_own_samples(nce_context *context, nce_field_solution *solution)
{
    const size_t m = solution->limits.count;
    rounds self = {solution,
                   .m = m,
                   nce_max(FIRST_SWEEPS, nce_sweeps_to_mix(&solution->chains, 1.8)),
                   FIRST_SWEEPS / 2,
                   .radius = FIRST_RADIUS,
                   FIRST_RADIUS};
    self.sweeps = nce_max(self.sweeps, 8 * m / solution->chains.count);
    bool has_z, is_settled = false;
    NCE_NEW(context, self.before, m);
    NCE_NEW(context, self.anchor, m);
    NCE_NEW(context, self.gradient, m);
    NCE_NEW(context, self.newton, m);
    NCE_NEW(context, self.step, m);
    self.given = solution->limits;
    NCE_TRY(nce_parameters_copy(context, &solution->limits));
    NCE_TRY(nce_bound_at_edge(context, solution, self.given.start, solution->theta,
                              &solution->is_on_edge));
    NCE_TRY(solution->is_on_edge ? nce_start_field(context, solution, false) : NCE_OK);
    solution->limits = self.given;
    NCE_TRY(nce_field_load(context, solution->field, solution->theta, &has_z));
    NCE_TRY(has_z ? NCE_OK : retreat(context, &self));
    for (size_t round = 0; round < MOST_ROUNDS && !is_settled; round++) {
        nce_allocation *mark = nce_memory_mark(context);
        NCE_TRY(nce_context_progress(context, "drawing samples", 0));
        NCE_TRY(run_round(context, &self, &is_settled));
        nce_memory_release(context, mark);
    }
    return is_settled ? NCE_OK
                      : NCE_FAIL(context, NCE_ERROR_INPUT,
                                 "%s: the fit did not settle against its own samples, so the "
                                 "likelihood may have no maximum. Try bounds, or fewer parameters",
                                 solution->field->name);
}

nce_status nce_solve_field(nce_context *context, bool stops_at_start, nce_field_solution *self)
{
    nce_field *field = self->field;
    const size_t m = self->limits.count;
    self->log_likelihood = self->likelihood_error = NAN;
    self->relaxation = 1;
    stops_at_start &= !field->is_exact;
    NCE_NEW(context, self->theta, m + 1);
    memcpy(self->theta, self->limits.start, m * sizeof *self->theta);
    if (!stops_at_start)
        NCE_NEW(context, self->covariance, m * m);
    NCE_TRY(nce_start_field(context, self, stops_at_start || field->is_exact));
    NCE_TRY(nce_field_chains_new(context, field, !field->has_gaps, true, &self->data));
    if (stops_at_start)
        return NCE_OK;
    NCE_TRY(nce_field_chains_new(context, field, 0, false, &self->chains));
    return field->is_exact ? NCE_OK : follow_own_samples(context, self);
}

/* With gaps, the data's density is an integral too. */
nce_status nce_find_field_likelihood(nce_context *context, nce_field_solution *self)
{
    nce_log_z model, data = {0};
    nce_field_draws seen;
    const nce_field_walk settling = {self->field->is_exact ? 0 : 2 * self->relaxation};
    NCE_TRY(nce_walk_field(context, &self->chains, settling));
    NCE_TRY(nce_anneal_field(context, &self->chains, self->relaxation, &model));
    if (self->field->has_gaps) {
        NCE_TRY(nce_walk_field(context, &self->data, settling));
        NCE_TRY(nce_anneal_field(context, &self->data, self->relaxation, &data));
    } else {
        NCE_TRY(nce_draw_field(context, &self->data, 0, 0, &seen));
        data.value = seen.value;
    }
    self->log_likelihood = data.value - model.value;
    self->likelihood_error = hypot(data.error, model.error) + 0 * self->log_likelihood;
    return NCE_OK;
}

#include "estimators/objective.h"

#include "core/linalg.h"
#include "estimators/offload.h"
#include "optim/lbfgs.h"

#include <math.h>
#include <string.h>

static const double USUAL_EVALUATIONS = 200, ROW_COST = 100; /* the second in operations */

nce_status nce_objective_show(nce_context *context, const nce_objective *self, const double *theta)
{
    return self->watch ? self->watch(context, self->watcher, theta) : NCE_OK;
}

static size_t count_listed(const nce_objective *self)
{
    return !self->ridge ? 0 : self->ridges ? self->ridges - 1 : self->model->size;
}

static size_t count_unlisted(const nce_objective *self)
{
    return self->ridge && self->ridges ? self->model->size - self->ridges : 0;
}

static double tether_of(const nce_objective *self, size_t j)
{
    return self->tether +
           (self->damping > 0 && self->scales[j] > 0 ? self->damping / self->scales[j] : 0);
}

double nce_objective_penalty(const nce_objective *self, const double *theta)
{
    const size_t listed = count_listed(self), rest = count_unlisted(self);
    double penalty = 0;
    for (size_t j = 0; j < listed; j++)
        penalty += self->ridge[j] * theta[j] * theta[j];
    for (size_t j = 0; self->tilt && j < self->model->size; j++)
        penalty += self->tilt[j] * (theta[j] - self->origin[j]);
    for (size_t j = 0; self->tether > 0 && j < self->model->size; j++)
        penalty += tether_of(self, j) * pow(theta[j] - self->origin[j], 2);
    for (size_t j = listed; self->tails > 0 && j < listed + rest; j++)
        penalty += self->tails * log1p(self->ridge[listed] * theta[j] * theta[j] / self->tails);
    if (rest && self->tails == 0)
        penalty += self->ridge[listed] * nce_dot(theta + listed, theta + listed, rest);
    return penalty;
}

static void add_penalty(const nce_objective *self, const double *theta, double *loss,
                        double *gradient)
{
    const size_t listed = count_listed(self), rest = count_unlisted(self);
    *loss += nce_objective_penalty(self, theta);
    for (size_t j = 0; j < listed; j++)
        gradient[j] += 2 * self->ridge[j] * theta[j];
    if (self->tilt)
        nce_add_scaled(gradient, 1, self->tilt, self->model->size);
    for (size_t j = 0; self->tether > 0 && j < self->model->size; j++)
        gradient[j] += 2 * tether_of(self, j) * (theta[j] - self->origin[j]);
    for (size_t j = listed; j < listed + rest; j++)
        gradient[j] += 2 * nce_ridge_at(self->ridge[listed], self->tails, theta[j]) * theta[j];
}

/* Systematic sampling: a faint row is kept when the total of such pulls passes a multiple. */
static void thin(double *pulls, size_t rows, double least)
{
    double owed = least / 2;
    for (double *pull = pulls; pull < pulls + rows; pull++) {
        if (!(fabs(*pull) < least))
            continue;
        owed += fabs(*pull);
        *pull = owed < least ? 0 : copysign(least, *pull);
        owed -= fabs(*pull);
    }
}

/* All three steps run for all sets while the block is in cache. */
static void evaluate_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_objective *self = arguments;
    const nce_model *model = self->model;
    const size_t per_set = model->outputs * block->padded;
    double *values = block->scratch, *work = values + model->sets * per_set;
    double *spare = work + model->sets * model->work * block->padded;
    model->family->forward(model, block, work, values);
    for (size_t i = 0; self->sums_noise && !block->source->is_data && i < block->rows; i++)
        sums[model->sets * (1 + model->size)] += values[i];
    for (size_t s = 0; s < model->sets; s++)
        sums[s] += self->estimator->loss(block, values + s * per_set, model->outputs, spare);
    if (self->least_pull > 0)
        thin(values, block->rows, self->least_pull);
    if (model->order > 0)
        model->family->gradient(model, block, work, values, sums + model->sets);
}

nce_status nce_objective_evaluate(nce_context *context, const nce_objective *self,
                                  const double *theta, size_t sets, double *sums)
{
    nce_model *model = self->model;
    const size_t size = model->size;
    double of_gaps = 0;
    nce_model_load(model, theta, sets, size);
    NCE_TRY(nce_reweigh_completions(context, self->completions, model, self->sources, &of_gaps));
    const nce_job job = {evaluate_block, self, .sums = sets * (1 + size) + self->sums_noise,
                         .scratch = sets * (model->outputs + model->work) + model->outputs + 3};
    NCE_TRY(model->family->sum_losses ? model->family->sum_losses(context, model, sums)
            : nce_is_offloaded(context, self)
                ? nce_offload_run(context, self, sums)
                : nce_run(context, &job, self->sources, self->count, sums));
    *sums += of_gaps;
    for (size_t s = 0; s < sets; s++)
        NCE_TRY(nce_add_normalizer(context, self->normalizer, model, theta + s * size, sums + s,
                                   sums + sets + s * size, NULL));
    for (size_t s = 0; s < sets; s++)
        add_penalty(self, theta + s * size, sums + s, sums + sets + s * size);
    return NCE_OK;
}

nce_status nce_objective_value(nce_context *context, const nce_objective *self, const double *theta,
                               double *value)
{
    nce_allocation *mark = nce_memory_mark(context);
    double *sums;
    NCE_NEW(context, sums, 2 + self->model->size);
    self->model->order = 0;
    const nce_status status = nce_objective_evaluate(context, self, theta, 1, sums);
    self->model->order = 1;
    *value = isfinite(*sums) ? *sums : INFINITY;
    nce_memory_release(context, mark);
    return status;
}

static size_t leader(const nce_lbfgs *runs, size_t starts)
{
    size_t best = 0;
    for (size_t s = 1; s < starts; s++)
        if (runs[s].value < runs[best].value)
            best = s;
    return best;
}

/* Lists the runs that should go on, and gathers their trial points. */
static size_t gather(nce_lbfgs *runs, size_t starts, nce_stopping stopping, nce_lbfgs **active,
                     double *trials)
{
    const size_t best = leader(runs, starts), size = runs->size;
    size_t count = 0;
    for (size_t s = 0; s < starts; s++) {
        if (runs[s].stalled || runs[s].evaluations >= stopping.evaluations ||
            runs[s].decrement < (s == best ? stopping.fine : stopping.rough))
            continue;
        if (trials != runs->trial)
            memcpy(trials + count * size, runs[s].trial, size * sizeof *trials);
        active[count++] = &runs[s];
    }
    return count;
}

static nce_status advance(nce_context *context, const nce_objective *self, nce_lbfgs *runs,
                          size_t starts, nce_stopping stopping)
{
    const size_t size = self->model->size;
    nce_lbfgs **active;
    double *trials = runs->trial, *sums, first = INFINITY;
    NCE_NEW(context, active, starts);
    if (starts > 1)
        NCE_NEW(context, trials, starts * size);
    NCE_NEW(context, sums, starts * (1 + size));
    NCE_TRY(self->stage ? nce_context_progress(context, self->stage, 0) : NCE_OK);
    for (size_t count; (count = gather(runs, starts, stopping, active, trials)) > 0;) {
        NCE_TRY(nce_objective_evaluate(context, self, trials, count, sums));
        for (size_t a = 0; a < count; a++)
            nce_lbfgs_step(active[a], sums[a], sums + count + a * size);
        NCE_TRY(nce_objective_show(context, self, runs[leader(runs, starts)].x));
        first = isinf(first) ? runs->decrement : first;
        const double closeness = log(first / active[0]->decrement) / log(first / stopping.fine),
                     spent = (double)active[0]->evaluations / (double)stopping.evaluations;
        context->at.within = fmax(context->at.within, fmin(1, fmax(closeness, spent)));
    }
    return NCE_OK;
}

nce_status nce_objective_minimize(nce_context *context, const nce_objective *self, double *theta,
                                  size_t starts, nce_stopping stopping, nce_minimum *best)
{
    const size_t size = self->model->size;
    double rows = 0;
    for (size_t s = 0; s < self->count; s++)
        rows += (double)self->sources[s].rows;
    NCE_TRY(nce_check_cost(
        context, USUAL_EVALUATIONS * rows * (double)starts * (4 * (double)size + ROW_COST),
        "use fewer rows, noise rows, components or restarts"));
    NCE_NEW(context, best->values, starts);
    nce_allocation *mark = nce_memory_mark(context);
    nce_lbfgs *runs;
    NCE_NEW(context, runs, starts);
    for (size_t s = 0; s < starts; s++)
        NCE_TRY(
            nce_lbfgs_new(context, size, theta + s * size, self->scales, self->bounds, &runs[s]));
    nce_objective held = *self;
    NCE_TRY(nce_offload_hold(context, &held, starts, true));
    NCE_TRY(nce_offload_release(context, &held, advance(context, &held, runs, starts, stopping)));
    context->at.within = 0;

    for (size_t s = 0; s < starts; s++)
        best->values[s] = runs[s].value;
    const size_t winner = leader(runs, starts);
    best->theta = theta + winner * size;
    best->loss = runs[winner].value - nce_objective_penalty(self, best->theta);
    best->decrement = runs[winner].decrement;
    nce_memory_release(context, mark);
    if (!isfinite(best->loss))
        return NCE_FAIL(context, NCE_ERROR_NUMERIC, "the loss is not finite at the start values");
    return NCE_OK;
}

#include "solve/own_samples.h"

#include "core/linalg.h"
#include "estimators/free_terms.h"

#include <string.h>

/* With more parameters, a joint density sums the scores of a block of chains, as one gradient. */
enum { MOST_BY_CHAIN = 200, BLOCKS = 256 };
enum { DRAWS_FOR_EACH = 1000, SETTLING = 8, MOST_SETTLING = 64 };
static const double CURVATURE_WORK = 5e10; /* multiplications */
static const double FAINT = 3; /* nats by which a remembered row weighs less than a sample */

/* A regression's chains keep their rows' given columns, so each half has all rows equally often. */
static size_t count_chains(const nce_problem *problem, size_t wanted)
{
    const size_t unit = 2 * (nce_is_regression(problem->density) ? problem->data->rows : BLOCKS);
    return (wanted + unit - 1) / unit * unit;
}

/* Elsewhere the second half is turned against the first, so that paired chains start apart. */
nce_status nce_restart_chains(nce_context *context, const nce_problem *problem,
                              const nce_own_samples *self)
{
    const nce_source *chains = &self->run->chains;
    const bool is_regression = nce_is_regression(problem->density);
    const size_t half = chains->rows / 2, count = is_regression ? problem->data->rows : half;
    NCE_ASSERT(count > 0);
    nce_allocation *mark = nce_memory_mark(context);
    nce_source rows = *problem->data, starts;
    rows.counts = is_regression ? NULL : rows.counts;
    NCE_TRY(nce_start_chains(context, &self->run->sampler, &rows, count, &starts));
    NCE_TRY(nce_sampler_enter(context, &self->run->sampler, &starts));
    for (size_t j = 0; j < chains->cols; j++)
        for (size_t i = 0; i < nce_padded(chains->rows); i++)
            nce_source_column(chains, j)[i] = nce_source_column(
                &starts, j)[(i + (i < half || is_regression ? 0 : half * 3 / 8)) % count];
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status make_sources(nce_context *context, size_t means, nce_own_samples *self)
{
    const nce_source *chains = &self->run->chains;
    nce_source *sources = self->sources;
    sources[0] = *self->data;
    sources[1] = *chains;
    for (size_t s = 0; s < 2; s++) {
        const nce_source plain = sources[s];
        if (means || (s && self->run->sampler.transforms)) {
            NCE_TRY(
                nce_source_new_like(context, &plain, NCE_COLUMNS, plain.cols + means, sources + s));
            memcpy(sources[s].values, plain.values, plain.cols * plain.stride * sizeof(double));
            sources[s].counts = plain.counts;
        }
        NCE_NEW(context, sources[s].offset, sources[s].stride);
    }
    sources[1].is_grid = true; /* its error is measured, and no part of the rows' variance */
    return NCE_OK;
}

nce_status nce_own_samples_new(nce_context *context, const nce_problem *problem, size_t chains,
                               nce_solution *solution, nce_own_samples *self)
{
    nce_simulation *run = solution->simulation;
    nce_objective *objective = &solution->objective;
    const nce_model *part = nce_mixture_component(objective->model);
    const size_t m = objective->model->size, count = count_chains(problem, chains);
    const bool is_regression = nce_is_regression(problem->density),
               by_block = !is_regression && m > MOST_BY_CHAIN;
    const size_t group = by_block ? nce_sampler_grain(context, &run->sampler, count) : 1;
    *self = (nce_own_samples){run, problem->contrast->sources, objective->model,
                              .groups = count / group, (m + group - 1) / group * group};
    NCE_ASSERT(self->groups % 2 == 0 && count % group == 0);
    NCE_NEW(context, self->origin, m);
    NCE_NEW(context, self->tilt, m);
    NCE_NEW(context, self->sources, 3);
    NCE_NEW(context, self->means, self->groups * self->stride);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, count, problem->data->cols, &run->chains));
    if (is_regression && self->data->counts)
        NCE_NEW(context, run->chains.counts, run->chains.stride);
    for (size_t i = 0; is_regression && self->data->counts && i < count; i++)
        run->chains.counts[i] = self->data->counts[i % self->data->rows];
    if (problem->gaps) {
        NCE_NEW(context, self->gaps, 1);
        NCE_TRY(nce_gap_chains_new(context, problem, &run->sampler, solution->minimum.theta,
                                   count / 2, self->gaps));
        NCE_TRY(nce_make_room_for_scores(context, self->gaps, m));
        self->data = &self->gaps->rows;
        objective->completions = &self->gaps->completions;
    }
    NCE_TRY(make_sources(context, is_regression ? part->size : 0, self));
    if (is_regression) {
        NCE_NEW(context, objective->model, 2);
        NCE_TRY(nce_centred_new(context, part, objective->model + 1));
        *objective->model = nce_mixture_of(objective->model + 1, 1);
    }
    objective->model->stays_on_cpu = true;
    objective->sources = self->sources;
    objective->count = 2;
    objective->origin = self->origin;
    return nce_restart_chains(context, problem, self);
}

/* The scratch holds each chain's totals, unless its block has them; its scores, or their weights;
 * and the model's output and work. */
static void add_scores(const void *arguments, const nce_block *rows, size_t seen, double *scratch,
                       double *sums)
{
    (void)sums;
    const nce_own_samples *self = arguments;
    const nce_model *model = self->model;
    const bool by_chain = self->groups == self->run->chains.rows;
    const size_t n = rows->padded, m = model->size, room = by_chain ? m * n : n;
    double *totals = by_chain ? scratch : self->means + rows->number * self->stride,
           *scores = scratch + room, *out = scores + room;
    if (seen == 0)
        memset(totals, 0, (by_chain ? m * n : m) * sizeof *totals);
    model->family->forward(model, rows, out + n, out);
    if (!by_chain) {
        for (size_t i = 0; i < n; i++)
            scores[i] = 1 / (double)(n * self->sightings);
        model->family->gradient(model, rows, out + n, scores, totals);
        return;
    }
    model->family->scores(model, rows, out + n, scores);
    rows->kernels->add_scaled(totals, 1 / (double)self->sightings, scores, m * n);
    for (size_t t = 0; seen + 1 == self->sightings && t < rows->rows * m; t++)
        self->means[rows->first * m + t] = totals[t % m * n + t / m];
}

static double share_of(const nce_own_samples *self, size_t group, double total)
{
    const double *counts = self->run->chains.counts;
    return counts ? counts[group] / total : 1 / (double)self->groups;
}

/* Each row of the data, and each of its chains, gets the mean of those chains' mean scores. */
static void centre_rows(const nce_own_samples *self)
{
    const size_t rows = self->data->rows, cols = self->data->cols, count = self->groups;
    for (size_t j = 0; cols + j < self->sources->cols; j++) {
        double *own = nce_source_column(self->sources, cols + j),
               *drawn = nce_source_column(self->sources + 1, cols + j);
        memset(own, 0, rows * sizeof *own);
        for (size_t i = 0; i < count; i++)
            own[i % rows] += self->means[i * self->stride + j] * (double)rows / (double)count;
        for (size_t i = 0; i < count; i++)
            drawn[i] = own[i % rows];
    }
}

static void offset_block(const void *model, const nce_block *block, double *sums)
{
    const nce_model *self = model;
    double *offset = block->source->offset + block->first;
    self->family->forward(self, block, block->scratch, offset);
    nce_block_pad(block, offset, 1, 0);
    *sums += block->kernels->sum(offset, block->padded);
}

/* Against the likelihood, the samples' slope is N times their mean score. */
static nce_status find_tilt(nce_context *context, const nce_own_samples *self,
                            const nce_objective *objective)
{
    const size_t m = self->model->size;
    const double rows = nce_total_weight(self->data, 1),
                 total = nce_total_weight(self->sources + 1, 1);
    double *sums;
    NCE_NEW(context, sums, 1 + m);
    NCE_TRY(nce_objective_evaluate(context,
                                   &(nce_objective){objective->model, &nce_likelihood,
                                                    self->sources + 1, objective->count - 1},
                                   self->origin, 1, sums));
    for (size_t j = 0; j < m; j++)
        self->tilt[j] = -sums[1 + j];
    if (objective->model != self->model) /* centred scores have the mean 0, and c's is exact */
        self->tilt[m - 1] = 0;
    for (size_t g = 0; objective->model == self->model && g < self->groups; g++)
        nce_add_scaled(self->tilt, rows * share_of(self, g, total), self->means + g * self->stride,
                       m);
    const nce_gap_chains *gaps = self->gaps;
    if (!gaps)
        return NCE_OK;
    nce_source ends = gaps->rows;
    ends.rows = gaps->chains.rows;
    ends.counts = gaps->chains.counts;
    NCE_TRY(nce_objective_evaluate(context,
                                   &(nce_objective){objective->model, &nce_likelihood, &ends, 1},
                                   self->origin, 1, sums));
    nce_add_scaled(self->tilt, -1, sums + 1, m);
    for (size_t b = 0; b < gaps->groups; b++)
        nce_add_scaled(self->tilt, -1, gaps->totals + b * gaps->stride, m);
    return NCE_OK;
}

static void load(nce_own_samples *self, const double *theta)
{
    nce_sampler *sampler = &self->run->sampler;
    memcpy(self->origin, theta, self->model->size * sizeof *theta);
    if (sampler->gibbs)
        nce_unpack_terms(nce_mixture_component(self->model), theta, sampler->theta);
    nce_sampler_load(sampler, sampler->gibbs ? sampler->theta : theta);
    nce_model_load(self->model, self->origin, 1, self->model->size);
}

/* Adds all the rows' log densities to the total. */
static nce_status set_offsets(nce_context *context, const nce_own_samples *self,
                              const nce_objective *objective, double *total)
{
    const double log_ratio =
        log(nce_total_weight(self->sources + 1, 1) / nce_total_weight(self->data, 1));
    nce_model_load(objective->model, self->origin, 1, objective->model->size);
    for (size_t s = 0; s < objective->count; s++) {
        const nce_job job = {offset_block, objective->model, 1, objective->model->work,
                             .outputs = {nce_into_offsets(self->sources + s)}};
        double own;
        NCE_TRY(nce_run(context, &job, self->sources + s, 1, &own));
        context->kernels->shift(self->sources[s].offset, log_ratio + (s == 2) * FAINT,
                                nce_padded(self->sources[s].rows));
        *total += own;
    }
    return NCE_OK;
}

/* They take about half as many steps in all as the model's own chains. */
static nce_status walk_over_gaps(nce_context *context, const nce_own_samples *self, nce_walk walk)
{
    const size_t own = self->run->chains.rows, theirs = self->gaps->chains.rows;
    return nce_run_gap_chains(context, self->gaps, self->origin, nce_max(4, walk.settling / 2),
                              nce_max(2, walk.steps * own / nce_max(own, 2 * theirs)), self->model);
}

nce_status nce_draw_own_samples(nce_context *context, nce_own_samples *self, const double *theta,
                                nce_walk walk, nce_objective *objective, bool *is_sound)
{
    nce_sampler *sampler = &self->run->sampler;
    const nce_source *chains = &self->run->chains;
    const size_t m = self->model->size, group = chains->rows / self->groups;
    double total = 0;
    load(self, theta);
    NCE_TRY(self->gaps ? walk_over_gaps(context, self, walk) : NCE_OK);
    if (walk.steps) {
        self->sightings = walk.steps / walk.observer.every + 1;
        walk.observer = (nce_observer){
            add_scores, self, walk.observer.every, 2 * (group > 1 ? 1 : m) + 1 + self->model->work,
            .output = nce_into_array(self->means, self->stride / group * sizeof(double))};
    }
    walk.in_place = true;
    NCE_TRY(nce_run_chains(context, sampler, walk, chains));
    if (self->sources[1].values != chains->values)
        memcpy(self->sources[1].values, chains->values,
               chains->cols * chains->stride * sizeof(double));
    if (sampler->transforms)
        NCE_TRY(nce_coordinates_apply(context, &sampler->coordinates, self->sources + 1));
    centre_rows(self);
    NCE_TRY(set_offsets(context, self, objective, &total));
    objective->estimator = walk.steps ? &nce_likelihood : &nce_contrastive;
    objective->tilt = walk.steps ? self->tilt : NULL;
    if (walk.steps)
        NCE_TRY(find_tilt(context, self, objective));
    *is_sound = isfinite(total + nce_dot(self->tilt, self->tilt, walk.steps ? m : 0));
    return NCE_OK;
}

nce_status nce_draw_for_curvature(nce_context *context, const nce_problem *problem,
                                  nce_own_samples *self, const double *theta, double times,
                                  nce_objective *objective)
{
    nce_simulation *run = self->run;
    const double m = (double)self->model->size;
    const size_t wanted = (size_t)fmin(self->gaps ? DRAWS_FOR_EACH * m
                                                  : times * (double)run->chains.rows,
                                       CURVATURE_WORK / (m * m)),
                 count = nce_max(wanted, run->chains.rows),
                 steps = nce_min(MOST_SETTLING, SETTLING + 2 * run->relaxation);
    nce_source *samples = self->sources + 1;
    load(self, theta);
    if (self->gaps) {
        NCE_TRY(nce_gap_chains_new(context, problem, &run->sampler, theta, count / 2, self->gaps));
        NCE_TRY(nce_run_gap_chains(context, self->gaps, theta, 2 * steps, 0, NULL));
        *self->sources = self->gaps->rows;
    }
    NCE_TRY(nce_source_resample(context, &run->chains, count, samples));
    NCE_TRY(nce_advance(context, &run->sampler, steps, samples));
    if (run->sampler.transforms)
        NCE_TRY(nce_coordinates_apply(context, &run->sampler.coordinates, samples));
    samples->is_grid = true;
    samples->weight = 1;
    for (size_t s = 0; s < 2; s++)
        NCE_NEW(context, self->sources[s].offset, self->sources[s].stride);
    return set_offsets(context, self, objective, &(double){0});
}

nce_status nce_measure_error(nce_context *context, const nce_own_samples *self,
                             const nce_solution *solution, double *error)
{
    const size_t m = self->model->size, own_pairs = self->groups / 2,
                 pairs = own_pairs + (self->gaps ? self->gaps->groups / 2 : 0),
                 width = m / solution->density.k;
    const double rows = nce_total_weight(self->data, 1),
                 total = nce_total_weight(self->sources + 1, 1);
    nce_allocation *mark = nce_memory_mark(context);
    double *differences, *inverse, *moves, worst = 0, mean = 0;
    NCE_NEW(context, differences, pairs * m);
    for (size_t t = 0; t < own_pairs * m; t++) {
        const double *own = self->means + t / m * self->stride + t % m;
        differences[t] =
            rows * share_of(self, t / m, total) * (*own - own[own_pairs * self->stride]);
    }
    for (size_t t = 0; t < (pairs - own_pairs) * m; t++) {
        const double *own = self->gaps->totals + t / m * self->gaps->stride + t % m;
        differences[own_pairs * m + t] = *own - own[(pairs - own_pairs) * self->gaps->stride];
    }
    for (size_t t = 0; t < pairs * m; t++)
        mean += differences[t] * differences[t] * solution->objective.scales[t % m] / (double)m;
    if (solution->curvature.size) {
        NCE_NEW(context, inverse, m * m);
        NCE_NEW(context, moves, m * pairs);
        NCE_TRY(nce_curvature_inverse(context, &solution->curvature, inverse));
        nce_multiply_bt(moves, inverse, differences, m, m, pairs);
        for (size_t j = 0; j < m; j++)
            if (j % width + 1 < width && inverse[j * (m + 1)] > 0)
                worst = fmax(worst, nce_dot(moves + j * pairs, moves + j * pairs, pairs) /
                                        inverse[j * (m + 1)]);
    }
    *error = sqrt(solution->curvature.size ? worst : mean);
    nce_memory_release(context, mark);
    return NCE_OK;
}

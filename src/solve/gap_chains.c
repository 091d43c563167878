#include "solve/gap_chains.h"

#include <string.h>

enum { FEWEST_COPIES = 4, MOST_COPIES = 256, GROUP = 256, EVERY = 2 };

static nce_status assign_rows(nce_context *context, const nce_problem *problem, size_t wanted,
                              nce_gap_chains *self, size_t *chains, size_t *all)
{
    const size_t rows = problem->data->rows;
    size_t *incomplete, count = 0, *owners;
    NCE_NEW(context, incomplete, rows);
    for (size_t i = 0; i < rows; i++)
        if (nce_count_gaps(problem->gaps, i))
            incomplete[count++] = i;
    NCE_ASSERT(count > 0);
    wanted = nce_max(FEWEST_COPIES * count, nce_min(wanted, MOST_COPIES * count));
    const size_t unit =
        2 * (context->block_rows && !self->sampler.gibbs ? context->block_rows : GROUP);
    *all = *chains = (wanted + unit - 1) / unit * unit;
    NCE_NEW(context, owners, *chains + rows - count);
    for (size_t i = 0; i < *chains; i++)
        owners[i] = incomplete[i % (*chains / 2) % count];
    for (size_t i = 0; i < rows; i++)
        if (!nce_count_gaps(problem->gaps, i))
            owners[(*all)++] = i;
    self->completions = (nce_completions){problem->data, owners, (double)*chains / (double)count};
    return NCE_OK;
}

nce_status nce_gap_chains_new(nce_context *context, const nce_problem *problem,
                              const nce_sampler *own, const double *theta, size_t wanted,
                              nce_gap_chains *self)
{
    nce_density *density;
    size_t chains, all;
    *self = (nce_gap_chains){*own};
    NCE_NEW(context, density, 1); /* which the sampler keeps */
    *density = *problem->density;
    density->k = problem->k;
    density->theta = (double *)theta;
    if (!own->gibbs)
        NCE_TRY(nce_sampler_of_gaps(context, density, problem->data, &self->sampler));
    NCE_TRY(assign_rows(context, problem, wanted, self, &chains, &all));
    const size_t *owners = self->completions.owners;
    NCE_TRY(nce_source_gather(context, problem->contrast->sources, owners, all, &self->rows));
    NCE_TRY(nce_share_equally(context, &self->completions, &self->rows));
    NCE_TRY(nce_source_gather(context, problem->gaps, owners, chains, &self->gaps));
    self->chains = self->rows;
    self->chains.rows = chains;
    if (self->sampler.transforms)
        NCE_TRY(nce_source_gather(context, problem->data, owners, chains, &self->chains));
    NCE_NEW(context, self->chains.counts, self->chains.stride);
    memcpy(self->chains.counts, self->rows.counts, chains * sizeof(double));
    const size_t grain = nce_sampler_grain(context, &self->sampler, chains);
    NCE_ASSERT(chains % (2 * grain) == 0);
    for (self->group = GROUP; grain % self->group;)
        self->group /= 2;
    self->groups = chains / self->group;
    return NCE_OK;
}

nce_status nce_make_room_for_scores(nce_context *context, nce_gap_chains *self, size_t count)
{
    self->stride = (count + self->group - 1) / self->group * self->group;
    NCE_NEW(context, self->totals, self->groups * self->stride);
    return NCE_OK;
}

static void add_scores(const void *arguments, const nce_block *rows, size_t seen, double *scratch,
                       double *sums)
{
    (void)sums;
    const nce_gap_chains *self = arguments;
    const nce_model *model = self->model;
    const size_t n = rows->padded;
    double *totals = self->totals + rows->first / self->group * self->stride, *weights = scratch,
           *work = weights + n, *scores = work + model->work * n;
    if (seen == 0)
        memset(totals, 0, n / self->group * self->stride * sizeof *totals);
    model->family->forward(model, rows, work, weights);
    nce_block_weights(rows, weights);
    nce_block_map_with(rows, NCE_MULTIPLY, weights, weights, 1 / (double)self->sightings);
    if (n == self->group) {
        model->family->gradient(model, rows, work, weights, totals);
        return;
    }
    model->family->scores(model, rows, work, scores);
    for (size_t first = 0; first < n; first += self->group, totals += self->stride)
        for (size_t j = 0; j < model->size; j++)
            totals[j] += rows->kernels->dot(weights + first, scores + j * n + first, self->group);
}

nce_status nce_run_gap_chains(nce_context *context, nce_gap_chains *self, const double *theta,
                              size_t settling, size_t steps, const nce_model *model)
{
    const bool splits = nce_sampler_grain(context, &self->sampler, self->chains.rows) > self->group;
    nce_walk walk = {settling, steps, .in_place = true, &self->gaps};
    if (!self->sampler.gibbs)
        nce_sampler_load(&self->sampler, theta);
    if ((self->model = model)) {
        self->sightings = steps / EVERY + 1;
        walk.observer = (nce_observer){
            add_scores, self, EVERY, 1 + model->work + splits * model->size,
            .output = nce_into_array(self->totals, self->stride / self->group * sizeof(double))};
    }
    NCE_TRY(nce_run_chains(context, &self->sampler, walk, &self->chains));
    if (!self->sampler.transforms)
        return NCE_OK;
    nce_source head = self->rows;
    head.rows = self->chains.rows;
    for (size_t j = 0; j < head.cols; j++)
        memcpy(nce_source_column(&head, j), nce_source_column(&self->chains, j),
               head.rows * sizeof(double));
    return nce_coordinates_apply(context, &self->sampler.coordinates, &head);
}

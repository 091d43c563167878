#include "mcmc/gibbs.h"

#include <string.h>

enum { CHAINS_TOGETHER = 64 };

nce_status nce_gibbs_new(nce_context *context, const nce_pairwise *graph, const double *theta,
                         const double *base, nce_gibbs *self)
{
    const size_t strip = graph->width * nce_strip_width(graph);
    *self = (nce_gibbs){graph, theta, base};
    if (!nce_has_categories(graph)) {
        NCE_NEW(context, self->square, graph->width * graph->width);
        nce_unfold_couplings(graph, theta, self->square);
        return NCE_OK;
    }
    NCE_NEW(context, self->strips, graph->cols * strip);
    for (size_t a = 0; a < graph->cols; a++)
        nce_fill_strip(graph, theta, a, self->strips + a * strip);
    return NCE_OK;
}

double nce_gibbs_cost(const nce_gibbs *self)
{
    const nce_pairwise *graph = self->graph;
    const size_t products = self->strips ? graph->cols * graph->cols * nce_strip_width(graph) / 2
                                         : graph->width * graph->width;
    return (double)(products + graph->width * graph->kind->cost);
}

typedef struct running {
    const nce_gibbs *model;
    nce_walk walk;
    uint64_t seed;
} running;

/* A block's chains. `pulls` are a site's fields less the base's, and `gaps` their total. */
typedef struct chains {
    const running *run;
    const nce_block *block;
    double *x, *statistics, *gaps, *weights, *uniforms, *pulls, *fields, *spare;
    uint16_t *codes;
    uint64_t draws;
} chains;

static void find_pulls(const chains *self, size_t a)
{
    const nce_gibbs *model = self->run->model;
    const nce_pairwise *graph = model->graph;
    const nce_site *site = graph->sites + a;
    const size_t n = self->block->padded, d = graph->width, width = nce_strip_width(graph);
    if (model->strips) {
        float *sums = memset(self->fields, 0, n * width * sizeof *sums);
        self->block->kernels->indicator_loops->gather(sums,
                                                      (nce_codes){self->codes, n, graph->cols, n},
                                                      model->strips + a * d * width, width);
        for (size_t t = 0; t < site->count; t++)
            for (size_t i = 0; i < n; i++)
                self->pulls[t * n + i] = sums[i * width + t];
    } else {
        const nce_block all = nce_block_of_vectors(self->block, self->statistics, d);
        nce_block_project(&all,
                          &(nce_directions){site->count, d, d, model->square + site->first * d},
                          NULL, self->pulls);
    }
    for (size_t t = 0, i = site->first; t < site->count; t++, i++)
        self->block->kernels->shift(self->pulls + t * n, model->fields[i] - model->base[i], n);
}

static void expand(const chains *self, size_t a)
{
    const nce_pairwise *graph = self->run->model->graph;
    const nce_site *site = graph->sites + a;
    const size_t n = self->block->padded;
    if (self->run->model->strips)
        for (size_t i = 0; i < n; i++)
            self->codes[a * n + i] = (uint16_t)(site->first + (size_t)self->x[a * n + i]);
    else
        graph->kind->expand(site, self->block, self->x + a * n, self->statistics + site->first * n);
}

/* Adds a share of the site's statistics times their pulls. */
static void add_to_gaps(const chains *self, size_t a, double share)
{
    const nce_site *site = self->run->model->graph->sites + a;
    const size_t n = self->block->padded;
    if (!self->run->walk.steps)
        return;
    if (self->run->model->strips)
        for (size_t i = 0; i < n; i++)
            self->gaps[i] += share * self->pulls[(self->codes[a * n + i] - site->first) * n + i];
    for (size_t t = 0; !self->run->model->strips && t < site->count; t++) {
        self->block->kernels->multiply(self->spare, self->pulls + t * n,
                                       self->statistics + (site->first + t) * n, n);
        nce_block_add(self->block, self->gaps, share, self->spare);
    }
}

static const double *draw_uniforms(chains *self, size_t count)
{
    const size_t n = self->block->padded, place = self->draws % 4;
    if (place == 0)
        self->block->kernels->uniforms(self->uniforms, self->run->seed, self->block->first,
                                       self->run->model->walks << 44 | self->draws, n);
    self->draws += count;
    return self->uniforms + place * n;
}

static void sweep(chains *self, double share)
{
    const nce_gibbs *model = self->run->model;
    const nce_pairwise *graph = model->graph;
    const size_t n = self->block->padded;
    for (size_t a = 0; a < graph->cols; a++) {
        const nce_site *site = graph->sites + a;
        find_pulls(self, a);
        for (size_t t = 0; t < site->count; t++) {
            double *field = self->fields + t * n;
            nce_block_map_with(self->block, NCE_MULTIPLY, field, self->pulls + t * n, share);
            self->block->kernels->shift(field, model->base[site->first + t], n);
        }
        add_to_gaps(self, a, -1);
        graph->kind->draw(site, self->block, self->fields,
                          draw_uniforms(self, site->levels ? 1 : 2), self->x + a * n, self->spare);
        expand(self, a);
        add_to_gaps(self, a, 1);
    }
}

/* The pulls hold each coupling twice, so the fields are made to count twice too. */
static void start(chains *self)
{
    const nce_gibbs *model = self->run->model;
    const nce_pairwise *graph = model->graph;
    const size_t n = self->block->padded;
    nce_block_copy(self->block, self->x);
    memset(self->gaps, 0, 2 * n * sizeof *self->gaps);
    for (size_t a = 0; a < graph->cols; a++)
        expand(self, a);
    for (size_t a = 0; a < graph->cols; a++) {
        find_pulls(self, a);
        for (size_t t = 0, i = graph->sites[a].first; t < graph->sites[a].count; t++, i++)
            self->block->kernels->shift(self->pulls + t * n, model->fields[i] - model->base[i], n);
        add_to_gaps(self, a, 0.5);
    }
}

static size_t count_statistics(const nce_gibbs *model)
{
    return model->strips ? model->graph->cols : model->graph->width;
}

static void run_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const running *run = arguments;
    const nce_walk *walk = &run->walk;
    const size_t n = block->padded, room = nce_strip_width(run->model->graph) * n;
    chains self = {run, block, block->scratch, block->scratch + block->cols * n};
    self.codes = (uint16_t *)self.statistics;
    self.gaps = self.statistics + count_statistics(run->model) * n;
    self.weights = self.gaps + n;
    self.uniforms = self.weights + n;
    self.pulls = self.uniforms + 4 * n;
    self.fields = self.pulls + room;
    self.spare = self.fields + room;
    start(&self);
    for (size_t s = 0; s < walk->settling; s++)
        sweep(&self, walk->first);
    for (size_t s = 1; s <= walk->steps; s++) {
        const double step = (walk->last - walk->first) / (double)walk->steps;
        nce_block_add(block, self.weights, step, self.gaps);
        sweep(&self, walk->first + step * (double)s);
    }
    if (walk->log_weights)
        memcpy(walk->log_weights + block->first, self.weights, block->rows * sizeof *self.weights);
}

nce_status nce_run_chains(nce_context *context, nce_gibbs *self, nce_walk walk,
                          const nce_source *from, nce_source *to)
{
    nce_source ends;
    self->walks++;
    NCE_TRY(nce_source_new_like(context, from, NCE_COLUMNS, from->cols, &ends));
    const nce_job job = {run_block,
                         &(running){self, walk, context->seed},
                         .scratch = from->cols + count_statistics(self) + 6 +
                                    2 * nce_strip_width(self->graph) + NCE_SITE_SPARE,
                         .outputs = {nce_into_array(walk.log_weights, sizeof(double))},
                         .target = &ends,
                         .grain = CHAINS_TOGETHER};
    NCE_TRY(nce_run(context, &job, from, 1, NULL));
    *to = ends;
    return NCE_OK;
}

#include "mcmc/gibbs.h"

#include <string.h>

enum { BASE_SWEEPS = 30 }; /* of slices, which bring a continuous site to the reference */
enum { PANEL = 12 };       /* statistics, unless one site has more */

static size_t widest_panel(const nce_gibbs *self)
{
    return nce_max(PANEL, self->graph.widest);
}

static nce_status make_panels(nce_context *context, nce_gibbs *self)
{
    const nce_pairwise *graph = &self->graph;
    NCE_NEW(context, self->square, graph->width * graph->width);
    NCE_NEW(context, self->near, graph->width * widest_panel(self));
    NCE_NEW(context, self->panels, graph->cols);
    for (size_t a = 0, end = 0; a < graph->cols;) {
        nce_site panel = {graph->sites[a].first};
        while (end < graph->cols && (end == a || panel.count + graph->sites[end].count <= PANEL))
            panel.count += graph->sites[end++].count;
        while (a < end)
            self->panels[a++] = panel;
    }
    return NCE_OK;
}

nce_status nce_gibbs_new(nce_context *context, const nce_density *density, const double *base,
                         nce_gibbs **self)
{
    NCE_NEW(context, *self, 1);
    nce_pairwise *graph = &(*self)->graph;
    NCE_TRY(nce_pairwise_of(context, density, graph));
    (*self)->base = base;
    if (!nce_has_categories(graph))
        return make_panels(context, *self);
    NCE_NEW(context, (*self)->strips, graph->cols * graph->width * nce_strip_width(graph));
    return NCE_OK;
}

void nce_gibbs_load(nce_gibbs *self, const double *theta)
{
    const nce_pairwise *graph = &self->graph;
    self->fields = theta;
    if (self->square)
        nce_unfold_couplings(graph, theta, self->square);
    for (size_t a = 0; self->square && a < graph->cols; a++) {
        const nce_site *site = graph->sites + a, *panel = self->panels + a;
        for (size_t i = site->first; i < site->first + site->count; i++) {
            double *own = self->square + i * graph->width + panel->first;
            memcpy(self->near + i * widest_panel(self), own, panel->count * sizeof *own);
            memset(own, 0, panel->count * sizeof *own);
        }
    }
    for (size_t a = 0; self->strips && a < graph->cols; a++)
        nce_fill_strip(graph, theta, a, self->strips + a * graph->width * nce_strip_width(graph));
}

double nce_gibbs_cost(const nce_gibbs *self)
{
    const nce_pairwise *graph = &self->graph;
    size_t cost = 0;
    for (const nce_site *site = graph->sites; site < graph->sites + graph->cols; site++)
        cost += site->count * site->kind->cost + (self->strips
                                                      ? graph->cols * nce_strip_width(graph) / 2
                                                      : site->coupled * graph->width);
    return (double)cost;
}

static size_t count_statistics(const nce_gibbs *self)
{
    return self->strips ? nce_count_codes(&self->graph, 1) * sizeof(uint16_t) / sizeof(double)
                        : self->graph.width;
}

size_t nce_gibbs_work(const nce_gibbs *self)
{
    return count_statistics(self) + 2 * nce_strip_width(&self->graph) + NCE_SITE_SPARE +
           (self->square ? widest_panel(self) : 0);
}

/* The chains' work. `pulls` are a site's fields less the base's, and `excess` their total. */
typedef struct chains {
    const nce_gibbs *model;
    const nce_block *block;
    double *x, *excess, *statistics, *pulls, *fields, *spare;
    uint16_t *codes;
    double *far;           /* the pulls on a panel from all the others */
    const nce_site *panel; /* whose those are; may be NULL */
} chains;

static chains lay_out(const nce_chains *all)
{
    const nce_gibbs *model = all->sampler->gibbs;
    const size_t n = all->block->padded, room = nce_strip_width(&model->graph) * n;
    double *pulls = all->work + count_statistics(model) * n;
    return (chains){model,
                    all->block,
                    all->x,
                    all->terms > 1 ? all->now : NULL,
                    all->work,
                    pulls,
                    pulls + room,
                    pulls + 2 * room,
                    (uint16_t *)all->work,
                    pulls + 2 * room + NCE_SITE_SPARE * n};
}

static void project_on_site(chains *self, size_t a)
{
    const nce_gibbs *model = self->model;
    const nce_site *site = model->graph.sites + a, *panel = model->panels + a;
    const size_t n = self->block->padded, d = model->graph.width, stride = widest_panel(model);
    if (!self->panel || self->panel->first != panel->first) {
        const nce_block all = nce_block_of_vectors(self->block, self->statistics, d);
        nce_block_project(&all,
                          &(nce_directions){panel->count, d, d, model->square + panel->first * d},
                          NULL, self->far);
        self->panel = panel;
    }
    const nce_block near =
        nce_block_of_vectors(self->block, self->statistics + panel->first * n, panel->count);
    nce_block_project(
        &near,
        &(nce_directions){site->coupled, panel->count, stride, model->near + site->first * stride},
        NULL, self->pulls);
    self->block->kernels->add_scaled(self->pulls, 1, self->far + (site->first - panel->first) * n,
                                     site->coupled * n);
    memset(self->pulls + site->coupled * n, 0, (site->count - site->coupled) * n * sizeof(double));
}

/* Sites must be visited in order, and no other may change in between. */
static void find_pulls(chains *self, size_t a)
{
    const nce_gibbs *model = self->model;
    const nce_pairwise *graph = &model->graph;
    const nce_site *site = graph->sites + a;
    const size_t n = self->block->padded, d = graph->width, width = nce_strip_width(graph);
    if (model->strips) {
        float *sums = memset(self->fields, 0, n * width * sizeof *sums);
        nce_gather_strip(graph, self->block->kernels, self->codes, n, model->strips + a * d * width,
                         sums);
        for (size_t t = 0; t < site->count; t++)
            for (size_t i = 0; i < n; i++)
                self->pulls[t * n + i] = sums[i * width + t];
    } else {
        project_on_site(self, a);
    }
    for (size_t t = 0, i = site->first; t < site->count; t++, i++)
        self->block->kernels->shift(self->pulls + t * n, model->fields[i] - model->base[i], n);
}

static void expand(const chains *self, size_t a)
{
    const nce_pairwise *graph = &self->model->graph;
    const nce_site *site = graph->sites + a;
    const size_t n = self->block->padded;
    if (self->model->strips)
        nce_set_codes(graph, a, self->x + a * n, n, self->codes);
    else
        site->kind->expand(site, self->block, self->x + a * n, self->statistics + site->first * n);
}

/* Adds a share of the site's statistics times their pulls. */
static void add_to_excess(const chains *self, size_t a, double share)
{
    const nce_site *site = self->model->graph.sites + a;
    const size_t n = self->block->padded;
    if (!self->excess)
        return;
    if (self->model->strips)
        for (size_t i = 0; i < n; i++)
            self->excess[i] += share * self->pulls[(size_t)self->x[a * n + i] * n + i];
    for (size_t t = 0; !self->model->strips && t < site->count; t++) {
        self->block->kernels->multiply(self->spare, self->pulls + t * n,
                                       self->statistics + (site->first + t) * n, n);
        nce_block_add(self->block, self->excess, share, self->spare);
    }
}

/* A continuous site takes two vectors of uniform numbers, which lie side by side. */
static const double *draw_uniforms(nce_chains *all, const nce_site *site)
{
    if (!site->levels) {
        all->unread -= all->unread == 1; /* the last of a batch has no neighbour in the next */
        nce_next_uniforms(all);
    }
    return nce_next_uniforms(all);
}

void nce_gibbs_sweep(nce_chains *all)
{
    chains self = lay_out(all);
    const nce_pairwise *graph = &self.model->graph;
    const size_t n = self.block->padded;
    for (size_t a = 0; a < graph->cols; a++) {
        const nce_site *site = graph->sites + a;
        if (nce_is_held(all, a))
            continue;
        find_pulls(&self, a);
        for (size_t t = 0; t < site->count; t++) {
            double *field = self.fields + t * n;
            nce_block_map_with(self.block, NCE_MULTIPLY, field, self.pulls + t * n, all->share);
            self.block->kernels->shift(field, self.model->base[site->first + t], n);
        }
        add_to_excess(&self, a, -1);
        memcpy(all->before, self.x + a * n, all->gaps ? n * sizeof *self.x : 0);
        site->kind->draw(site, self.block, self.fields, draw_uniforms(all, site), self.x + a * n,
                         self.spare);
        nce_restore_held(all, a, self.x + a * n, all->before);
        expand(&self, a);
        add_to_excess(&self, a, 1);
    }
}

/* What the reference's marginal density has of a site: its own term, or if it is a gap, its
 * integral in the user's units. */
static void add_base(nce_chains *all, const chains *self, size_t a, double *out)
{
    const nce_pairwise *graph = &self->model->graph;
    const nce_site *site = graph->sites + a;
    const size_t n = self->block->padded;
    const double *base = self->model->base + site->first, *gaps = nce_gaps_of(all, a),
                 unit = site->levels ? 1 : all->sampler->coordinates.inverse[a * (graph->cols + 1)],
                 log_z = nce_site_log_z(site, self->block->kernels, base, self->pulls) + log(unit);
    double *term = memset(all->before, 0, n * sizeof *term);
    site->kind->expand(site, self->block, self->x + a * n, self->fields);
    for (size_t t = 0; t < site->count; t++)
        nce_block_add(self->block, term, base[t], self->fields + t * n);
    for (size_t i = 0; i < n; i++)
        out[i] += gaps[i] != 0 ? log_z : term[i];
}

/* The pulls hold each coupling twice, so the fields are made to count twice too. */
void nce_gibbs_begin(nce_chains *all)
{
    chains self = lay_out(all);
    const nce_gibbs *model = self.model;
    const nce_pairwise *graph = &model->graph;
    const size_t n = self.block->padded;
    memset(all->now, 0, NCE_TERMS * n * sizeof *all->now);
    for (size_t a = 0; a < graph->cols; a++) {
        const nce_site *site = graph->sites + a;
        for (size_t i = 0; all->share == 0 && i < n; i++)
            if (!all->gaps || nce_gaps_of(all, a)[i] != 0)
                self.x[a * n + i] = site->levels ? site->low : fmin(fmax(0, site->low), site->high);
        expand(&self, a);
        if (all->gaps && self.excess)
            add_base(all, &self, a, all->now + NCE_OF_MAP * n);
    }
    for (size_t a = 0; self.excess && a < graph->cols; a++) {
        find_pulls(&self, a);
        for (size_t t = 0, i = graph->sites[a].first; t < graph->sites[a].count; t++, i++)
            self.block->kernels->shift(self.pulls + t * n, model->fields[i] - model->base[i], n);
        add_to_excess(&self, a, 0.5);
    }
    for (size_t s = 0; all->share == 0 && s < (graph->is_discrete ? 1 : BASE_SWEEPS); s++)
        nce_gibbs_sweep(all);
}

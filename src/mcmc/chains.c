/* The driver: a block's chains, their target, and their walk. */
#include "mcmc/chains.h"

#include "core/linalg.h"
#include "mcmc/gibbs.h"

#include <omp.h>
#include <string.h>

/* The share of each move that should be accepted: Metropolis's, and a Hamiltonian flight's. */
static const double STEPS_TAKEN = 0.35, FLIGHTS_TAKEN = 0.7;
enum { SELDOM = 8 };
static const double LONGEST_FLIGHT = 1.5; /* half a period would only mirror a normal row */

const double *nce_next_uniforms(nce_chains *self)
{
    if (!self->unread) {
        nce_draw_uniforms(&self->draws, self->block, self->uniforms);
        self->unread = NCE_DRAWN_TOGETHER;
    }
    return self->uniforms + --self->unread * self->block->padded;
}

static size_t count_model_work(const nce_sampler *self)
{
    if (self->gibbs)
        return nce_gibbs_work(self->gibbs);
    return self->model->work + self->model->change_work + self->space.cols +
           nce_space_work(&self->space);
}

static nce_block model_rows(const nce_chains *self)
{
    const nce_sampler *sampler = self->sampler;
    const nce_block rows = nce_block_of_vectors(self->block, self->x, sampler->space.cols);
    if (!sampler->transforms)
        return rows;
    const size_t used = sampler->model->work + sampler->model->change_work;
    return nce_coordinates_block(&sampler->coordinates, &rows, self->work + used * rows.padded);
}

static void cut_to_region(const nce_chains *self, double *values)
{
    const nce_space *space = &self->sampler->space;
    const nce_block rows = nce_block_of_vectors(self->block, self->x, space->cols);
    const size_t used = count_model_work(self->sampler) - nce_space_work(space);
    nce_space_cut(space, &rows, self->work + used * rows.padded, values);
}

static void evaluate_model(const nce_chains *self, double *out)
{
    const nce_block rows = model_rows(self);
    self->sampler->model->family->forward(self->sampler->model, &rows, self->work, out);
    cut_to_region(self, out);
}

void nce_chains_evaluate(nce_chains *self, double *terms)
{
    nce_map_rows(self, terms + NCE_OF_MAP * self->block->padded);
    evaluate_model(self, terms);
    if (self->terms > NCE_OF_REFERENCE)
        nce_reference_density(self, terms + NCE_OF_REFERENCE * self->block->padded);
}

void nce_chains_refresh(nce_chains *self)
{
    if (!self->is_current)
        nce_chains_evaluate(self, self->now);
    self->is_current = true;
}

static void add_gains(const nce_chains *self)
{
    const size_t n = self->block->padded;
    for (size_t t = 0; t < self->terms; t++) {
        if (t == NCE_OF_MAP && !self->sampler->is_mapped)
            continue;
        self->block->kernels->apply(NCE_SUBTRACT, self->spare, nce_vector(self->trial + t * n),
                                    nce_vector(self->now + t * n), n);
        nce_block_add(self->block, self->gains,
                      t == NCE_OF_REFERENCE ? 1 - self->share : self->share, self->spare);
    }
}

static bool takes_changes(const nce_sampler *self)
{
    return self->model->change_work && !self->transforms && !nce_is_surface(self->space.domains);
}

static nce_change change_of(const nce_chains *self, size_t column)
{
    const size_t n = self->block->padded;
    return (nce_change){column, self->before + self->sampler->is_mapped * n,
                        self->work + self->sampler->model->work * n};
}

double *nce_begin_change(nce_chains *self, size_t column)
{
    const size_t n = self->block->padded;
    memcpy(self->before, self->z + column * n, n * sizeof *self->z);
    if (self->sampler->is_mapped)
        memcpy(self->before + n, self->x + column * n, n * sizeof *self->x);
    return self->z + column * n;
}

void nce_weigh_change(nce_chains *self, size_t column)
{
    const nce_model *model = self->sampler->model;
    const size_t n = self->block->padded;
    memcpy(self->trial + n, self->now + n, (self->terms - 1) * n * sizeof *self->now);
    nce_map_change(self, column, self->trial + NCE_OF_MAP * n);
    if (takes_changes(self->sampler)) {
        const nce_block rows = model_rows(self);
        model->family->change(model, &rows, change_of(self, column), self->work, self->trial);
        cut_to_region(self, self->trial);
    } else {
        evaluate_model(self, self->trial);
    }
    if (self->terms > NCE_OF_REFERENCE)
        nce_reference_change(self, column, self->trial + NCE_OF_REFERENCE * n);
    if (self->terms == 1) {
        self->block->kernels->apply(NCE_SUBTRACT, self->gains, nce_vector(self->trial),
                                    nce_vector(self->now), n);
        return;
    }
    memset(self->gains, 0, n * sizeof *self->gains);
    add_gains(self);
}

/* Copies `moved` over `kept` in the accepted rows, and then all of that back. */
static void settle(const nce_block *block, double *moved, double *kept, const double *accepted)
{
    if (accepted)
        block->kernels->copy_where(kept, accepted, moved, block->padded);
    memcpy(moved, kept, block->padded * sizeof *kept);
}

void nce_add_where_free(const nce_chains *self, size_t column, double *out, double scale,
                        const double *values)
{
    const double *gaps = nce_gaps_of(self, column);
    if (!gaps)
        nce_block_add(self->block, out, scale, values);
    for (size_t i = 0; gaps && i < self->block->padded; i++)
        out[i] += gaps[i] != 0 ? scale * values[i] : 0;
}

void nce_restore_held(const nce_chains *self, size_t column, double *values, double *before)
{
    if (self->gaps)
        settle(self->block, values, before, nce_gaps_of(self, column));
}

static void keep_terms(const nce_chains *self, const double *accepted)
{
    const size_t n = self->block->padded;
    for (size_t t = 0; t < self->terms; t++)
        self->block->kernels->copy_where(self->now + t * n, accepted, self->trial + t * n, n);
}

void nce_end_change(nce_chains *self, size_t column, const double *accepted)
{
    const nce_model *model = self->sampler->model;
    const size_t n = self->block->padded;
    if (accepted)
        keep_terms(self, accepted);
    if (accepted && takes_changes(self->sampler)) {
        const nce_block rows = model_rows(self);
        model->family->keep(model, &rows, change_of(self, column), self->work, accepted);
    }
    settle(self->block, self->z + column * n, self->before, accepted);
    if (self->sampler->is_mapped)
        settle(self->block, self->x + column * n, self->before + n, accepted);
    self->is_current &= !nce_is_surface(self->sampler->space.domains); /* all of x has moved */
}

void nce_begin_move(nce_chains *self)
{
    memcpy(self->saved, self->z, self->responses * self->block->padded * sizeof *self->z);
    memset(self->gains, 0, self->block->padded * sizeof *self->gains);
}

void nce_end_move(nce_chains *self, size_t move)
{
    const size_t n = self->block->padded;
    double *tally = self->tallies + 2 * (self->responses + move);
    nce_chains_evaluate(self, self->trial);
    add_gains(self);
    tally[0] += (double)n;
    tally[1] += self->block->kernels->accept(self->gains, self->trial, nce_next_uniforms(self), n);
    keep_terms(self, self->gains);
    for (size_t at = 0; at < self->responses * n; at += n)
        settle(self->block, self->z + at, self->saved + at, self->gains);
    self->is_current = false;
}

/* The moves of all columns at once take turns, since most models need neither. */
static void take_step(nce_chains *self, size_t number)
{
    const nce_sampler *sampler = self->sampler;
    if (sampler->gibbs) {
        nce_gibbs_sweep(self);
        return;
    }
    if (sampler->leapfrogs)
        nce_fly(self);
    nce_sweep_columns(self);
    self->is_current &= number % SELDOM != 0; /* or rounding would pile up in the work */
    const size_t period = sampler->is_brisk ? SELDOM : 1;
    if (!sampler->is_plain && !self->gaps && number % period == 0)
        (number / period % 2 ? nce_stretch : nce_jump_between_modes)(self);
}

enum { STEPS_A_POLL = 8 };
static const double LONG_WALK = 1; /* seconds */

typedef struct running {
    const nce_sampler *sampler;
    nce_walk walk;
    uint64_t seed, number;
    nce_context *context;
    double began;
} running;

/* A block's walk can be long, so the calling thread polls within it, and tells the others. */
static bool goes_on(const running *run, const nce_block *block, size_t step)
{
    if (block->thread == 0 && step % STEPS_A_POLL == 0 &&
        omp_get_wtime() > run->began + LONG_WALK) {
        const double own = (double)step / (double)(run->walk.settling + run->walk.steps + 1),
                     done = (double)block->first + own * (double)block->rows;
        if (nce_poll(run->context, done / (double)block->source->rows) != NCE_OK)
            nce_context_cancel(run->context);
    }
    return !run->context->cancelled;
}

static size_t count_moves(const nce_sampler *self)
{
    return nce_responses(&self->space) + NCE_OTHER_MOVES;
}

/* A flight also needs momenta, forces and a product. Normal draws need more room. */
static size_t count_saved(const nce_sampler *self)
{
    const size_t d = self->gibbs ? 0 : nce_responses(&self->space);
    return (self->leapfrogs ? 4 : 1 + self->reference.is_independent) * d +
           2 * (size_t)NCE_DRAWN_TOGETHER;
}

static size_t count_scratch(const nce_sampler *self)
{
    return self->space.cols + self->is_mapped * nce_responses(&self->space) +
           2 * (size_t)NCE_TERMS + 3 + NCE_CHAIN_SPARE + NCE_DRAWN_TOGETHER + count_saved(self) +
           count_model_work(self);
}

/* x comes first in the scratch, from which the engine stores it. */
static nce_chains begin_chains(const running *run, const nce_block *block, double *sums)
{
    const nce_sampler *sampler = run->sampler;
    const size_t n = block->padded, d = nce_responses(&sampler->space);
    nce_chains self = {
        sampler,
        block,
        d,
        run->walk.course ? NCE_TERMS : 1 + (size_t)sampler->is_mapped,
        run->walk.course != NCE_TO_MODEL,
        block->scratch,
        block->scratch + sampler->is_mapped * block->cols * n,
        .tallies = sums,
        .draws = {run->seed, NCE_RANDOM_MOMENTUM, run->number},
        nce_random_stream(run->seed, NCE_RANDOM_CHAIN, run->number << 40 | block->first),
        run->walk.gaps};
    self.now = self.x + (block->cols + sampler->is_mapped * d) * n;
    self.trial = self.now + NCE_TERMS * n;
    self.gains = self.trial + NCE_TERMS * n;
    self.before = self.gains + n;
    self.spare = self.before + 2 * n;
    self.uniforms = self.spare + NCE_CHAIN_SPARE * n;
    self.saved = self.uniforms + NCE_DRAWN_TOGETHER * n;
    self.work = self.saved + count_saved(sampler) * n;
    nce_block_copy(block, self.x);
    nce_free_rows(&self);
    return self;
}

/* Shares lie closer towards both ends, where either density may have the longer tails. A graph's
 * trouble is a change of phase, which may come anywhere. */
static double share_at(const nce_chains *self, const nce_walk *walk, size_t step)
{
    const double even = (double)step / (double)walk->steps,
                 part = self->sampler->gibbs ? even : pow(sin(M_PI_2 * even), 2);
    return walk->course == NCE_TO_MODEL ? part : 1 - part;
}

static void anneal(nce_chains *self, const running *run, double *weights)
{
    const nce_walk *walk = &run->walk;
    const size_t n = self->block->padded;
    memset(weights, 0, n * sizeof *weights);
    for (size_t s = 1; s <= walk->steps && goes_on(run, self->block, walk->settling + s); s++) {
        const double rise = share_at(self, walk, s) - self->share;
        for (size_t t = 0; t < NCE_TERMS; t++)
            nce_block_add(self->block, weights, t == NCE_OF_REFERENCE ? -rise : rise,
                          self->now + t * n);
        self->share += rise;
        if (s < walk->steps || walk->course == NCE_TO_MODEL)
            take_step(self, s);
    }
    memcpy(walk->log_weights + self->block->first, weights, self->block->rows * sizeof *weights);
}

static void walk_block(const void *arguments, const nce_block *block, double *sums)
{
    const running *run = arguments;
    const nce_walk *walk = &run->walk;
    const nce_observer *observer = &walk->observer;
    nce_chains self = begin_chains(run, block, sums);
    double *own = block->scratch + count_scratch(run->sampler) * block->padded;
    if (run->sampler->gibbs) {
        nce_gibbs_begin(&self);
    } else {
        if (walk->course == NCE_TO_MODEL)
            nce_reference_draw(&self);
        nce_chains_refresh(&self);
    }
    for (size_t s = 0; s < walk->settling && goes_on(run, block, s); s++)
        take_step(&self, s + run->number);
    if (walk->course)
        anneal(&self, run, own);
    for (size_t s = 0; !walk->course && s <= walk->steps && goes_on(run, block, walk->settling + s);
         s++) {
        if (s)
            take_step(&self, s + run->number);
        if (!observer->see || s % observer->every)
            continue;
        if (!run->sampler->gibbs && !self.is_current)
            nce_map_rows(&self, self.spare + block->padded);
        const nce_block rows = model_rows(&self);
        observer->see(observer->arguments, &rows, s / observer->every, own,
                      sums + 2 * count_moves(run->sampler));
    }
    if (!run->sampler->gibbs)
        nce_map_rows(&self, self.spare + block->padded);
    if (!walk->course && walk->log_weights)
        memcpy(walk->log_weights + block->first, self.now, block->rows * sizeof *self.now);
}

static void adapt(nce_sampler *self)
{
    const size_t d = nce_responses(&self->space);
    for (size_t m = 0; m < count_moves(self); m++) {
        const double *tally = self->tallies + 2 * m, taken = tally[1] / tally[0];
        if (tally[0] == 0)
            continue;
        if (m >= d + NCE_FIRST_JUMP)
            self->sizes[m] = fmax(taken, 1 / tally[0]);
        else if (m == d + NCE_LEAPFROG)
            self->sizes[m] = fmin(self->sizes[m] * exp(taken - FLIGHTS_TAKEN),
                                  LONGEST_FLIGHT / (double)(self->is_plain ? self->leapfrogs : 2));
        else
            self->sizes[m] = fmin(self->sizes[m] * (taken + 0.03) / (STEPS_TAKEN + 0.03),
                                  m < d ? 3 * self->reference.scale[m] : 3);
    }
}

size_t nce_sampler_grain(const nce_context *context, const nce_sampler *self, size_t chains)
{
    const size_t usual = self->is_plain || chains >= 4096 ? 256 : 128;
    return self->gibbs ? 64 : context->block_rows ? context->block_rows : usual;
}

nce_status nce_run_chains(nce_context *context, nce_sampler *self, nce_walk walk,
                          const nce_source *chains)
{
    NCE_ASSERT(chains->cols == self->space.cols && chains->values && !chains->only_for_jobs);
    NCE_ASSERT((!walk.course || walk.log_weights) && (self->gibbs || self->reference.centre));
    NCE_ASSERT(!walk.gaps || self->gibbs || self->reference.is_independent);
    const size_t tallies = 2 * count_moves(self);
    nce_allocation *mark = nce_memory_mark(context);
    const nce_job job = {
        walk_block,
        &(running){self, walk, context->seed, ++context->walks, context, omp_get_wtime()},
        tallies + walk.observer.sums,
        count_scratch(self) + 1 + walk.observer.scratch,
        .outputs = {nce_into_array(walk.log_weights, sizeof(double)), walk.observer.output},
        .target = walk.in_place ? chains : NULL,
        .grain = nce_sampler_grain(context, self, chains->rows)};
    double *sums;
    NCE_NEW(context, sums, job.sums);
    NCE_TRY(nce_run(context, &job, chains, 1, sums));
    NCE_TRY(context->cancelled ? nce_poll(context, 0) : NCE_OK);
    memcpy(self->tallies, sums, tallies * sizeof *sums);
    if (walk.observer.sums)
        memcpy(walk.observer.totals, sums + tallies, walk.observer.sums * sizeof *sums);
    nce_memory_release(context, mark);
    if (!walk.course && !self->gibbs)
        adapt(self);
    return NCE_OK;
}

static void free_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_chains self = begin_chains(arguments, block, sums);
    memmove(block->scratch, self.z, self.responses * block->padded * sizeof *self.z);
}

nce_status nce_store_free_rows(nce_context *context, const nce_sampler *sampler,
                               const nce_source *rows, nce_source *z)
{
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows->rows, nce_responses(&sampler->space), z));
    const nce_job job = {free_block, &(running){sampler, {0}, context->seed, ++context->walks},
                         .scratch = count_scratch(sampler), .target = z};
    return nce_run(context, &job, rows, 1, NULL);
}

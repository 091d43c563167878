/* A field's chains as a job: each is a row, and its state an output. */
#include "fields/field.h"

#include <math.h>
#include <string.h>

enum { MOST_CHAINS = 16, FEWEST_CHAINS = 4, LARGE = 5000 };
static const double SLICE = 5e7; /* nanoseconds of one chain, after which a call can be stopped */

nce_status nce_field_load(nce_context *context, nce_field *self, const double *theta, bool *has_z)
{
    nce_allocation *mark = nce_memory_mark(context);
    memmove(self->theta, theta, self->terms.own.size * sizeof *theta);
    nce_field_terms_load(&self->terms, self->theta);
    NCE_TRY(self->kind->load(context, self, has_z));
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* Each must settle, so a large field has few. */
nce_status nce_field_chains_new(nce_context *context, nce_field *field, size_t count,
                                bool holds_data, nce_field_chains *self)
{
    *self = (nce_field_chains){field, count                  ? count
                                      : field->units < LARGE ? MOST_CHAINS
                                                             : FEWEST_CHAINS};
    NCE_NEW(context, self->states, self->count * field->chain_bytes);
    for (size_t c = 0; c < self->count; c++) {
        nce_random random = nce_random_stream(context->seed, NCE_RANDOM_FIELD, context->walks++);
        *nce_chain_of(self, c) = (nce_field_chain){(uint64_t)(nce_random_uniform(&random) * 0x1p64),
                                                   .holds_data = holds_data};
    }
    nce_field_chains_restart(self);
    return NCE_OK;
}

void nce_field_chains_restart(const nce_field_chains *self)
{
    for (size_t c = 0; c < self->count; c++) {
        nce_chain_of(self, c)->ran_off = false;
        self->field->kind->begin(self->field, nce_chain_of(self, c), c);
    }
}

typedef struct slice {
    const nce_field_chains *chains;
    nce_field_walk walk;
    size_t first, end; /* among the walk's sweeps */
} slice;

/* It begins and ends slowly, so that a chain's lag there is small. */
static double share_after(const nce_field_walk *walk, size_t sweeps)
{
    if (walk->course == NCE_STAY)
        return 1;
    const double turn = cos(M_PI * (double)sweeps / (double)(walk->draws * walk->every));
    return (1 + (walk->course == NCE_TO_MODEL ? -turn : turn)) / 2;
}

static void run_slice(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const slice *self = arguments;
    const nce_field_walk *walk = &self->walk;
    const nce_field *field = self->chains->field;
    nce_field_chain *chain = nce_chain_of(self->chains, block->first);
    for (size_t step = self->first; step < self->end && !chain->ran_off; step++) {
        const size_t done = step < walk->settling ? 0 : step + 1 - walk->settling;
        const double share = share_after(walk, done);
        if (done && walk->course != NCE_STAY)
            chain->log_weight +=
                field->kind->gain(field, chain, share_after(walk, done - 1), share, block->scratch);
        field->kind->sweep(field, chain, share, !done && share == 1, block->scratch);
        if (!done || !walk->see || done % walk->every)
            continue;
        const size_t row =
            walk->adds_up ? block->first : block->first * walk->draws + done / walk->every - 1;
        walk->see(field, chain, block->scratch, walk->values + row * walk->width);
    }
}

nce_status nce_walk_field(nce_context *context, const nce_field_chains *self, nce_field_walk walk)
{
    const size_t total = walk.settling + walk.draws * walk.every,
                 length = (size_t)fmax(1, SLICE / nce_sweep_cost(self->field));
    slice part = {self, walk};
    const nce_job job = {run_slice, &part, .scratch = self->field->scratch / NCE_LANES + 1,
                         .outputs = {nce_into_array(self->states, self->field->chain_bytes),
                                     nce_into_array(walk.values, (walk.adds_up ? 1 : walk.draws) *
                                                                     walk.width * sizeof(double))},
                         .grain = 1};
    for (; part.first < total; part.first = part.end) {
        part.end = nce_min(total, part.first + length);
        context->at.within = (double)part.first / (double)total;
        NCE_TRY(nce_run(context, &job, &(nce_source){self->count}, 1, NULL));
    }
    context->at.within = 0;
    return NCE_OK;
}

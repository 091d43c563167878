/* A site-wise loss has the right gradient on average over completions, as a likelihood has. */
#include "solve/gap_chains.h"
#include "solve/graph/graph.h"

#include <string.h>

enum { CHAINS = 8192, SWEEPS = 4 };

nce_status nce_complete_graph(nce_context *context, const nce_problem *problem, nce_graph_fit *self,
                              size_t steps, double *theta)
{
    nce_sampler sampler;
    nce_gap_chains chains;
    NCE_TRY(nce_sampler_of_pairs(context, problem->density, self->base, &sampler));
    NCE_TRY(nce_gap_chains_new(context, problem, &sampler, NULL, CHAINS, &chains));
    for (size_t step = 0; step < steps; step++) {
        nce_allocation *mark = nce_memory_mark(context);
        nce_objective loss;
        NCE_TRY(nce_context_progress(context, "filling the gaps", (double)step / (double)steps));
        NCE_TRY(nce_sitewise_loss(context, self, &self->rows, &loss));
        NCE_TRY(nce_minimize_loss(context, self, &loss, true, theta, &(nce_minimum){0}));
        memcpy(sampler.theta, theta, self->graph.size * sizeof *theta);
        nce_shift_fields(&self->graph, self->means, -1, sampler.theta);
        nce_sampler_load(&sampler, sampler.theta);
        NCE_TRY(nce_run_gap_chains(context, &chains, NULL, SWEEPS, 0, NULL));
        self->rows = chains.rows;
        nce_memory_release(context, mark);
    }
    return NCE_OK;
}

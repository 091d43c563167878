/* The log Z of a restricted Boltzmann machine, which is that of an Ising model of all its units. */
#include "solve/graph/graph.h"

#include <string.h>

/* The hidden units come first, so that a chain draws them given its row of the data. */
nce_status nce_anneal_hidden_units(nce_context *context, const nce_problem *problem,
                                   nce_solution *solution)
{
    const nce_model *part = &problem->density->component;
    const size_t units = part->definition.units, size = part->size;
    nce_pairwise graph;
    nce_source picked, rows;
    nce_gibbs model;
    double *joint, *flat;
    NCE_TRY(nce_pairwise_new(context, &nce_spin_site, units + part->cols, NULL, &graph));
    NCE_NEW(context, joint, graph.size);
    part->family->unhide(part, solution->density.theta, joint);
    NCE_TRY(nce_source_resample(context, problem->data, NCE_START_ROWS, &picked));
    NCE_TRY(nce_coordinates_apply(context, &problem->density->coordinates, &picked));
    NCE_TRY(nce_source_new_like(context, &picked, NCE_COLUMNS, graph.cols, &rows));
    memcpy(nce_source_column(&rows, units), picked.values,
           part->cols * picked.stride * sizeof(double));
    NCE_NEW(context, flat, graph.width);
    NCE_TRY(nce_gibbs_new(context, &graph, joint, flat, &model));
    NCE_TRY(nce_find_bridge(context, &model, &rows, false, &solution->bridge));
    NCE_NEW(context, solution->density.theta, size + 1);
    memcpy(solution->density.theta, solution->minimum.theta, size * sizeof(double));
    solution->density.theta[size] = -solution->bridge.log_z;
    solution->totals.log_likelihood -= nce_total_weight(problem->data, 1) *
                                       (solution->minimum.theta[size] + solution->bridge.log_z);
    solution->normalizer = "annealing";
    return NCE_OK;
}

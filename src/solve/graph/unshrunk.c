/* A ridge that predicts well draws the strongest edges many errors towards zero. So the errors, the
 * intervals and the tests are those of a second fit, whose ridge only keeps it finite. */
#include "core/linalg.h"
#include "solve/graph/graph.h"

#include <string.h>

bool nce_graph_is_shrunk(const nce_solution *solution)
{
    return solution->graph && solution->graph->ridge > NCE_WEAK_RIDGE;
}

/* The trace of H⁻¹ times the penalty's share of H, by the site-wise loss, whose H is cheap. */
nce_status nce_count_shrunk(nce_context *context, const nce_solution *solution, double *shrunk)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_optimum at = {.curvature = &solution->curvature};
    nce_covariances found = {0};
    nce_solution sitewise = *solution;
    nce_graph_fit fit = *solution->graph;
    fit.contrast.model = NULL;
    sitewise.graph = &fit;
    NCE_TRY(nce_graph_optimum(context, &sitewise, &at));
    const size_t m = at.objective ? at.objective->model->size : 0;
    NCE_NEW(context, found.inverse, m * m);
    NCE_TRY(m ? nce_invert_hessian(context, &at, &found) : NCE_OK);
    *shrunk = found.exists ? 0 : NAN;
    for (size_t j = 0; found.exists && j < m; j++)
        *shrunk += 2 * at.objective->ridge[j] * found.inverse[j * (m + 1)];
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* Where the rows are few, a contrast would move the site-wise fit by little beside its errors. */
nce_status nce_fit_unshrunk(nce_context *context, const nce_solution *solution, nce_solution *plain)
{
    const size_t size = solution->graph->graph.size + 1;
    double *theta;
    *plain = *solution;
    NCE_NEW(context, plain->graph, 1);
    NCE_NEW(context, theta, size);
    *plain->graph = *solution->graph;
    plain->graph->ridge = NCE_WEAK_RIDGE;
    plain->graph->tails = 0;
    plain->graph->contrast = (nce_objective){0};
    plain->simulation = NULL;
    memcpy(theta, solution->graph->minimum, size * sizeof *theta);
    NCE_TRY(nce_fit_sites(context, theta, plain));
    return solution->graph->contrast.model &&
                   (solution->problem.gaps || !nce_has_few_rows(plain->graph))
               ? nce_improve_graph(context, &solution->problem, plain)
               : NCE_OK;
}

nce_status nce_solve_like(nce_context *context, const nce_solution *graph, nce_problem problem,
                          nce_solution *solution)
{
    problem.ridge = graph->graph->normal ? 0 : NCE_WEAK_RIDGE;
    problem.settings.lasso = 0;
    problem.settings.absent = graph->graph->absent;
    problem.settings.without_z = true;
    return nce_solve(context, &problem, solution);
}

/* The completions of a problem's rows that need no chains, and the likelihood of its observed
 * cells.
 */
#include "solve/steps.h"

enum { FEWEST_DRAWS = 8, MOST_DRAWS = 512, CHAINS_A_ROW = 8 };
static const double DRAWS_WORK = 1e9; /* multiplications, for the information that gaps take */
static const double COMPARABLE = 0.1; /* nats */

static nce_status attach(nce_context *context, const nce_problem *problem, nce_completions given,
                         nce_source *completed, nce_objective *objective)
{
    nce_completions *completions;
    NCE_NEW(context, completions, 1);
    *completions = given;
    completions->rows = problem->data;
    completed->offset = NULL;
    objective->completions = completions;
    return nce_share_equally(context, completions, completed);
}

nce_status nce_list_gaps(nce_context *context, const nce_problem *problem, nce_source *completed,
                         nce_objective *objective)
{
    const nce_density *density = problem->density;
    size_t *owners;
    NCE_TRY(nce_list_completions(context, &density->space, problem->data, problem->gaps, NULL,
                                 problem->data->rows, completed, &owners));
    if (density->component.family->scaling != NCE_RAW)
        NCE_TRY(nce_coordinates_apply(context, &density->coordinates, completed));
    return attach(context, problem, (nce_completions){.owners = owners}, completed, objective);
}

nce_status nce_draw_normal_gaps(nce_context *context, const nce_problem *problem,
                                const nce_normals *normals, const nce_source *rows,
                                nce_source *completed, nce_objective *objective)
{
    const double m = (double)objective->model->size;
    size_t *owners, incomplete = 0, count = 0;
    nce_source gaps;
    nce_gap_scores scores = {.filled = completed, .draws = true};
    for (size_t i = 0; i < rows->rows; i++)
        incomplete += nce_count_gaps(problem->gaps, i) > 0;
    const size_t draws = (size_t)fmin(
        MOST_DRAWS, fmax(FEWEST_DRAWS, DRAWS_WORK / ((m + 100) * (m + 100) * (double)incomplete)));
    NCE_NEW(context, owners, rows->rows + draws * incomplete);
    for (size_t i = 0; i < rows->rows; i++)
        for (size_t left = nce_count_gaps(problem->gaps, i) ? draws : 1; left--;)
            owners[count++] = i;
    NCE_NEW(context, scores.log_density, count);
    NCE_TRY(nce_source_gather(context, rows, owners, count, completed));
    NCE_TRY(nce_source_gather(context, problem->gaps, owners, count, &gaps));
    NCE_TRY(nce_score_normals(context, normals, completed, &gaps, &scores));
    return attach(context, problem, (nce_completions){NULL, owners, (double)draws, true}, completed,
                  objective);
}

nce_status nce_account_for_gaps(nce_context *context, const nce_problem *problem,
                                nce_solution *solution)
{
    const nce_source *data = problem->data;
    nce_gap_scores scores = {.filled = &solution->completed, .draws = true};
    double total = 0;
    NCE_TRY(nce_source_copy(context, data, 0, &solution->completed));
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, scores.log_density, data->rows);
    NCE_TRY(nce_score_gaps(context, &solution->density, data, problem->gaps,
                           (nce_gap_annealing){solution->base, data, CHAINS_A_ROW}, &scores));
    for (size_t i = 0; i < data->rows; i++)
        total += (data->counts ? data->counts[i] : 1) * scores.log_density[i];
    nce_memory_release(context, mark);
    solution->totals.log_likelihood = isfinite(total) ? total : NAN;
    solution->minimum.loss = -solution->totals.log_likelihood;
    solution->gap_error = scores.error;
    solution->is_comparable &= scores.error < COMPARABLE && isfinite(total);
    return NCE_OK;
}

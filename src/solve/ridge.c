/* The ridge of a model whose rows cannot settle its parameters. It is halved step by step on four
 * fifths of the rows, while that helps to predict each column of the rest from the others. */
#include "preprocess/hold_out.h"
#include "solve/graph/graph.h"

#include <string.h>

enum { MOST_STEPS = 20 };
static const nce_stopping ROUGH = {0.3, 0.3, 300};

/* A conditional loss of some rows, with the θ that it takes. */
typedef struct path {
    nce_problem problem;
    nce_graph_fit graph; /* of those rows, if the model is one */
    nce_contrast pairs;  /* or else these */
    nce_objective loss;
} path;

static nce_status begin(nce_context *context, const nce_solution *solution, const nce_source *rows,
                        path *self)
{
    *self = (path){solution->problem};
    if (solution->graph) {
        self->graph = *solution->graph;
        self->graph.total = nce_total_weight(rows, 1);
        return nce_sitewise_loss(context, solution->graph, rows, &self->loss);
    }
    NCE_TRY(nce_draw_alternatives(context, self->problem.density, rows, &self->pairs));
    self->problem.method = &nce_methods[NCE_BY_ALTERNATIVES];
    self->problem.contrast = &self->pairs;
    self->problem.settings.monitor = NULL;
    self->problem.ridge = 0;
    return nce_objective_of(context, &self->problem, 1, 1, &self->loss);
}

/* A model that is not linear starts afresh, as a strong ridge leaves it on a saddle. */
static nce_status fit_with(nce_context *context, path *self, double ridge, double *theta)
{
    const nce_model *part = &self->problem.density->component;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_START, 0);
    nce_minimum minimum;
    self->graph.ridge = ridge;
    if (self->graph.total > 0)
        return nce_minimize_loss(context, &self->graph, &self->loss, true, theta, &minimum);
    for (size_t j = 0; j < part->size; j++)
        ((double *)self->loss.ridge)[j] = ridge;
    if (part->family->start)
        NCE_TRY(part->family->start(context, part, 0, &random, theta));
    return nce_objective_minimize(context, &self->loss, theta, 1, ROUGH, &minimum);
}

nce_status nce_find_best_ridge(nce_context *context, nce_solution *solution, double *theta)
{
    const nce_model *part = &solution->density.component;
    nce_source training, held;
    path fit, judge;
    double value, lowest = INFINITY;
    if (nce_total_weight(solution->problem.data, 1) < NCE_FEWEST_TO_HOLD_OUT)
        return NCE_OK;
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(nce_hold_out(context, solution->graph ? &solution->graph->rows : solution->problem.data,
                         &training, &held));
    if (!held.rows || !training.rows)
        return NCE_OK;
    NCE_TRY(begin(context, solution, &training, &fit));
    NCE_TRY(begin(context, solution, &held, &judge));
    if (!theta)
        NCE_NEW(context, theta, part->size + 1);
    for (size_t step = 0, worse = 0;
         step < MOST_STEPS && worse < (part->convex ? 1 + !!solution->graph : 3); step++) {
        NCE_TRY(nce_context_progress(context, "choosing a ridge", (double)step / MOST_STEPS));
        const double ridge = round(nce_total_weight(&training, 1)) / exp2((double)step);
        NCE_TRY(fit_with(context, &fit, ridge, theta));
        NCE_TRY(nce_objective_value(context, &judge.loss, theta, &value));
        worse = value < lowest + (part->convex ? 0 : 1) ? 0 : worse + 1;
        /* The conditionals meet each parameter about twice, and a likelihood once. */
        solution->ridge = value < lowest ? ridge / (solution->graph ? 1 : 2) : solution->ridge;
        lowest = fmin(lowest, value);
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_choose_ridge(nce_context *context, const nce_problem *problem,
                            nce_solution *solution)
{
    const nce_model *part = &problem->density->component;
    const double rows = nce_total_weight(problem->data, 1);
    size_t free = part->size;
    for (size_t q = 0; q < problem->density->limits.count && free; q++)
        free -= nce_is_fixed(&problem->density->limits, q);
    const bool needed =
        problem->settings.has_constant || problem->settings.best_ridge ||
        (part->family->shrunk && !problem->contrast->is_users && rows >= NCE_FEWEST_TO_HOLD_OUT &&
         rows <= NCE_ROWS_A_PARAMETER * (double)free);
    solution->ridge = needed;
    return needed ? nce_find_best_ridge(context, solution, NULL) : NCE_OK;
}

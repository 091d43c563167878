/* A fit from start to end. */
#include "models/function.h"
#include "tasks/field/field.h"
#include "tasks/fit/aligned.h"
#include "tasks/fit/edges.h"
#include "tasks/network/network.h"

static nce_status require_distinct_rows(nce_context *context, const nce_fit_input *input)
{
    double *copies, distinct = 0;
    NCE_TRY(nce_mark_distinct(context, &input->data, &copies));
    for (size_t i = 0; i < input->data.rows; i++)
        distinct += copies[i] > 0;
    if (distinct < (double)input->options->k.least)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %.0f distinct rows, too few for %zu components", input->table->name,
                        distinct, input->options->k.least);
    return NCE_OK;
}

nce_status nce_solve_input(nce_context *context, const nce_fit_input *input,
                           const nce_problem *problem, nce_solution *solution)
{
    const nce_status status = nce_solve(context, problem, solution);
    if (status != NCE_ERROR_INPUT)
        return status;
    const nce_model *part = &input->density.component;
    const nce_parameters *given = &part->definition.parameters;
    size_t wrong = part->size;
    if (part->definition.gradient)
        NCE_TRY(nce_find_wrong_score(context, *part, given->start, &input->data, &wrong));
    if (wrong < part->size)
        return NCE_FAIL(
            context, status,
            "%s: %s. At the start, the function's gradient in '%s' is not its derivative",
            input->table->name, nce_context_message(context), given->names[wrong]);
    const size_t whole = nce_find_whole_numbers(input);
    const char *remark = "";
    if (whole < input->data.cols)
        NCE_FORMAT(context, &remark,
                   ". Column '%s' holds whole numbers, so its domain may be count or binary",
                   input->density.columns[whole]);
    return NCE_FAIL(context, status, "%s: %s%s", input->table->name, nce_context_message(context),
                    remark);
}

/* Every k meets the same noise or has a likelihood, and pays (m / 2) log N. */
static nce_status choose_k(nce_context *context, const nce_fit_input *input, nce_problem problem,
                           nce_solution *best)
{
    const size_t least = input->options->k.least, count = input->options->k.most - least + 1;
    const double price = fmax(1, log(nce_total_weight(&input->data, 1))) / 2;
    double *table, lowest = INFINITY;
    NCE_NEW(context, table, 2 * count);
    for (size_t i = 0; i < count; i++) {
        nce_allocation *mark = nce_memory_mark(context);
        nce_solution found;
        NCE_TRY(nce_begin_part(context, "fitting", i, count));
        problem.k = least + i;
        problem.neighbour = best->density.theta ? best : problem.neighbour;
        NCE_TRY(nce_solve_input(context, input, &problem, &found));
        problem.ridge = found.ridge;
        table[2 * i] = (double)(least + i);
        table[2 * i + 1] = found.density.theta
                               ? found.minimum.loss + price * (double)found.objective.model->size
                               : NAN;
        if (table[2 * i + 1] < lowest || count == 1) {
            lowest = table[2 * i + 1];
            *best = found;
        } else {
            nce_memory_release(context, mark);
        }
    }
    if (!best->density.theta)
        return nce_explain_failure(context, input);
    if (count > 1 && best->density.k == input->options->k.most)
        NCE_TRY(nce_warn(context,
                         "the best number of components, %zu, is the largest that was tried",
                         best->density.k));
    return count > 1 ? nce_put_matrix(context, nce_key_choices, table, count, 2) : NCE_OK;
}

typedef struct fitted {
    const nce_fit_input *input;
    const nce_solution *solution;
} fitted;

static nce_status refit(nce_context *context, const void *whole, nce_density *held,
                        double *statistic)
{
    const fitted *self = whole;
    nce_solution found;
    nce_problem problem = self->solution->problem;
    problem.density = held;
    problem.neighbour = self->solution;
    NCE_TRY(nce_solve_input(context, self->input, &problem, &found));
    if (found.density.theta && found.converged && found.is_comparable)
        *statistic = fmax(0, 2 * (found.minimum.loss - self->solution->minimum.loss));
    return NCE_OK;
}

nce_status nce_run_fit(nce_context *context, const nce_fit_input *input, nce_noise_scope scope,
                       const nce_solution *neighbour, nce_solution *solution)
{
    nce_noise_plan plan;
    nce_contrast *contrast;
    *solution = (nce_solution){0};
    NCE_NEW(context, contrast, 1);
    NCE_TRY(nce_put_text(context, nce_key_task, "fit"));
    if (input->options->k.most > 1)
        NCE_TRY(require_distinct_rows(context, input));
    NCE_TRY(nce_plan_noise(context, input, scope, &plan));
    NCE_TRY(
        nce_contrast_new(context, input->method, &input->density, &input->data, &plan, contrast));
    for (size_t l = 0;
         contrast->noise_rows > 0 && l < (plan.rows ? 1 : plan.named + plan.fit_count); l++)
        NCE_TRY(nce_append_text(context, nce_key_noise,
                                plan.rows        ? "file"
                                : l < plan.named ? plan.names[l]
                                                 : "fit"));
    NCE_TRY(choose_k(context, input,
                     (nce_problem){input->method, &input->density, &input->data, contrast, 1,
                                   input->ridge, input->settings, input->grouping, neighbour,
                                   input->gaps},
                     solution));
    NCE_TRY(nce_refuse_hidden_counts(context, input, &solution->density));
    NCE_TRY(nce_report_fit(context, input, solution));
    NCE_TRY(nce_save_density(context, input, solution, !scope.shared));
    if (scope.shared)
        return NCE_OK;
    NCE_TRY(input->by.groups ? nce_compare_groups(context, input, solution) : NCE_OK);
    NCE_TRY(nce_answer_questions(
        context, input,
        (nce_refitter){refit, &(fitted){input, solution}, solution->certain_rows > 0}));
    return nce_check_fit(context, input, solution);
}

nce_status nce_fit(nce_context *context, const nce_fit_options *options, const nce_table *data,
                   nce_result **fit)
{
    nce_fit_input input;
    NCE_TRY(nce_call_begin(context));
    if (nce_wants_field(options))
        return nce_call_end(context, nce_fit_field(context, options, data), fit);
    if (options->start)
        return nce_call_end(context, nce_fit_network(context, options, data), fit);
    nce_status status =
        nce_read_fit_input(context, options, nce_table_to_fit(options, data), NULL, &input);
    if (status == NCE_OK)
        status = nce_run_fit(context, &input, nce_noise_scope_of(&input.density, options->k.most),
                             NULL, &(nce_solution){0});
    return nce_call_end(context, status, fit);
}

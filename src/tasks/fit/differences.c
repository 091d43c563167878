/* A graph for each group. Each is fitted in the units of the whole table, and with its edges: under
 * the hypothesis, a choice by all rows tells nothing of the differences between groups. */
#include "core/linalg.h"
#include "stats/distributions.h"
#include "tasks/fit/edges.h"

#include <string.h>

typedef struct group {
    nce_edge *edges;
    nce_edge_values *tested;
} group;

typedef struct line {
    double a, b, group, strength, error, p, difference_p;
} line;

/* Groups within which rows are alike are numbered anew. */
static nce_status narrow_grouping(nce_context *context, const size_t *rows, size_t count,
                                  nce_grouping *self)
{
    const size_t *before = self->groups;
    size_t *numbers;
    if (!before)
        return NCE_OK;
    NCE_NEW(context, numbers, self->count);
    NCE_NEW(context, self->groups, count);
    self->count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t *number = numbers + before[rows[i]];
        *number = *number ? *number : ++self->count;
        self->groups[i] = *number - 1;
    }
    return NCE_OK;
}

static nce_status narrow(nce_context *context, const nce_fit_input *input, size_t number,
                         nce_problem *problem)
{
    nce_source *parts;
    nce_contrast *contrast;
    size_t *rows, count = 0, gaps = 0;
    NCE_NEW(context, rows, input->data.rows);
    NCE_NEW(context, parts, 2);
    NCE_NEW(context, contrast, 1);
    for (size_t i = 0; i < input->data.rows; i++)
        if (input->by.groups[i] == number) {
            rows[count++] = i;
            gaps += nce_count_gaps(input->gaps, i);
        }
    NCE_TRY(nce_source_gather(context, &input->data, rows, count, parts));
    if (input->grouping.is_weighted_sample)
        nce_scale(parts->counts, (double)count / nce_total_weight(parts, 1), nce_padded(count));
    if (gaps)
        NCE_TRY(nce_source_gather(context, input->gaps, rows, count, parts + 1));
    NCE_TRY(nce_contrast_new(context, input->method, &input->density, parts, &(nce_noise_plan){0},
                             contrast));
    problem->data = parts;
    problem->gaps = gaps ? parts + 1 : NULL;
    problem->contrast = contrast;
    NCE_TRY(narrow_grouping(context, rows, count, &problem->grouping));
    problem->settings.without_errors |=
        problem->grouping.groups && problem->grouping.count < NCE_FEWEST_GROUPS;
    return NCE_OK;
}

/* Marks a column of categories that lacks one here, so that its couplings are not those of the
 * others.
 */
static nce_status check_column(nce_context *context, const nce_problem *problem, size_t column,
                               bool *lacks)
{
    const nce_domain *domain = &problem->density->space.domains[column];
    const char *name = problem->density->columns[column];
    const double *x = nce_source_column(problem->data, column);
    bool seen[NCE_MOST_LEVELS] = {0};
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < problem->data->rows; i++)
        if (!nce_is_gap(problem->gaps, i, column)) {
            low = fmin(low, x[i]);
            high = fmax(high, x[i]);
            seen[domain->is_category ? (size_t)x[i] : 0] = true;
        }
    if (low > high || (low == high && !nce_is_discrete(domain)))
        return NCE_FAIL(context, NCE_ERROR_INPUT, "column '%s' %s; leave it out", name,
                        low > high ? "has no value" : "is constant");
    *lacks = low == high || (domain->is_category && !domain->is_ordered &&
                             memchr(seen, false, (size_t)domain->high + 1));
    return NCE_OK;
}

static void leave_untested(const group *self, size_t cols, const bool *lacks)
{
    for (size_t e = 0; e < cols * (cols - 1) / 2; e++)
        if (lacks[(size_t)self->edges[e].a] || lacks[(size_t)self->edges[e].b]) {
            self->edges[e].error = self->edges[e].p = NAN;
            self->tested[e].count = 0;
        }
}

static nce_status fit_group(nce_context *context, const nce_fit_input *input,
                            const nce_solution *whole, size_t number, group *self, double *rows)
{
    const size_t cols = input->data.cols;
    nce_problem problem = whole->problem;
    nce_solution solution;
    nce_inference inference;
    bool *lacks;
    NCE_TRY(narrow(context, input, number, &problem));
    NCE_NEW(context, lacks, cols);
    for (size_t j = 0; j < cols; j++) {
        NCE_TRY(check_column(context, &problem, j, lacks + j));
        if (lacks[j])
            NCE_TRY(nce_warn(
                context,
                "column '%s' lacks a value where '%s' is '%.60s', so its edges there have no test",
                input->density.columns[j], input->options->by, input->by_names[number]));
    }
    *rows = nce_total_weight(problem.data, 1);
    NCE_TRY(nce_solve_like(context, whole, problem, &solution));
    NCE_TRY(nce_infer(context, &solution, &inference));
    if (!inference.estimates.covariance.side || !solution.converged)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "its %g rows give no standard errors for so many edges. Join groups, "
                        "take fewer columns, or choose edges with --lasso=auto",
                        *rows);
    NCE_NEW(context, self->tested, cols * cols / 2);
    NCE_TRY(nce_measure_edges(context, whole, &inference.estimates, inference.error_df,
                              &self->edges, self->tested));
    leave_untested(self, cols, lacks);
    return NCE_OK;
}

/* Cochran's Q, for the groups in which that edge has an estimate; or NaN. */
static nce_status test_edge(nce_context *context, const group *groups, size_t count, size_t edge,
                            double *p)
{
    size_t size = 0, used = 0;
    for (size_t g = 0; g < count; g++)
        size = nce_max(size, groups[g].tested[edge].count);
    nce_allocation *mark = nce_memory_mark(context);
    double *precision, *total, *mean, statistic = 0;
    NCE_NEW(context, precision, size * size);
    NCE_NEW(context, total, size);
    NCE_NEW(context, mean, size);
    for (size_t g = 0; g < count; g++) {
        const nce_edge_values *own = groups[g].tested + edge;
        used += own->count > 0;
        nce_add_scaled(precision, 1, own->precision, own->count * size);
        for (size_t t = 0; t < own->count; t++) {
            const double weighted = nce_dot(own->precision + t * size, own->values, size);
            total[t] += weighted;
            statistic += weighted * own->values[t];
        }
    }
    *p = NAN;
    if (used > 1 && nce_cholesky(precision, size, 0) == size) {
        nce_cholesky_solve(precision, size, memcpy(mean, total, size * sizeof *mean));
        *p = nce_wald_tail(fmax(0, statistic - nce_dot(mean, total, size)),
                           (double)((used - 1) * size), NAN);
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* The test of all edges together is Simes's (1986). */
static nce_status report(nce_context *context, const group *groups, size_t count, size_t pairs)
{
    double *keys, tested = 0, overall = NAN;
    size_t *order, listed = 0;
    line *lines;
    NCE_NEW(context, keys, pairs);
    NCE_NEW(context, order, pairs);
    NCE_NEW(context, lines, pairs * count);
    for (size_t e = 0; e < pairs; e++) {
        NCE_TRY(test_edge(context, groups, count, e, keys + e));
        tested += !isnan(keys[e]);
        keys[e] = isnan(keys[e]) ? -INFINITY : -keys[e];
    }
    nce_order_descending(keys, pairs, order);
    for (size_t rank = 0; rank < pairs; rank++) {
        const double p = isinf(keys[order[rank]]) ? NAN : -keys[order[rank]];
        overall = fmin(overall, p * tested / (double)(rank + 1));
        for (size_t g = 0; g < count; g++) {
            const nce_edge *own = groups[g].edges + order[rank];
            lines[listed] = (line){own->a, own->b, (double)g, own->strength, own->error, own->p, p};
            listed += fabs(own->strength) > 0;
        }
    }
    NCE_TRY(nce_put_number(context, nce_key_by_p, overall));
    return nce_put_matrix(context, nce_key_by_edges, (const double *)lines, listed,
                          sizeof *lines / sizeof(double));
}

nce_status nce_compare_groups(nce_context *context, const nce_fit_input *input,
                              const nce_solution *whole)
{
    const size_t count = input->by.count, cols = input->data.cols;
    group *groups;
    double *rows;
    NCE_NEW(context, groups, count);
    NCE_NEW(context, rows, count);
    NCE_TRY(nce_put_text(context, nce_key_by_column, input->options->by));
    for (size_t g = 0; g < count; g++) {
        const nce_status status = fit_group(context, input, whole, g, groups + g, rows + g);
        if (status == NCE_ERROR_INPUT)
            return NCE_FAIL(context, status, "%s, where '%s' is '%.60s': %s", input->table->name,
                            input->options->by, input->by_names[g], nce_context_message(context));
        NCE_TRY(status);
        NCE_TRY(nce_append_text(context, nce_key_by_groups, input->by_names[g]));
    }
    NCE_TRY(nce_put_vector(context, nce_key_by_rows, rows, count));
    return report(context, groups, count, cols * (cols - 1) / 2);
}

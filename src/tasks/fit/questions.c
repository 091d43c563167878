/* Functions of the parameters, by the delta method, and tests of hypotheses about them. */
#include "core/linalg.h"
#include "models/formula/derive.h"
#include "models/predictors.h"
#include "stats/distributions.h"
#include "tasks/fit/fit.h"

#include <math.h>
#include <string.h>

/* An answer's values are followed by the degrees of freedom of its error. */
enum { DERIVED_WIDTH = 4, TEST_WIDTH = 5 };
static const double ROUNDING = 1e-13;

/* What questions are asked of. Without values, they are only read. */
typedef struct subject {
    nce_parameters names;
    const nce_result *fit;
    const double *values, *covariance; /* the covariance may be NULL */

    /* For likelihood ratios, if not NULL. */
    const nce_fit_input *input;
    nce_refitter refitter;
} subject;

/* Gives a node's value and then its gradient. */
static nce_status evaluate(nce_context *context, const subject *self, nce_expression *expression,
                           size_t node, double *out)
{
    const size_t m = self->names.count;
    nce_program program;
    size_t *roots;
    NCE_NEW(context, roots, m + 1);
    *roots = node;
    NCE_TRY(nce_expression_gradient(context, expression, node, m, roots + 1));
    NCE_TRY(nce_program_new(context, expression, &(nce_stage){roots, m + 1}, 1, 1, &program));
    nce_program_load(&program, self->values, 0);
    for (size_t r = 0; r <= m; r++)
        out[r] = nce_program_scalar(&program, roots[r], 0);
    return NCE_OK;
}

/* A parameter with no standard error spoils only what depends on it. A variance of which rounding
 * has left nothing, as it may for a raw polynomial, is not known either. */
static double covariance_of(const subject *self, const double *first, const double *second)
{
    const size_t m = self->names.count;
    double total = 0, size = 0;
    for (size_t i = 0; i < m; i++)
        for (size_t j = 0; first[i] != 0 && j < m; j++) {
            const double term = second[j] == 0 ? 0
                                : self->covariance
                                    ? first[i] * self->covariance[i * m + j] * second[j]
                                    : NAN;
            total += term;
            size += fabs(term);
        }
    return first == second && total < ROUNDING * size ? NAN : total;
}

/* Of `count` values, each with its gradient. A fit from a file has no leverages, and takes the
 * fewest of any parameter that they depend on. */
static nce_status find_df(nce_context *context, const subject *self, const double *found,
                          size_t count, double *df)
{
    const nce_result *fit = self->fit;
    const size_t m = self->names.count, rank = nce_result_columns(fit, nce_key_covariance_root);
    const double *root = nce_result_values(fit, nce_key_covariance_root);
    const nce_leverage_table table = {rank, nce_result_rows(fit, nce_key_leverages),
                                      (double *)nce_result_values(fit, nce_key_leverages)};
    size_t involved = 0;
    *df = nce_error_df(fit, SIZE_MAX);
    for (size_t j = 0; j < m; j++) {
        bool matters = false;
        for (size_t e = 0; e < count; e++)
            matters |= found[e * (1 + m) + 1 + j] != 0;
        *df = matters ? fmin(*df, nce_error_df(fit, j)) : *df;
        involved += matters;
    }
    if (involved < 2 || !root || !table.lines ||
        nce_result_rows(fit, nce_key_covariance_root) != m ||
        nce_result_columns(fit, nce_key_leverages) != NCE_DIRECTION + rank)
        return NCE_OK;
    double *contrasts;
    NCE_NEW(context, contrasts, count * rank);
    for (size_t e = 0; e < count; e++)
        nce_multiply(contrasts + e * rank, found + e * (1 + m) + 1, root, 1, m, rank);
    NCE_TRY(nce_satterthwaite(context, table, contrasts, count, df));
    *df = fmin(*df, nce_error_df(fit, SIZE_MAX));
    return NCE_OK;
}

static nce_status derive(nce_context *context, const subject *self, const char *text, double *out)
{
    const char **sides;
    size_t count, node;
    nce_scope scope = {.parameters = &self->names};
    double *found;
    NCE_TRY(nce_split_outside(context, text, '=', &sides, &count));
    if (count > 2 || !**sides)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a derived quantity is a name and a formula, as in 'mean=a/b', not '%.60s'",
                        text);
    NCE_TRY(nce_expression_new(context, &scope.expression));
    NCE_TRY(nce_parse_formula(context, &scope, "the derived quantity", sides[count - 1], &node));
    if (!self->values)
        return NCE_OK;
    NCE_NEW(context, found, 1 + self->names.count);
    NCE_TRY(evaluate(context, self, scope.expression, node, found));
    NCE_TRY(find_df(context, self, found, 1, &out[DERIVED_WIDTH]));
    const double error = sqrt(covariance_of(self, found + 1, found + 1)) + 0 * *found,
                 reach =
                     error * nce_two_sided_width(1 - nce_result_number(self->fit, nce_key_level),
                                                 out[DERIVED_WIDTH]);
    memcpy(out, (double[]){*found, error, *found - reach, *found + reach},
           DERIVED_WIDTH * sizeof *out);
    return nce_append_text(context, nce_key_derived, *sides);
}

static nce_status find_wald(nce_context *context, const subject *self, nce_expression *expression,
                            const nce_comparison *equations, size_t count, double *statistic,
                            double *error_df)
{
    const size_t width = 1 + self->names.count;
    double *found, *variance, *gaps;
    NCE_NEW(context, found, count * width);
    NCE_NEW(context, variance, count * count);
    NCE_NEW(context, gaps, 2 * count);
    for (size_t e = 0; e < count; e++) {
        NCE_TRY(evaluate(
            context, self, expression,
            nce_expression_binary(expression, NCE_SUBTRACT, equations[e].left, equations[e].right),
            found + e * width));
        gaps[e] = gaps[count + e] = found[e * width];
        for (size_t f = 0; f <= e; f++)
            variance[e * count + f] = variance[f * count + e] =
                covariance_of(self, found + e * width + 1, found + f * width + 1);
    }
    *statistic = NAN;
    if (nce_cholesky(variance, count, 1e-10) < count)
        return NCE_OK;
    nce_cholesky_solve(variance, count, gaps);
    *statistic = nce_dot(gaps, gaps + count, count);
    return find_df(context, self, found, count, error_df);
}

static bool can_refit(const subject *self)
{
    return self->input && !self->input->options->model &&
           nce_result_number(self->fit, nce_key_has_likelihood_ratio) == 1;
}

/* It refits with the parameters held, where each equation sets one to a number within its bounds.
 */
static nce_status find_likelihood_ratio(nce_context *context, const subject *self,
                                        const nce_expression *expression,
                                        const nce_comparison *equations, size_t count,
                                        double *statistic)
{
    nce_density held = self->input->density;
    nce_parameters *own = &held.component.definition.parameters;
    NCE_TRY(nce_parameters_copy(context, own));
    for (size_t j = 0; j < own->count; j++)
        own->start[j] =
            own->is_slope[j] || isnan(self->values[j]) ? own->start[j] : self->values[j];
    for (const nce_comparison *one = equations; one < equations + count; one++) {
        const nce_node *left = &expression->nodes[one->left],
                       *right = &expression->nodes[one->right];
        if (left->kind != NCE_PARAMETER || right->kind != NCE_CONSTANT ||
            nce_is_fixed(own, left->a) ||
            !(right->value >= own->lower[left->a] && right->value <= own->upper[left->a]))
            return NCE_OK;
        own->start[left->a] = own->lower[left->a] = own->upper[left->a] = right->value;
    }
    NCE_TRY(nce_orthogonalize(context, &self->input->data, &held.component));
    const nce_status status =
        self->refitter.refit(context, self->refitter.fitted, &held, statistic);
    return status == NCE_ERROR_INPUT || status == NCE_ERROR_NUMERIC ? NCE_OK : status;
}

static nce_status test(nce_context *context, const subject *self, const char *text, double *out)
{
    const char **entries;
    nce_comparison *equations;
    size_t count;
    nce_scope scope = {.parameters = &self->names};
    NCE_TRY(nce_expression_new(context, &scope.expression));
    NCE_TRY(nce_split_outside(context, text, ',', &entries, &count));
    NCE_NEW(context, equations, count);
    for (size_t e = 0; e < count; e++)
        NCE_TRY(nce_parse_equation(context, &scope, "the hypothesis", entries[e], &equations[e]));
    if (!self->values)
        return NCE_OK;
    double wald, ratio = NAN, error_df = NAN;
    const double df = (double)count;
    NCE_TRY(find_wald(context, self, scope.expression, equations, count, &wald, &error_df));
    if (isnan(wald))
        NCE_TRY(nce_warn(context,
                         "'%s' has no Wald test: its equations repeat each other, or name a "
                         "parameter with no standard error",
                         text));
    else if (error_df < df - 1e-6)
        NCE_TRY(nce_warn(
            context,
            "'%s' has no p by Wald's test: too few rows or groups inform its %zu equations", text,
            count));
    if (can_refit(self) && (!isnan(wald) || self->refitter.is_separated))
        NCE_TRY(find_likelihood_ratio(context, self, scope.expression, equations, count, &ratio));
    const double values[] = {df,
                             wald,
                             nce_p_value(self->fit, wald, count, error_df),
                             ratio,
                             nce_ratio_tail(ratio, df,
                                            nce_result_number(self->fit, nce_key_residual_df),
                                            nce_result_number(self->fit, nce_key_rows)),
                             error_df};
    memcpy(out, values, sizeof values);
    return nce_append_text(context, nce_key_tests, text);
}

typedef nce_status answer(nce_context *context, const subject *self, const char *text, double *out);

static nce_status answer_each(nce_context *context, const subject *self, const char *list,
                              char stop, answer *find, const char *entry, size_t width)
{
    const char **texts;
    size_t count;
    double *values, *df;
    NCE_TRY(nce_split_outside(context, list, stop, &texts, &count));
    NCE_NEW(context, values, count * width + 1);
    NCE_NEW(context, df, count);
    for (size_t t = 0; t < count; t++) {
        nce_allocation *mark = nce_memory_mark(context);
        NCE_TRY(find(context, self, texts[t], values + t * width));
        df[t] = values[(t + 1) * width];
        nce_memory_release(context, mark);
    }
    if (!count || !self->values)
        return NCE_OK;
    NCE_TRY(nce_put_matrix(context, entry, values, count, width));
    return find == derive ? nce_put_vector(context, nce_key_derived_df, df, count) : NCE_OK;
}

static nce_status answer_all(nce_context *context, const subject *self, const char *derived,
                             const char *tests)
{
    NCE_TRY(
        answer_each(context, self, derived, ',', derive, nce_key_derived_values, DERIVED_WIDTH));
    return answer_each(context, self, tests, ';', test, nce_key_test_values, TEST_WIDTH);
}

/* In a mixture, a name starts with its component. */
static nce_status load_subject(nce_context *context, const nce_result *fit, subject *self)
{
    const size_t each = nce_result_rows(fit, nce_key_parameters),
                 k = nce_result_rows(fit, nce_key_estimates), m = k * each;
    self->fit = fit;
    const char *key = nce_result_rows(fit, nce_key_unshrunk) ? nce_key_unshrunk : nce_key_estimates;
    if (!(self->values = nce_result_values(fit, key)) || nce_result_columns(fit, key) != each ||
        nce_result_rows(fit, key) != k)
        return nce_saved_damaged(context, key);
    if (nce_result_rows(fit, nce_key_covariance) == m &&
        nce_result_columns(fit, nce_key_covariance) == m)
        self->covariance = nce_result_values(fit, nce_key_covariance);
    NCE_NEW(context, self->names.names, m);
    for (const char **name = self->names.names; self->names.count < m; name++) {
        const size_t q = self->names.count++;
        NCE_TRY(nce_saved_text(context, fit, nce_key_parameters, q % each, name));
        if (k > 1)
            NCE_FORMAT(context, name, "%zu:%s", q / each, *name);
    }
    return NCE_OK;
}

nce_status nce_check_questions(nce_context *context, const nce_fit_input *input)
{
    const nce_fit_options *options = input->options;
    subject self = {0};
    if ((!options->derive && !options->test) || options->k.most > 1)
        return NCE_OK;
    NCE_NEW(context, self.names.names, input->density.component.reported);
    NCE_TRY(nce_list_parameters(context, &input->density.component, input->density.columns,
                                self.names.names, input->density.component.reported,
                                &self.names.count));
    return answer_all(context, &self, options->derive, options->test);
}

nce_status nce_answer_questions(nce_context *context, const nce_fit_input *input,
                                nce_refitter refitter)
{
    subject self = {.input = input, refitter};
    if (!input->options->derive && !input->options->test)
        return NCE_OK;
    NCE_TRY(load_subject(context, context->result, &self));
    return answer_all(context, &self, input->options->derive, input->options->test);
}

static nce_status ask(nce_context *context, const nce_result *fit, const char *derived,
                      const char *tests)
{
    subject self = {0};
    NCE_TRY(load_subject(context, fit, &self));
    NCE_TRY(nce_warn_if_unfinished(context, fit));
    if (!self.covariance)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "the fit holds no covariance of its estimates");
    return answer_all(context, &self, derived, tests);
}

nce_status nce_ask(nce_context *context, const nce_result *fit, const char *derived,
                   const char *tests, nce_result **answers)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, ask(context, fit, derived, tests), answers);
}

/* A density as entries of a result, and back. */
#include "tasks/fit/fitting.h"
#include "tasks/predict.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

/* The options that are saved as the user wrote them. */
static const struct {
    const char *name;
    size_t offset;
} texts[] = {
    {"logp", offsetof(nce_fit_options, formula)},
    {"params", offsetof(nce_fit_options, parameters)},
    {"bounds", offsetof(nce_fit_options, bounds)},
    {"domain", offsetof(nce_fit_options, domain)},
    {"inside", offsetof(nce_fit_options, inside)},
    {"weights_column", offsetof(nce_fit_options, weights)},
};

static const char **text_of(const nce_fit_options *options, size_t index)
{
    return (const char **)((const char *)options + texts[index].offset);
}

static bool is_settled_by_data(const nce_domain *domain)
{
    return domain->kind == NCE_BINARY || domain->kind == NCE_CIRCLE;
}

static nce_status save_space(nce_context *context, const nce_density *density)
{
    const size_t cols = density->space.cols;
    double *limits;
    NCE_NEW(context, limits, 2 * cols);
    for (size_t j = 0; j < cols; j++) {
        const nce_domain *domain = &density->space.domains[j];
        const char *text = nce_domain_text(context, domain);
        limits[2 * j] = isfinite(domain->low) ? domain->low : NAN;
        limits[2 * j + 1] = isfinite(domain->high) ? domain->high : NAN;
        NCE_TRY(nce_result_add_text(context, context->result, "columns", density->columns[j]));
        NCE_TRY(text ? nce_result_add_text(context, context->result, "domains", text)
                     : NCE_ERROR_MEMORY);
    }
    NCE_TRY(nce_result_set_matrix(context, context->result, "limits", limits, cols, 2));
    NCE_TRY(nce_result_set_vector(context, context->result, "centre", density->frame.centre, cols));
    return nce_result_set_matrix(context, context->result, "transform", density->frame.matrix, cols,
                                 cols);
}

/* Sampling needs the automatic noise as its proposal, unless the model has a sampler. */
static nce_status save_proposal(nce_context *context, const nce_fitting *self)
{
    const nce_density *density = &self->density;
    nce_noise proposal = self->proposal;
    if (nce_density_is_exact(density) || self->plan.shared ||
        (density->definition.family == &nce_linear && self->options->noise_rows))
        return NCE_OK;
    if (!proposal.family) {
        NCE_TRY(nce_noise_named(context, "auto", &density->space, &proposal));
        NCE_TRY(nce_noise_fit(context, &self->data, &proposal));
    }
    double *values;
    NCE_NEW(context, values, proposal.count);
    nce_learned_noise_forget(&proposal, self->data.rows, values);
    return nce_result_set_vector(context, context->result, "proposal", values, proposal.count);
}

/* For each column its words for 0 and for 1, which are empty if it holds numbers. */
static nce_status save_levels(nce_context *context, const nce_fitting *self)
{
    const size_t cols = self->density.space.cols;
    const char **levels;
    bool any = false;
    NCE_NEW(context, levels, 2 * cols);
    for (size_t j = 0, column; j < cols; j++) {
        NCE_TRY(nce_table_find(context, self->table, self->density.columns[j], &column));
        const bool pair = nce_table_is_pair(self->table, column);
        for (size_t v = 0; v < 2; v++)
            levels[2 * j + v] = pair ? self->table->columns[column].levels[v] : "";
        any |= pair;
    }
    for (size_t i = 0; i < 2 * cols && any; i++)
        NCE_TRY(nce_result_add_text(context, context->result, "levels", levels[i]));
    return NCE_OK;
}

nce_status nce_save_density(nce_context *context, const nce_fitting *self)
{
    const nce_density *density = &self->density;
    nce_result *result = context->result;
    NCE_TRY(nce_result_set_text(context, result, "model", density->definition.family->name));
    for (size_t t = 0; t < NCE_LENGTH(texts); t++)
        if (*text_of(self->options, t))
            NCE_TRY(
                nce_result_set_text(context, result, texts[t].name, *text_of(self->options, t)));
    NCE_TRY(nce_result_set_number(context, result, "units", (double)density->definition.units));
    NCE_TRY(nce_result_set_number(context, result, "ridge", self->ridge));
    NCE_TRY(nce_result_set_number(context, result, "k", (double)density->k));
    NCE_TRY(nce_result_set_number(context, result, "table_columns", (double)self->table->cols));
    NCE_TRY(save_space(context, density));
    NCE_TRY(save_levels(context, self));
    NCE_TRY(nce_result_set_vector(context, result, "weights", density->weights, density->k));
    NCE_TRY(nce_result_set_matrix(context, result, "theta", density->theta, density->k,
                                  self->size + 1));
    return save_proposal(context, self);
}

nce_status nce_fit_set_like(nce_context *context, nce_fit_options *self, const nce_result *fit)
{
    const char *task, *model;
    NCE_TRY(nce_saved_text(context, fit, "task", 0, &task));
    if (strcmp(task, "fit") != 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "this needs a model from nce fit, not from nce %s", task);
    NCE_TRY(nce_saved_text(context, fit, "model", 0, &model));
    const bool own = strcmp(model, nce_function.name) == 0;
    if (own && !context->function)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "the model is a program's own function, which a fit does not hold");
    for (size_t t = 0; t < NCE_LENGTH(texts); t++)
        *text_of(self, t) = nce_result_text(fit, texts[t].name, 0);
    self->model = self->formula || own ? NULL : model;
    self->function = own ? context->function : NULL;
    self->user = context->function_user;
    self->like = fit;
    self->ridge = nce_result_number(fit, "ridge");
    self->units = 0;
    if (nce_result_number(fit, "units") != 0)
        NCE_TRY(nce_saved_count(context, fit, "units", UINT32_MAX, &self->units));
    NCE_TRY(nce_saved_count(context, fit, "k", nce_result_rows(fit, "theta"), &self->least_k));
    self->most_k = self->least_k;
    return NCE_OK;
}

static nce_status copy_values(nce_context *context, const nce_result *fit, const char *name,
                              size_t rows, size_t cols, double **copy)
{
    const double *values;
    NCE_TRY(nce_saved_values(context, fit, name, rows, cols, &values));
    NCE_NEW(context, *copy, rows * cols);
    memcpy(*copy, values, rows * cols * sizeof *values);
    return NCE_OK;
}

static nce_status load_space(nce_context *context, const nce_result *fit, nce_density *density)
{
    const size_t cols = density->space.cols;
    const double *limits = nce_result_values(fit, "limits");
    if (!limits || nce_result_rows(fit, "limits") != cols || nce_result_columns(fit, "limits") != 2)
        return nce_saved_damaged(context, "limits");
    for (nce_domain *domain = density->space.domains; domain < density->space.domains + cols;
         domain++, limits += 2) {
        if (is_settled_by_data(domain))
            *domain = (nce_domain){domain->kind, limits[0], limits[1], domain->unit};
        if (!(domain->low < domain->high))
            return nce_saved_damaged(context, "limits");
    }
    nce_frame *frame = &density->frame;
    NCE_NEW(context, frame->inverse, cols * cols);
    frame->cols = frame->dependent = cols;
    nce_frame_invert(frame, frame->matrix, frame->inverse);
    return isfinite(frame->log_determinant) ? NCE_OK : nce_saved_damaged(context, "transform");
}

nce_status nce_load_density(nce_context *context, const nce_result *fit, nce_density *density)
{
    nce_fit_options options = {.level = 0.95};
    NCE_TRY(nce_fit_set_like(context, &options, fit));
    const size_t cols = nce_result_rows(fit, "centre");
    *density = (nce_density){.definition.cols = cols, .k = options.least_k};
    NCE_TRY(copy_values(context, fit, "centre", cols, 1, &density->frame.centre));
    NCE_TRY(copy_values(context, fit, "transform", cols, cols, &density->frame.matrix));
    NCE_NEW(context, density->columns, cols);
    for (size_t j = 0; j < cols; j++) {
        NCE_TRY(nce_saved_text(context, fit, "columns", j, &density->columns[j]));
        NCE_FORMAT(context, &density->columns[j], "%s", density->columns[j]);
    }
    nce_model component;
    nce_status status = nce_check_fit_options(context, &options);
    status = status == NCE_OK ? nce_define(context, &options, density) : status;
    status =
        status == NCE_OK ? nce_model_new(context, &density->definition, 1, &component) : status;
    if (status == NCE_ERROR_USAGE)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "the model is damaged: %s",
                        nce_context_message(context));
    NCE_TRY(status);
    NCE_TRY(load_space(context, fit, density));
    NCE_TRY(copy_values(context, fit, "weights", density->k, 1, &density->weights));
    return copy_values(context, fit, "theta", density->k, component.size + 1, &density->theta);
}

/* From the options and the table to a density, its rows and a plan for its noise. */
#include "core/linalg.h"
#include "models/predictors.h"
#include "stats/moments.h"
#include "tasks/fit/fit.h"

#include <string.h>

nce_status nce_blame_table(nce_context *context, const nce_fit_input *self, nce_status status)
{
    return status == NCE_ERROR_INPUT ? NCE_FAIL(context, status, "%s: %s", self->table->name,
                                                nce_context_message(context))
                                     : status;
}

static nce_status choose_method(nce_context *context, nce_fit_input *self)
{
    const nce_fit_options *options = self->options;
    if (nce_is_regression(&self->density) && options->k.most > 1)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "--k is for joint densities; write a mixture of regressions into the formula");
    if (options->reweight > 0 && self->density.component.family != &nce_potts)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "only the rows of --model=potts are reweighted");
    self->settings = (nce_settings){options->method,
                                    options->k.most,
                                    options->restarts,
                                    options->steps,
                                    options->leapfrogs,
                                    options->lasso,
                                    nce_sets_noise(options),
                                    nce_wants_theorem_3(options),
                                    self->columns.alphabet != NULL,
                                    isinf(options->ridge),
                                    .keeps_covariance = nce_wants_covariance(options),
                                    .compares = options->by != NULL,
                                    .has_ridge = options->ridge > 0,
                                    .monitor = options->k.most == 1 ? options->monitor : NULL,
                                    options->monitor_user};
    self->settings.is_hasty =
        self->columns.alphabet && (!options->method || strcmp(options->method, "auto") == 0);
    return nce_blame_table(
        context, self, nce_choose_method(context, &self->settings, &self->density, &self->method));
}

static nce_status choose_coordinates(nce_context *context, nce_fit_input *self)
{
    nce_density *density = &self->density;
    const bool whitened = density->component.family->scaling >= NCE_WHITENED;
    NCE_TRY(nce_place_density(context, self->method, &self->data, density));
    const bool needs_volume =
        (whitened ||
         (!self->options->noise_rows && nce_space_is_all(&density->space, nce_is_linear))) &&
        (self->data.rows > self->data.cols ||
         (self->options->lasso == 0 &&
          (self->options->model || !nce_takes_short_tables(self->method, self->options->k.most))));
    if (density->coordinates.dependent == self->data.cols || !needs_volume ||
        nce_is_regression(density))
        return NCE_OK;
    if (self->data.rows <= self->data.cols)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has %zu rows, too few for %zu columns",
                        self->table->name, self->data.rows, self->data.cols);
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s: column '%s' is a linear function of the columns before it, so the rows "
                    "have no density; leave it out",
                    self->table->name, density->columns[density->coordinates.dependent]);
}

/* The squared length of the whitened mean is that of a χ², over the rows, if the mean is 0. */
static nce_status check_centred(nce_context *context, const nce_fit_input *self)
{
    const size_t cols = self->data.cols;
    double *mean, *whitened;
    NCE_NEW(context, mean, cols);
    NCE_NEW(context, whitened, cols);
    NCE_TRY(nce_mean(context, &self->data, 1, mean, &(double){0}));
    nce_multiply(whitened, self->density.coordinates.matrix, mean, cols, cols, 1);
    const double chance = (3 * (double)cols + 20) / nce_total_weight(&self->data, 1);
    if (nce_dot(whitened, whitened, cols) < fmax(0.02, chance))
        return NCE_OK;
    return nce_warn(context, "the columns are not centred, and this model has no mean, so its "
                             "sources stay mixed. Centre them, or use --sources=auto");
}

static nce_status reorder(nce_context *context, const nce_density *order, nce_columns *columns)
{
    const size_t responses = columns->count - columns->given;
    size_t matches = 0;
    for (size_t i = 0; i < responses; i++)
        for (size_t j = 0; j < nce_responses(&order->space); j++)
            matches += strcmp(columns->names[i], order->columns[j]) == 0;
    if (matches != responses || matches != nce_responses(&order->space))
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "it does not model the same columns as the first");
    memcpy(columns->names, order->columns, responses * sizeof *columns->names);
    return NCE_OK;
}

nce_status nce_settle_knots(nce_context *context, nce_fit_input *self)
{
    nce_knots *knots = &self->columns.knots;
    if (knots->used) {
        nce_density curved;
        *knots = (nce_knots){knots->used, .rows = &self->data};
        NCE_NEW(context, knots->values, knots->count);
        NCE_TRY(nce_define(context, self->options, &self->columns, &curved));
        self->density.component = curved.component;
    }
    return NCE_OK;
}

/* A ridge acts on the user's own coefficients, and settles those that repeat each other. */
static nce_status settle_design(nce_context *context, nce_fit_input *self)
{
    NCE_TRY(nce_settle_knots(context, self));
    return self->ridge > 0 ? NCE_OK
                           : nce_orthogonalize(context, &self->data, &self->density.component);
}

nce_status nce_read_fit_input(nce_context *context, const nce_fit_options *options,
                              const nce_table *table, const nce_density *order, nce_fit_input *self)
{
    *self = (nce_fit_input){options, table, .ridge = isinf(options->ridge) ? NAN : options->ridge};
    NCE_TRY(nce_check_fit_options(context, options));
    NCE_TRY(nce_choose_columns(context, options, table, &self->columns));
    if (order)
        NCE_TRY(reorder(context, order, &self->columns));
    NCE_TRY(nce_define(context, options, &self->columns, &self->density));
    NCE_TRY(nce_refuse_hidden_regression(context, self));
    NCE_TRY(choose_method(context, self));
    NCE_TRY(nce_check_questions(context, self));
    NCE_TRY(nce_decide_on_gaps(context, self));
    NCE_TRY(nce_read_data(context, self));
    self->settings.rows = nce_total_weight(&self->data, 1);
    NCE_TRY(nce_blame_table(
        context, self, nce_choose_method(context, &self->settings, &self->density, &self->method)));
    NCE_TRY(nce_check_pairs(context, self));
    NCE_TRY(nce_blame_table(context, self, settle_design(context, self)));
    NCE_TRY(nce_blame_table(context, self, nce_refuse_censoring_by_hand(context, self)));
    NCE_TRY(nce_refuse_impossible_rows(context, self));
    NCE_TRY(nce_weigh_sequences(context, self));
    NCE_TRY(choose_coordinates(context, self));
    nce_model *part = &self->density.component;
    if (part->family->scaling == NCE_WHITENED_ABOUT_ZERO)
        NCE_TRY(check_centred(context, self));
    if (part->family->adapt)
        NCE_TRY(part->family->adapt(context, part, &self->density.coordinates, &self->data,
                                    options->k.most, options->restarts));
    return nce_check_method(context, self->method, &self->density, &self->data);
}

static nce_status load_as_noise(nce_context *context, const nce_density *model,
                                const nce_result *fit, nce_density *noise)
{
    NCE_TRY(nce_load_density(context, fit, noise));
    bool same = noise->space.cols == model->space.cols && !nce_is_regression(noise);
    for (size_t j = 0; same && j < noise->space.cols; j++) {
        const nce_domain *own = &model->space.domains[j], *other = &noise->space.domains[j];
        same = (own->kind == other->kind || (nce_is_linear(own) && nce_is_linear(other))) &&
               (strcmp(noise->columns[j], model->columns[j]) == 0 ||
                nce_is_default_column_name(noise->columns[j]) ||
                nce_is_default_column_name(model->columns[j]));
    }
    return same ? NCE_OK
                : NCE_FAIL(
                      context, NCE_ERROR_INPUT,
                      "a fit that serves as noise needs the model's columns, in their order, and "
                      "their kind of domain");
}

nce_status nce_plan_noise(nce_context *context, const nce_fit_input *self, nce_noise_scope scope,
                          nce_noise_plan *plan)
{
    const nce_fit_options *options = self->options;
    *plan = (nce_noise_plan){scope, .fit_count = options->noise_fit_count, options->nu,
                             options->restarts, .cross_fits = true};
    if (options->noise_rows) {
        NCE_NEW(context, plan->rows, 1);
        return nce_read_noise(context, self, plan->rows);
    }
    NCE_NEW(context, plan->fits, plan->fit_count);
    for (size_t l = 0; l < plan->fit_count; l++)
        NCE_TRY(load_as_noise(context, &self->density, options->noise_fits[l], &plan->fits[l]));
    if (plan->fit_count && !options->noise)
        return NCE_OK;
    return nce_split(context, options->noise ? options->noise : "auto", &plan->names, &plan->named);
}

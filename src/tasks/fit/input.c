/* From the options and the table to a density, its rows and a plan for its noise. */
#include "core/linalg.h"
#include "estimators/offload.h"
#include "stats/moments.h"
#include "tasks/fit/fit.h"

#include <string.h>

/* For site-wise methods, they are those of 1,000 spins, and of an alignment of 500 columns. */
enum { MOST_PARAMETERS = 50000, MOST_SITEWISE = 500501, MOST_CATEGORIES = 10500, MOST_SITES = 500 };

static nce_status check_size(nce_context *context, const nce_fit_input *self)
{
    const nce_model *part = &self->density.component;
    const size_t parameters = self->options->most_k * (part->size + 1), cols = part->cols;
    const size_t most =
        self->method->is_sitewise && part->family->sites && !part->family->sites->has_square
            ? MOST_SITEWISE
            : MOST_PARAMETERS;
    size_t categories = 0;
    for (size_t j = 0; j < cols; j++)
        categories += self->columns.categories[j].count;
    if (!nce_takes_categories(part->family) && parameters > most)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: this model of %zu columns is too large, with %zu parameters; the limit is %zu",
            self->table->name, cols, parameters, most);
    if (nce_takes_categories(part->family) && categories > MOST_CATEGORIES)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: this model of %zu columns is too large, with %zu categories in all; the "
            "limit is %d, as in %d columns of amino acids",
            self->table->name, cols, categories, MOST_CATEGORIES, MOST_SITES);
    return NCE_OK;
}

/* A binary column's two values become −1 and 1. */
static void code_spins(const nce_space *space, nce_coordinates *self)
{
    for (size_t j = 0; j < space->cols; j++) {
        self->centre[j] = (space->domains[j].low + space->domains[j].high) / 2;
        self->inverse[j * self->cols + j] = (space->domains[j].high - space->domains[j].low) / 2;
    }
    nce_coordinates_invert(self, self->inverse, self->matrix);
}

static nce_status choose_coordinates(nce_context *context, nce_fit_input *self)
{
    nce_density *density = &self->density;
    nce_scaling scaling =
        density->space.domains->kind == NCE_SPHERE ? NCE_RAW : density->component.family->scaling;
    const bool whitened = scaling >= NCE_WHITENED;
    if (whitened && self->method->is_sitewise)
        scaling = NCE_STANDARDIZED;
    NCE_TRY(nce_coordinates_fit(context, &self->data, scaling, &density->coordinates));
    if (scaling == NCE_SPINS)
        code_spins(&density->space, &density->coordinates);
    const bool needs_volume = (whitened || (!self->options->noise_rows &&
                                            nce_space_is_all(&density->space, nce_is_linear))) &&
                              (self->options->lasso == 0 || self->data.rows > self->data.cols);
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
                             "sources stay mixed. Centre them, or use --sources auto");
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

nce_status nce_read_fit_input(nce_context *context, const nce_fit_options *options,
                              const nce_table *table, const nce_density *order, nce_fit_input *self)
{
    *self = (nce_fit_input){options, table, .ridge = options->ridge};
    NCE_TRY(nce_check_fit_options(context, options));
    NCE_TRY(nce_choose_columns(context, options, table, &self->columns));
    if (order)
        NCE_TRY(reorder(context, order, &self->columns));
    NCE_TRY(nce_define(context, options, self->columns, &self->density));
    NCE_TRY(nce_refuse_hidden_regression(context, self));
    NCE_TRY(nce_choose_method(context, options, &self->density, false, &self->method));
    NCE_TRY(nce_check_questions(context, self));
    if (!self->method->is_sitewise || !nce_has_discrete_sites(&self->density))
        NCE_TRY(nce_offload_check(context, &self->density.component, self->method->estimator,
                                  self->method->name));
    NCE_TRY(check_size(context, self));
    NCE_TRY(nce_read_data(context, self));
    if (self->has_constant)
        NCE_TRY(nce_choose_method(context, options, &self->density, true, &self->method));
    NCE_TRY(nce_weigh_sequences(context, self));
    NCE_TRY(choose_coordinates(context, self));
    nce_model *part = &self->density.component;
    part->definition.is_confined = self->method->normalizer == NCE_ANNEALED_Z ||
                                   nce_space_is_all(&self->density.space, nce_is_bounded);
    if (part->family->scaling == NCE_WHITENED_ABOUT_ZERO)
        NCE_TRY(check_centred(context, self));
    if (part->family->adapt)
        NCE_TRY(part->family->adapt(context, part, &self->density.coordinates, &self->data,
                                    options->most_k, options->restarts));
    return self->method->check ? self->method->check(context, &self->density, &self->data) : NCE_OK;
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
    *plan = (nce_noise_plan){scope, .fit_count = options->noise_fit_count, options->noise_ratio,
                             options->restarts};
    if (options->noise_rows) {
        NCE_NEW(context, plan->rows, 1);
        return nce_read_noise(context, self, plan->rows);
    }
    NCE_NEW(context, plan->fits, plan->fit_count);
    for (size_t l = 0; l < plan->fit_count; l++)
        NCE_TRY(load_as_noise(context, &self->density, options->noise_fits[l], &plan->fits[l]));
    if (!self->method->takes_noise || (plan->fit_count && !options->noise))
        return NCE_OK;
    return nce_split(context, options->noise ? options->noise : "auto", &plan->names, &plan->named);
}

#include "tasks/fit/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

nce_fit_options *nce_fit_options_new(void)
{
    nce_fit_options *self = malloc(sizeof *self);
    if (self)
        *self = (nce_fit_options){
            .least_k = 1, .most_k = 1, .ridge = NAN, .identity = NAN, .level = 0.95};
    return self;
}

void nce_fit_options_free(nce_fit_options *self)
{
    free(self);
}

void nce_fit_set_model(nce_fit_options *self, const char *name)
{
    self->model = name;
}

void nce_fit_set_formula(nce_fit_options *self, const char *formula, const char *parameters)
{
    self->formula = formula;
    self->parameters = parameters;
}

void nce_fit_set_function(nce_fit_options *self, nce_density_fn function, void *user,
                          const char *parameters)
{
    self->function = function;
    self->user = user;
    self->parameters = parameters;
}

void nce_fit_set_differences(nce_fit_options *self, bool enabled)
{
    self->differences = enabled;
}

void nce_fit_set_bounds(nce_fit_options *self, const char *bounds)
{
    self->bounds = bounds;
}

void nce_fit_set_units(nce_fit_options *self, size_t units)
{
    self->units = units;
}

void nce_fit_set_k(nce_fit_options *self, size_t least, size_t most)
{
    self->least_k = least;
    self->most_k = most;
}

void nce_fit_set_columns(nce_fit_options *self, const char *names)
{
    self->columns = names;
}

void nce_fit_set_weights(nce_fit_options *self, const char *column)
{
    self->weights = column;
}

void nce_fit_set_domain(nce_fit_options *self, const char *domain, const char *inside)
{
    self->domain = domain;
    self->inside = inside;
}

void nce_fit_set_given(nce_fit_options *self, const char *given, const char *linear)
{
    self->given = given;
    self->linear = linear;
}

void nce_fit_set_fixed(nce_fit_options *self, const char *values)
{
    self->fixed = values;
}

void nce_fit_set_sampling(nce_fit_options *self, const char *groups, const char *weights)
{
    self->groups = groups;
    self->sampling_weights = weights;
}

void nce_fit_set_questions(nce_fit_options *self, const char *derived, const char *tests)
{
    self->derived = derived;
    self->tests = tests;
}

void nce_fit_set_method(nce_fit_options *self, const char *name)
{
    self->method = name;
}

void nce_fit_set_chains(nce_fit_options *self, size_t steps, size_t leapfrogs)
{
    self->chain_steps = steps;
    self->leapfrogs = leapfrogs;
}

void nce_fit_set_monitor(nce_fit_options *self, nce_monitor_fn monitor, void *user)
{
    self->monitor = monitor;
    self->monitor_user = user;
}

void nce_fit_set_noise(nce_fit_options *self, const char *names)
{
    self->noise = names;
}

void nce_fit_set_noise_fits(nce_fit_options *self, const nce_result *const *fits, size_t count)
{
    self->noise_fits = fits;
    self->noise_fit_count = count;
}

void nce_fit_set_noise_ratio(nce_fit_options *self, double ratio)
{
    self->noise_ratio = ratio;
}

void nce_fit_set_noise_rows(nce_fit_options *self, const nce_table *rows, const char *log_density)
{
    self->noise_rows = rows;
    self->noise_log_density = log_density;
}

void nce_fit_set_restarts(nce_fit_options *self, size_t restarts)
{
    self->restarts = restarts;
}

void nce_fit_set_ridge(nce_fit_options *self, double ridge)
{
    self->ridge = ridge;
}

void nce_fit_set_sources(nce_fit_options *self, const char *name)
{
    self->sources = name;
}

void nce_fit_set_lasso(nce_fit_options *self, double lasso)
{
    self->lasso = lasso;
}

void nce_fit_set_reweighting(nce_fit_options *self, double identity)
{
    self->identity = identity;
}

bool nce_fit_has_edges(const nce_fit_options *self)
{
    for (const nce_family *const *family = nce_families; self->model && *family; family++)
        if (strcmp((*family)->name, self->model) == 0)
            return (*family)->sites != NULL;
    return false;
}

void nce_fit_set_check(nce_fit_options *self, bool wanted)
{
    self->unchecked = !wanted;
}

void nce_fit_set_errors(nce_fit_options *self, const char *kind, double level, bool covariance)
{
    self->errors = kind;
    self->level = level;
    self->covariance = covariance;
}

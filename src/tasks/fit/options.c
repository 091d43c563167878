#include "tasks/fit/fitting.h"

#include <stdlib.h>

nce_fit_options *nce_fit_options_new(void)
{
    return calloc(1, sizeof(nce_fit_options));
}

void nce_fit_options_free(nce_fit_options *self)
{
    free(self);
}

void nce_fit_set_model(nce_fit_options *self, const char *name)
{
    self->model = name;
}

void nce_fit_set_columns(nce_fit_options *self, const char *names)
{
    self->columns = names;
}

void nce_fit_set_noise(nce_fit_options *self, const char *names)
{
    self->noise = names;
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

/* nce points */
#include "report.h"

const struct poptOption covariate_options[] = {
    VALUE_OPTION("covariates", 0, OPTION_COVARIATES, "FILE",
                 "for points: x and y of a grid, and the values there"),
    POPT_TABLEEND,
};

static const struct poptOption options[] = {
    MORE_OPTIONS(covariate_options),
    VALUE_OPTION("output", 'o', OPTION_OUTPUT, "FILE", "save the model"),
    VALUE_OPTION("plot", 0, OPTION_PLOT, "FILE", "draw the fit as .png or .svg"),
    POPT_TABLEEND,
};

static nce_status execute(run *self)
{
    nce_fit_options *settings = self->settings[0] = nce_points_options_new();
    NCE_TRY(set_task_options(self, settings));
    NCE_TRY(read_if_file(self, "window", &self->places));
    NCE_TRY(read_table(self, self->options[OPTION_COVARIATES], &self->covariates));
    NCE_TRY(read_table(self, self->arguments[0], &self->data));
    nce_points_set_places(settings, self->places, self->covariates);
    NCE_TRY(nce_fit_points(self->context, settings, self->data, &self->fit));
    NCE_TRY(write_fit(self));
    NCE_TRY(write_plot(self));
    return finish(self, self->fit, summary_as_json(self), print_summary);
}

const command points_command = {
    "points", "POINTS", "fit a Poisson or Gibbs process to a pattern", 1, 1, options, execute};

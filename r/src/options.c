/* The arguments of nce(), nce_points() and nce_cluster() as the library's options. */
#include "call.h"

/* They come as a named list of texts. */
static nce_status set_options(const call *self, void *options)
{
    SEXP given = element(self->arguments, "options"), names = Rf_getAttrib(given, R_NamesSymbol);
    if (!options)
        return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    for (R_xlen_t i = 0; i < Rf_xlength(given); i++)
        NCE_TRY(nce_set_option(self->context, options, CHAR(STRING_ELT(names, i)),
                               Rf_translateCharUTF8(STRING_ELT(VECTOR_ELT(given, i), 0))));
    return NCE_OK;
}

nce_status set_fit_options(call *self)
{
    nce_fit_options *options = self->fit_options = nce_fit_options_new();
    SEXP fits = element(self->arguments, "noise_fits");
    nce_table *noise, *neighbours;
    NCE_TRY(table_of(self, "neighbours", &neighbours));
    NCE_TRY(table_of(self, "noise_rows", &noise));
    if (options && !Rf_isNull(element(self->arguments, "callback"))) {
        nce_fit_set_function(options, evaluate_function, self, NULL);
        nce_fit_set_differences(options, true);
    }
    if (options)
        nce_fit_set_noise_rows(options, noise, NULL);
    NCE_TRY(set_options(self, options));
    nce_fit_set_neighbours(options, neighbours);
    self->noise_fits = (nce_result **)S_alloc(Rf_xlength(fits) + 1, sizeof(nce_result *));
    for (R_xlen_t i = 0; i < Rf_xlength(fits); i++)
        NCE_TRY(result_of(self, VECTOR_ELT(fits, i), &self->noise_fits[i]));
    nce_fit_set_noise_fits(options, (const nce_result *const *)self->noise_fits,
                           (size_t)Rf_xlength(fits));
    return NCE_OK;
}

nce_status set_points_options(call *self)
{
    nce_fit_options *options = self->fit_options = nce_points_options_new();
    nce_table *window, *covariates;
    NCE_TRY(set_options(self, options));
    NCE_TRY(table_of(self, "window", &window));
    NCE_TRY(table_of(self, "covariates", &covariates));
    nce_points_set_places(options, window, covariates);
    return NCE_OK;
}

nce_status set_cluster_options(call *self)
{
    nce_cluster_options *options = self->cluster_options = nce_cluster_options_new();
    nce_table *labels, *reference, *classes, *weight, *bias;
    NCE_TRY(set_options(self, options));
    NCE_TRY(table_of(self, "reference", &reference));
    NCE_TRY(table_of(self, "labels", &labels));
    NCE_TRY(table_of(self, "reference_labels", &classes));
    NCE_TRY(table_of(self, "weight", &weight));
    NCE_TRY(table_of(self, "bias", &bias));
    nce_cluster_set_labels(options, labels);
    nce_cluster_set_reference(options, reference, classes);
    nce_cluster_set_head(options, weight, bias);
    return NCE_OK;
}

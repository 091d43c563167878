/* The arguments of nce() and nce_cluster() as the library's options. */
#include "call.h"

#include <math.h>

static size_t count_of(const call *self, const char *name, size_t otherwise)
{
    const double value = number_of(self, name, (double)otherwise);
    return isinf(value) ? SIZE_MAX : (size_t)value;
}

nce_status set_fit_options(call *self)
{
    nce_fit_options *options = self->fit_options = nce_fit_options_new();
    if (!options)
        return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    nce_fit_set_model(options, text_of(self, "model"));
    nce_fit_set_formula(options, text_of(self, "logp"), text_of(self, "params"));
    if (!Rf_isNull(element(self->arguments, "callback"))) {
        nce_fit_set_function(options, evaluate_function, self, text_of(self, "params"));
        nce_fit_set_differences(options, true);
    }
    nce_fit_set_bounds(options, text_of(self, "bounds"));
    nce_fit_set_fixed(options, text_of(self, "fix"));
    nce_fit_set_columns(options, text_of(self, "columns"));
    nce_fit_set_given(options, text_of(self, "given"), text_of(self, "linear"));
    nce_fit_set_weights(options, text_of(self, "weights"));
    nce_fit_set_sampling(options, text_of(self, "groups"), text_of(self, "sampling_weights"));
    nce_fit_set_domain(options, text_of(self, "domain"), text_of(self, "inside"));
    nce_fit_set_questions(options, text_of(self, "derive"), text_of(self, "test"));
    nce_fit_set_k(options, count_of(self, "least", 1), count_of(self, "most", 1));
    nce_fit_set_units(options, count_of(self, "units", 0));
    nce_fit_set_sources(options, text_of(self, "sources"));
    nce_fit_set_method(options, text_of(self, "method"));
    nce_fit_set_noise(options, text_of(self, "noise"));
    nce_fit_set_noise_ratio(options, number_of(self, "nu", 0));
    nce_fit_set_restarts(options, count_of(self, "restarts", 0));
    nce_fit_set_ridge(options, number_of(self, "ridge", NAN));
    nce_fit_set_lasso(options, number_of(self, "lasso", 0));
    nce_fit_set_errors(options, text_of(self, "se"), number_of(self, "level", 0.95),
                       number_of(self, "covariance", 0) != 0);
    nce_fit_set_check(options, number_of(self, "check", 1) != 0);
    return NCE_OK;
}

nce_status set_cluster_options(call *self)
{
    nce_cluster_options *options = self->cluster_options = nce_cluster_options_new();
    nce_table *reference, *labels, *weight, *bias;
    if (!options)
        return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    NCE_TRY(table_of(self, "reference", &reference));
    NCE_TRY(table_of(self, "labels", &labels));
    NCE_TRY(table_of(self, "weight", &weight));
    NCE_TRY(table_of(self, "bias", &bias));
    nce_cluster_set_k(options, count_of(self, "least", 2), count_of(self, "most", 2));
    nce_cluster_set_method(options, text_of(self, "method"));
    nce_cluster_set_reference(options, reference, labels);
    nce_cluster_set_head(options, weight, bias);
    return NCE_OK;
}

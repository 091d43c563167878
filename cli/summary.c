/* The report of a fit. */
#include "report.h"

static size_t components(const nce_result *fit)
{
    return (size_t)nce_result_number(fit, "k");
}

static double value_of(const nce_result *fit, const char *name, size_t index)
{
    return nce_result_values(fit, name)[index];
}

/* In the list of all components' parameters, a name starts with its component. */
static json_t *parameters(const nce_result *fit, size_t first, size_t last, bool prefixed)
{
    const size_t count = nce_result_rows(fit, "parameters");
    json_t *list = json_array();
    for (size_t q = first * count; q < last * count; q++) {
        const char *name = nce_result_text(fit, "parameters", q % count);
        json_array_append_new(
            list, json_pack("{s:o, s:o, s:o, s:o, s:o}", "name",
                            prefixed ? json_sprintf("%zu:%s", q / count, name) : json_string(name),
                            "estimate", json_number(value_of(fit, "estimates", q)), "se",
                            json_number(value_of(fit, "standard_errors", q)), "lower",
                            json_number(value_of(fit, "lower", q)), "upper",
                            json_number(value_of(fit, "upper", q))));
    }
    return list;
}

static json_t *component(const nce_result *fit, size_t c)
{
    const bool alone = components(fit) == 1;
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "weight",
                     json_number(value_of(fit, "weights", c)), "weight_se",
                     json_number(alone ? 0 : value_of(fit, "weight_se", c)), "log_z",
                     json_number(value_of(fit, alone ? "log_z" : "component_log_z", c)), "log_z_se",
                     json_number(value_of(fit, alone ? "log_z_se" : "component_log_z_se", c)),
                     "parameters", parameters(fit, c, c + 1, false));
}

static json_t *covariance(const nce_result *fit)
{
    const size_t side = nce_result_rows(fit, "covariance");
    json_t *rows = side ? json_array() : json_null();
    for (size_t i = 0; i < side; i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < side; j++)
            json_array_append_new(row, json_number(value_of(fit, "covariance", i * side + j)));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *levels(const nce_result *fit)
{
    json_t *object = json_object();
    for (size_t j = 0; 2 * j < nce_result_rows(fit, "levels"); j++)
        if (*nce_result_text(fit, "levels", 2 * j))
            json_object_set_new(object, nce_result_text(fit, "columns", j),
                                json_pack("[o, o]",
                                          json_text(nce_result_text(fit, "levels", 2 * j)),
                                          json_text(nce_result_text(fit, "levels", 2 * j + 1))));
    return object;
}

static void add_method(json_t *object, const nce_result *fit)
{
    add_text(object, fit, "method");
    if (nce_result_rows(fit, "normalizer"))
        add_text(object, fit, "normalizer");
    if (nce_result_rows(fit, "effective_sample_size"))
        add_number(object, fit, "effective_sample_size");
    if (nce_result_rows(fit, "updates")) {
        add_whole(object, fit, "updates");
        add_number(object, fit, "step_size");
        add_number(object, fit, "acceptance");
    }
}

json_t *summary_as_json(const run *self)
{
    static const char *const numbers[] = {
        "ridge", "objective", "log_z", "log_z_se", "log_likelihood", "log_likelihood_se",
        "ncic1", "ncic2",     "level", NULL};
    const nce_result *fit = self->fit;
    const size_t k = components(fit);
    json_t *object = json_object();
    add_text(object, fit, "model");
    add_method(object, fit);
    json_object_set_new(object, "columns", json_texts(fit, "columns"));
    json_object_set_new(object, "domains", json_texts(fit, "domains"));
    json_object_set_new(object, "levels", levels(fit));
    add_whole(object, fit, "k");
    add_whole(object, fit, "rows");
    add_whole(object, fit, "rows_left_out");
    json_object_set_new(object, "noise", json_texts(fit, "noise"));
    add_whole(object, fit, "noise_rows");
    for (const char *const *name = numbers; *name; name++)
        add_number(object, fit, *name);
    json_object_set_new(object, "parameters", parameters(fit, 0, k, k > 1));
    if (self->options[OPTION_COVARIANCE])
        json_object_set_new(object, "covariance", covariance(fit));
    if (!self->options[OPTION_K])
        return object;
    json_t *list = json_array();
    for (size_t c = 0; c < k; c++)
        json_array_append_new(list, component(fit, c));
    json_object_set_new(object, "components", list);
    json_object_set_new(
        object, "estimated_errors",
        json_number(k > 1 ? nce_result_number(self->prediction, "estimated_errors") : 0));
    add_confusion(self, object);
    add_choices(self, object);
    return object;
}

void print_summary(const run *self)
{
    nce_write_summary(self->context, self->fit, stdout);
    if (components(self->fit) > 1)
        printf("Estimated errors: %.1f\n", nce_result_number(self->prediction, "estimated_errors"));
    print_confusion(self);
}

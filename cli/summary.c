/* The report of a fit. */
#include "report.h"

#include <math.h>
#include <string.h>

enum { MOST_PRINTED = 200 };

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

static void print_estimate(const char *name, int width, double estimate, double error)
{
    print_padded(name, width);
    print_number(estimate, 12, 6);
    print_number(error, 11, 4);
}

static void print_parameter(const nce_result *fit, const char *name, int width, size_t q)
{
    const double estimate = value_of(fit, "estimates", q),
                 error = value_of(fit, "standard_errors", q);
    const double z = estimate / error, p = erfc(fabs(z) / M_SQRT2);
    print_estimate(name, width, estimate, error);
    print_number(value_of(fit, "lower", q), 11, 5);
    print_number(value_of(fit, "upper", q), 11, 5);
    print_number(z, 8, 3);
    p < 2e-16 ? (void)printf(" %9s", "<2e-16") : print_number(p, 9, 2);
    puts(p < 0.001 ? " ***" : p < 0.01 ? " **" : p < 0.05 ? " *" : "");
}

static void print_component(const nce_result *fit, size_t c)
{
    const size_t count = nce_result_rows(fit, "parameters");
    const int width = widest_text(fit, "parameters", 6);
    const double tail = 50 * (1 - nce_result_number(fit, "level"));
    const bool alone = components(fit) == 1;
    alone ? printf("\nParameters:\n") : printf("\nComponent %zu:\n", c);
    printf("%*s %12s %11s %9.4g %% %9.4g %% %8s %9s\n", width, "", "Estimate", "Std. Error", tail,
           100 - tail, "z value", "Pr(>|z|)");
    for (size_t q = 0; q < count && q < MOST_PRINTED; q++)
        print_parameter(fit, nce_result_text(fit, "parameters", q), width, c * count + q);
    if (count > MOST_PRINTED)
        printf("... and %zu more, which --json lists\n", count - MOST_PRINTED);
    if (!alone) {
        print_estimate("weight", width, value_of(fit, "weights", c), value_of(fit, "weight_se", c));
        putchar('\n');
    }
    print_estimate("log Z", width, value_of(fit, alone ? "log_z" : "component_log_z", c),
                   value_of(fit, alone ? "log_z_se" : "component_log_z_se", c));
    putchar('\n');
}

static void print_setting(const nce_result *fit)
{
    const char *formula = nce_result_text(fit, "logp", 0),
               *inside = nce_result_text(fit, "inside", 0);
    const size_t cols = nce_result_rows(fit, "columns");
    fputs("Model: ", stdout);
    if (components(fit) > 1)
        printf("a mixture of %zu, each ", components(fit));
    print_padded(formula ? formula : nce_result_text(fit, "model", 0), 0);
    printf("\nData:  %.15g rows of ", nce_result_number(fit, "rows"));
    for (size_t j = 0; j < cols && j < 6; j++) {
        fputs(j ? ", " : "", stdout);
        print_padded(nce_result_text(fit, "columns", j), 0);
        printf(" (%s)", nce_result_text(fit, "domains", j));
    }
    if (cols > 6)
        printf(" and %zu more", cols - 6);
    fputs(inside ? ", inside " : "", stdout);
    print_padded(inside ? inside : "", 0);
    putchar('\n');
}

static void print_method(const nce_result *fit)
{
    if (strcmp(nce_result_text(fit, "method", 0), "nce") != 0) {
        printf("Method: %s", nce_result_text(fit, "method", 0));
        if (nce_result_rows(fit, "normalizer"))
            printf(", with Z by %s", nce_result_text(fit, "normalizer", 0));
        if (nce_result_rows(fit, "updates"))
            printf(", %.0f updates", nce_result_number(fit, "updates"));
        if (!isnan(nce_result_number(fit, "acceptance")))
            printf(", with leapfrogs of %.2g; %.0f%% of the steps were accepted",
                   nce_result_number(fit, "step_size"), 100 * nce_result_number(fit, "acceptance"));
        putchar('\n');
    }
    if (nce_result_rows(fit, "noise")) {
        printf("Noise: %.0f rows", nce_result_number(fit, "noise_rows"));
        for (size_t l = 0; nce_result_text(fit, "noise", l); l++)
            printf(", %s", nce_result_text(fit, "noise", l));
        if (nce_result_rows(fit, "effective_sample_size"))
            printf("; effective sample size %.0f", nce_result_number(fit, "effective_sample_size"));
        putchar('\n');
    }
    if (nce_result_number(fit, "ridge") > 0)
        printf("Ridge: %.4g\n", nce_result_number(fit, "ridge"));
}

static void print_covariance(const nce_result *fit)
{
    const size_t side = nce_result_rows(fit, "covariance"),
                 count = nce_result_rows(fit, "parameters");
    fputs(side ? "\nCovariance:\n" : "", stdout);
    for (size_t i = 0; i < side && count; i++) {
        print_padded(nce_result_text(fit, "parameters", i % count),
                     widest_text(fit, "parameters", 6));
        for (size_t j = 0; j < side; j++)
            print_number(value_of(fit, "covariance", i * side + j), 11, 4);
        putchar('\n');
    }
}

void print_summary(const run *self)
{
    static const char *const lines[][2] = {{"log_likelihood", "Log-likelihood"},
                                           {"log_likelihood_se", "  its error, as Z is estimated"},
                                           {"objective", "Objective"},
                                           {"ncic1", "NCIC1"},
                                           {"ncic2", "NCIC2"}};
    const nce_result *fit = self->fit;
    print_setting(fit);
    print_method(fit);
    print_choices(self);
    for (size_t c = 0; c < components(fit); c++)
        print_component(fit, c);
    print_covariance(fit);
    putchar('\n');
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        if (!isnan(nce_result_number(fit, lines[i][0])))
            printf("%s: %.2f\n", lines[i][1], nce_result_number(fit, lines[i][0]));
    if (components(fit) > 1)
        printf("Estimated errors: %.1f\n", nce_result_number(self->prediction, "estimated_errors"));
    print_confusion(self);
}

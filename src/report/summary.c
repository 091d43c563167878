/* A fit's table of estimates, in the manner of R. */
#include "text.h"

#include <math.h>
#include <nce/report.h>
#include <string.h>

enum { MOST_PRINTED = 200, MOST_LISTED = 6, MOST_EDGES = 20, MOST_DIFFERENCES = 5 };

static size_t components(const nce_result *fit)
{
    return (size_t)nce_result_number(fit, nce_key_k);
}

static double value_of(const nce_result *fit, const char *name, size_t index)
{
    return nce_result_values(fit, name)[index];
}

/* It has no one log Z to show. */
static bool is_conditional(const nce_result *fit)
{
    return nce_result_rows(fit, nce_key_given) || nce_result_rows(fit, nce_key_linear) ||
           nce_result_rows(fit, nce_key_pair);
}

static bool is_graph(const nce_result *fit)
{
    return nce_result_rows(fit, nce_key_base_fields) && nce_result_columns(fit, nce_key_edges) == 5;
}

/* A fit may come from a file. */
static bool is_whole(const nce_result *fit)
{
    const double k = nce_result_number(fit, nce_key_k),
                 count = (double)nce_result_rows(fit, nce_key_parameters);
    const double alone = k == 1, mixed = k > 1 ? k : 0;
    const struct {
        const char *name;
        double size;
    } needed[] = {
        {nce_key_estimates, k * count},
        {nce_key_standard_errors, k * count},
        {nce_key_lower, k * count},
        {nce_key_upper, k * count},
        {nce_key_log_z, alone},
        {nce_key_log_z_se, alone},
        {nce_key_weights, mixed},
        {nce_key_weight_se, mixed},
        {nce_key_component_log_z, mixed},
        {nce_key_component_log_z_se, mixed},
        {nce_key_p_values, nce_result_rows(fit, nce_key_p_values) ? k * count : 0},
        {nce_key_parameter_df, nce_result_rows(fit, nce_key_parameter_df) ? count * k : 0},
        {nce_key_derived_values, 4 * (double)nce_result_rows(fit, nce_key_derived)},
        {nce_key_test_values, 5 * (double)nce_result_rows(fit, nce_key_tests)},
        {nce_key_choices, 2 * (double)nce_result_rows(fit, nce_key_choices)}};
    bool whole =
        k >= 1 && nce_result_rows(fit, nce_key_given) < nce_result_rows(fit, nce_key_columns) &&
        nce_result_text(fit, nce_key_model, 0) && nce_result_text(fit, nce_key_method, 0) &&
        (count == 0 || nce_result_kind(fit, nce_key_parameters) == NCE_TEXTS) &&
        nce_result_kind(fit, nce_key_columns) == NCE_TEXTS &&
        nce_result_text(fit, nce_key_domains, nce_result_rows(fit, nce_key_columns) - 1);
    for (size_t i = 0; i < sizeof needed / sizeof *needed; i++) {
        const size_t size =
            nce_result_rows(fit, needed[i].name) * nce_result_columns(fit, needed[i].name);
        whole &= (nce_result_values(fit, needed[i].name) ? (double)size : 0) >= needed[i].size;
    }
    return whole;
}

static void print_estimate(FILE *out, const char *name, int width, double estimate, double error)
{
    print_padded(out, name, width);
    print_number(out, estimate, 12, 6);
    print_number(out, error, 11, 4);
}

static void print_p_value(FILE *out, double p)
{
    p < 2e-16 ? (void)fprintf(out, " %9s", "<2e-16") : print_number(out, p, 9, 2);
}

static void print_parameter(FILE *out, const nce_result *fit, const char *name, int width, size_t q)
{
    const double estimate = value_of(fit, nce_key_estimates, q),
                 error = value_of(fit, nce_key_standard_errors, q);
    const bool is_shrunk =
        q < nce_result_columns(fit, nce_key_unshrunk) && nce_result_values(fit, nce_key_unshrunk);
    const double z = (is_shrunk ? value_of(fit, nce_key_unshrunk, q) : estimate) / error,
                 p = nce_result_rows(fit, nce_key_p_values) ? value_of(fit, nce_key_p_values, q)
                                                            : erfc(fabs(z) / M_SQRT2);
    print_estimate(out, name, width, estimate, error);
    print_number(out, value_of(fit, nce_key_lower, q), 11, 5);
    print_number(out, value_of(fit, nce_key_upper, q), 11, 5);
    if (nce_result_rows(fit, nce_key_parameter_df))
        print_number(out, value_of(fit, nce_key_parameter_df, q), 6,
                     3 + 3 * (value_of(fit, nce_key_parameter_df, q) >= 999.5));
    print_number(out, z, 8, 3);
    print_p_value(out, p);
    fprintf(out, "%s\n", p < 0.001 ? " ***" : p < 0.01 ? " **" : p < 0.05 ? " *" : "");
}

static void print_component(FILE *out, const nce_result *fit, size_t c)
{
    const size_t count = nce_result_rows(fit, nce_key_parameters);
    const size_t most = is_graph(fit) && count > MOST_PRINTED ? MOST_LISTED : MOST_PRINTED;
    const int width = widest_text(fit, nce_key_parameters, 6);
    const double tail = 50 * (1 - nce_result_number(fit, nce_key_level));
    const bool alone = components(fit) == 1, has_df = nce_result_rows(fit, nce_key_parameter_df),
               by_t = has_df || nce_result_number(fit, nce_key_error_df) > 0 ||
                      nce_result_rows(fit, nce_key_groups);
    alone ? fprintf(out, "\nParameters:\n") : fprintf(out, "\nComponent %zu:\n", c);
    fprintf(out, "%*s %12s %11s %9.4g %% %9.4g %%%s %8s %9s\n", width, "", "Estimate", "Std. Error",
            tail, 100 - tail, has_df ? "     df" : "", by_t ? "t value" : "z value",
            by_t ? "Pr(>|t|)" : "Pr(>|z|)");
    for (size_t q = 0; q < count && q < most; q++)
        print_parameter(out, fit, nce_result_text(fit, nce_key_parameters, q), width,
                        c * count + q);
    if (count > most)
        fprintf(out, "... and %zu more, which the JSON report lists\n", count - most);
    if (is_conditional(fit))
        return;
    if (!alone) {
        print_estimate(out, "weight", width, value_of(fit, nce_key_weights, c),
                       value_of(fit, nce_key_weight_se, c));
        fputc('\n', out);
    }
    print_estimate(out, "log Z", width,
                   value_of(fit, alone ? nce_key_log_z : nce_key_component_log_z, c),
                   value_of(fit, alone ? nce_key_log_z_se : nce_key_component_log_z_se, c));
    if (isnan(nce_result_number(fit, nce_key_log_z)) &&
        nce_result_values(fit, nce_key_log_z_bounds) &&
        nce_result_rows(fit, nce_key_log_z_bounds) == 2)
        fprintf(out, "   between about %.2f and %.2f", value_of(fit, nce_key_log_z_bounds, 0),
                value_of(fit, nce_key_log_z_bounds, 1));
    fputc('\n', out);
}

/* A fit may come from a file. */
static void print_numbered(FILE *out, const nce_result *fit, const char *texts, double number,
                           int width)
{
    const char *name =
        number >= 0 && number < 1e9 ? nce_result_text(fit, texts, (size_t)number) : NULL;
    print_padded(out, name ? name : "", width);
}

static void print_differences(FILE *out, const nce_result *fit)
{
    const size_t groups = nce_result_rows(fit, nce_key_by_groups),
                 count = nce_result_rows(fit, nce_key_by_edges);
    const int width = widest_text(fit, nce_key_columns, 1) + 1,
              named = widest_text(fit, nce_key_by_groups, 5) + 1;
    const double *line = nce_result_values(fit, nce_key_by_edges);
    if (!groups || nce_result_rows(fit, nce_key_by_rows) != groups ||
        !nce_result_values(fit, nce_key_by_rows) || !line ||
        nce_result_columns(fit, nce_key_by_edges) != 7)
        return;
    fputs("\nGroups:", out);
    for (size_t g = 0; g < groups; g++) {
        fputs(g ? ", " : " ", out);
        print_numbered(out, fit, nce_key_by_groups, (double)g, 0);
        fprintf(out, " (%.15g rows)", value_of(fit, nce_key_by_rows, g));
    }
    fprintf(out, "\nTest that no edge differs between them: p = %.2g\n%*s %12s %11s %9s %14s\n",
            nce_result_number(fit, nce_key_by_p), 2 * width + named, "", "Strength", "Std. Error",
            "p", "p (difference)");
    for (size_t e = 0; e < count && e < MOST_DIFFERENCES * groups; e++, line += 7) {
        for (size_t t = 0; t < 3; t++)
            print_numbered(out, fit, t < 2 ? nce_key_columns : nce_key_by_groups, line[t],
                           t < 2 ? width : named);
        print_number(out, line[3], 12, 4);
        print_number(out, line[4], 11, 4);
        print_p_value(out, line[5]);
        fputs("     ", out);
        print_p_value(out, line[6]);
        fputc('\n', out);
    }
    if (count > MOST_DIFFERENCES * groups)
        fputs("... and those that differ less, which --edges lists\n", out);
}

static void print_edges(FILE *out, const nce_result *fit)
{
    const size_t count = nce_result_rows(fit, nce_key_edges);
    const int width = widest_text(fit, nce_key_columns, 1) + 1;
    const double *edge = nce_result_values(fit, nce_key_edges);
    fprintf(out, "\nEdges%s: %zu\n%*s %12s %11s %9s\n",
            nce_result_rows(fit, nce_key_lasso) ? " that the lasso keeps" : "", count, 2 * width,
            "", "Strength", "Std. Error", "p");
    for (size_t e = 0; e < count && e < MOST_EDGES; e++, edge += 5) {
        for (size_t t = 0; t < 2; t++)
            print_numbered(out, fit, nce_key_columns, edge[t], width);
        print_number(out, edge[2], 12, 4);
        print_number(out, edge[3], 11, 4);
        print_p_value(out, edge[4]);
        fputc('\n', out);
    }
    if (count > MOST_EDGES)
        fprintf(out, "... and %zu weaker ones, which --edges lists\n", count - MOST_EDGES);
}

static void print_columns(FILE *out, const nce_result *fit, size_t first, size_t end,
                          bool with_domains)
{
    for (size_t j = first; j < end && j < first + MOST_LISTED; j++) {
        fputs(j > first ? ", " : "", out);
        print_padded(out, nce_result_text(fit, nce_key_columns, j), 0);
        if (with_domains)
            fprintf(out, " (%s)", nce_result_text(fit, nce_key_domains, j));
    }
    if (end > first + MOST_LISTED)
        fprintf(out, " and %zu more", end - first - MOST_LISTED);
}

/* Prints a text of the fit after some words, if it has that text. */
static void print_entry(FILE *out, const nce_result *fit, const char *before, const char *name)
{
    const char *text = nce_result_text(fit, name, 0);
    fputs(text ? before : "", out);
    print_padded(out, text ? text : "", 0);
}

static void print_gaps(FILE *out, const nce_result *fit)
{
    if (nce_result_rows(fit, nce_key_incomplete_rows))
        fprintf(out,
                "Gaps:  %.0f cells of %.0f rows are missing, and those rows count by their other "
                "cells.\n"
                "       That assumes that the chance of a gap depends only on observed cells "
                "(missing at random).\n",
                nce_result_number(fit, nce_key_missing_cells),
                nce_result_number(fit, nce_key_incomplete_rows));
}

static void print_kinds(FILE *out, const nce_result *fit)
{
    static const char *const kinds[] = {"binary", "ordinal", "category", "count", ""};
    const size_t cols = nce_result_rows(fit, nce_key_columns), count = sizeof kinds / sizeof *kinds;
    for (size_t k = 0; k < count; k++) {
        size_t printed = 0;
        for (size_t j = 0; j < cols; j++) {
            size_t own = 0;
            while (strncmp(nce_result_text(fit, nce_key_domains, j), kinds[own],
                           strlen(kinds[own])) != 0)
                own++;
            if (own != k)
                continue;
            printed++ ? (void)fputs(", ", out)
                      : (void)fprintf(out, "       %s: ", *kinds[k] ? kinds[k] : "continuous");
            print_padded(out, nce_result_text(fit, nce_key_columns, j), 0);
        }
        fputs(printed ? "\n" : "", out);
    }
    fputs("       Unless --domain says otherwise, words are categories, up to 11 whole numbers are "
          "ordinal,\n"
          "       others under 64 are counts, and the rest are real.\n",
          out);
}

static void print_pattern(FILE *out, const nce_result *fit)
{
    const bool interacts = nce_result_rows(fit, nce_key_pair);
    fprintf(out, "Model: a %s process", interacts ? "Gibbs" : "Poisson");
    print_entry(out, fit, ", with the log intensity ", nce_key_linear);
    print_entry(out, fit, "\n       and the interaction ", nce_key_interaction);
    if (nce_result_rows(fit, nce_key_range)) {
        print_entry(out, fit, "\n       and the term ", nce_key_pair);
        fprintf(out, " for each pair within %g", nce_result_number(fit, nce_key_range));
    }
    print_entry(out, fit, "\n       holding ", nce_key_fix);
    fprintf(out, "\nData:  %.0f points in an area of %.6g", nce_result_number(fit, nce_key_rows),
            nce_result_number(fit, nce_key_window_area));
    for (size_t c = 0; nce_result_text(fit, nce_key_mark_values, c); c++) {
        c ? (void)fputs(", ", out) : print_entry(out, fit, ", marked by ", nce_key_marks);
        fputs(c ? "" : ": ", out);
        print_padded(out, nce_result_text(fit, nce_key_mark_values, c), 0);
    }
    if (nce_result_number(fit, nce_key_margin) > 0)
        fprintf(
            out,
            "\n       given %.0f more in a margin of %g. Likelihoods compare only at one margin",
            nce_result_number(fit, nce_key_margin_points), nce_result_number(fit, nce_key_margin));
    fputc('\n', out);
}

static void print_setting(FILE *out, const nce_result *fit)
{
    const size_t cols = nce_result_rows(fit, nce_key_columns),
                 responses = cols - nce_result_rows(fit, nce_key_given);
    fprintf(out, "Model: the %sdensity of ", responses == cols && cols > 1 ? "joint " : "");
    print_columns(out, fit, 0, responses, false);
    fputs(responses < cols ? " given " : "", out);
    print_columns(out, fit, responses, cols, false);
    fputs(": ", out);
    if (components(fit) > 1)
        fprintf(out, "a mixture of %zu, each ", components(fit));
    print_entry(out, fit, "", nce_result_rows(fit, nce_key_logp) ? nce_key_logp : nce_key_model);
    print_entry(out, fit, " for each cell,\n       and for each pair of neighbours ", nce_key_pair);
    print_entry(out, fit, "\n       with ", nce_key_linear);
    print_entry(out, fit, "\n       holding ", nce_key_fix);
    const bool reweighted = nce_result_rows(fit, nce_key_reweight);
    fprintf(out, "\nData:  %.15g rows of ",
            nce_result_number(fit, reweighted ? nce_key_unweighted_rows : nce_key_rows));
    print_columns(out, fit, 0, responses, !nce_result_rows(fit, nce_key_alphabet));
    print_entry(out, fit, ", in the letters ", nce_key_alphabet);
    if (reweighted)
        fprintf(out, "\n       which weigh as %.1f, at an identity of %g",
                nce_result_number(fit, nce_key_rows), nce_result_number(fit, nce_key_reweight));
    if (nce_result_rows(fit, nce_key_pairs))
        fprintf(out, ", with %.0f pairs of neighbours", nce_result_number(fit, nce_key_pairs));
    if (nce_result_rows(fit, nce_key_pairs) && nce_result_rows(fit, nce_key_missing_cells))
        fprintf(out, "\n       and %.0f more cells that are taken as missing at random",
                nce_result_number(fit, nce_key_missing_cells));
    print_entry(out, fit, ", inside ", nce_key_inside);
    if (nce_result_rows(fit, nce_key_censored_rows))
        fprintf(out, ", of which %.0f are censored", nce_result_number(fit, nce_key_censored_rows));
    print_entry(out, fit, ", on the right where ", nce_key_right_censored);
    print_entry(out, fit, ", on the left where ", nce_key_left_censored);
    print_entry(out, fit, ", with the sampling weights ", nce_key_sampling_weights_column);
    if (nce_result_rows(fit, nce_key_groups))
        fprintf(out, ", in %.0f groups", nce_result_number(fit, nce_key_groups));
    print_entry(out, fit, " by ", nce_key_groups_column);
    fputc('\n', out);
    print_gaps(out, fit);
    if (strcmp(nce_result_text(fit, nce_key_model, 0), "mixed") == 0)
        print_kinds(out, fit);
    for (size_t j = 0; j < cols && nce_result_text(fit, nce_key_levels, 2 * j + 1); j++) {
        const char *words[] = {"       ",     nce_result_text(fit, nce_key_columns, j),
                               ": ",          nce_result_text(fit, nce_key_levels, 2 * j + 1),
                               " is 1, and ", nce_result_text(fit, nce_key_levels, 2 * j),
                               " is 0"};
        for (size_t w = 0; *words[3] && w < sizeof words / sizeof *words; w++)
            print_padded(out, words[w], 0);
        fputs(*words[3] ? "\n" : "", out);
    }
}

static void print_method(FILE *out, const nce_result *fit)
{
    print_entry(out, fit, "Method: ", nce_key_method);
    print_entry(out, fit, ", with Z by ", nce_key_normalizer);
    if (nce_result_rows(fit, nce_key_updates))
        fprintf(out, ", %.0f updates", nce_result_number(fit, nce_key_updates));
    if (!isnan(nce_result_number(fit, nce_key_acceptance)))
        fprintf(out, ", with leapfrogs of %.2g; %.0f%% of the steps were accepted",
                nce_result_number(fit, nce_key_step_size),
                100 * nce_result_number(fit, nce_key_acceptance));
    fputc('\n', out);
    if (nce_result_rows(fit, nce_key_noise)) {
        fprintf(out, "Noise: %.0f rows", nce_result_number(fit, nce_key_noise_rows));
        for (size_t l = 0; nce_result_text(fit, nce_key_noise, l); l++) {
            fputs(", ", out);
            print_padded(out, nce_result_text(fit, nce_key_noise, l), 0);
        }
        if (nce_result_rows(fit, nce_key_effective_sample_size))
            fprintf(out, "; effective sample size %.0f",
                    nce_result_number(fit, nce_key_effective_sample_size));
        if (nce_result_rows(fit, nce_key_monte_carlo_error))
            fprintf(out, "; Monte Carlo error %.2f standard errors",
                    nce_result_number(fit, nce_key_monte_carlo_error));
        fputc('\n', out);
    }
    for (size_t i = 0; nce_result_text(fit, nce_key_source_densities, i); i++) {
        fputs(i ? ", " : "Sources: ", out);
        print_padded(out, nce_result_text(fit, nce_key_source_densities, i), 0);
        fputs(nce_result_text(fit, nce_key_source_densities, i + 1) ? "" : "\n", out);
    }
    if (nce_result_number(fit, nce_key_ridge) > 0)
        fprintf(out, "Ridge: %.4g%s%s\n", nce_result_number(fit, nce_key_ridge),
                nce_result_rows(fit, nce_key_ridge_tails) ? ", with heavy tails" : "",
                nce_result_rows(fit, nce_key_unshrunk)
                    ? "; the errors, intervals and edges are those of a fit without it"
                    : "");
    if (nce_result_rows(fit, nce_key_lasso))
        fprintf(out, "Lasso: %.4g\n", nce_result_number(fit, nce_key_lasso));
}

static void print_derived(FILE *out, const nce_result *fit)
{
    const int width = widest_text(fit, nce_key_derived, widest_text(fit, nce_key_parameters, 6));
    for (size_t d = 0; nce_result_text(fit, nce_key_derived, d); d++) {
        const double *values = nce_result_values(fit, nce_key_derived_values) + 4 * d;
        fputs(d ? "" : "\nDerived:\n", out);
        print_estimate(out, nce_result_text(fit, nce_key_derived, d), width, values[0], values[1]);
        print_number(out, values[2], 11, 5);
        print_number(out, values[3], 11, 5);
        fputc('\n', out);
    }
}

static void print_tests(FILE *out, const nce_result *fit)
{
    const int width = widest_text(fit, nce_key_tests, 6);
    for (size_t t = 0; nce_result_text(fit, nce_key_tests, t); t++) {
        const double *values = nce_result_values(fit, nce_key_test_values) + 5 * t;
        if (t == 0)
            fprintf(out, "\nTests:\n%*s %4s %11s %9s %16s %9s\n", width, "", "df", "Wald", "p",
                    "Likelihood ratio", "p");
        print_padded(out, nce_result_text(fit, nce_key_tests, t), width);
        print_number(out, values[0], 4, 4);
        print_number(out, values[1], 11, 4);
        print_p_value(out, values[2]);
        print_number(out, values[3], 16, 4);
        print_p_value(out, values[4]);
        fputc('\n', out);
    }
}

static void print_check(FILE *out, const nce_result *fit)
{
    const char *remark = nce_result_text(fit, nce_key_check_remark, 0);
    const double p = nce_result_number(fit, nce_key_check_p);
    if (!remark)
        return;
    fputs("Check of fit: ", out);
    if (isnan(p))
        fputs("none, as ", out);
    else if (nce_result_rows(fit, nce_key_simulations))
        fprintf(out, "among %.0f simulations", nce_result_number(fit, nce_key_simulations));
    else
        fprintf(out, "χ² = %.1f on %.0f df", nce_result_number(fit, nce_key_check_statistic),
                nce_result_number(fit, nce_key_check_df));
    if (!isnan(p))
        fprintf(out, ", p %s %.2g. %s", p < 2e-16 ? "<" : "=", fmax(p, 2e-16),
                p < 0.05 ? "The data differ from the model, above all here:\n  "
                         : "The data look like the model's own samples.");
    print_padded(out, p >= 0.05 ? "" : remark, 0);
    fputc('\n', out);
}

nce_status nce_write_summary(nce_context *context, const nce_result *fit, FILE *out)
{
    if (!is_whole(fit))
        return NCE_FAIL(context, NCE_ERROR_INPUT, "a summary needs a whole result of nce fit");
    static const char *const lines[][2] = {
        {nce_key_log_likelihood, "Log-likelihood"},
        {nce_key_log_likelihood_se, "  its error, as Z is estimated"},
        {nce_key_aic, "AIC"},
        {nce_key_bic, "BIC"},
        {nce_key_objective, "Objective"},
        {nce_key_ncic1, "NCIC1"},
        {nce_key_ncic2, "NCIC2"}};
    (nce_result_rows(fit, nce_key_window) ? print_pattern : print_setting)(out, fit);
    print_method(out, fit);
    print_choices(out, fit);
    for (size_t c = 0; c < components(fit); c++)
        print_component(out, fit, c);
    if (is_graph(fit))
        print_edges(out, fit);
    print_differences(out, fit);
    print_derived(out, fit);
    print_tests(out, fit);
    fputc('\n', out);
    /* With an exact Z, the last three add nothing to the others. */
    for (size_t i = 0;
         i < sizeof lines / sizeof *lines - (nce_result_rows(fit, nce_key_normalizer) ? 3 : 0); i++)
        if (!isnan(nce_result_number(fit, lines[i][0])))
            fprintf(out, "%s: %.2f\n", lines[i][1], nce_result_number(fit, lines[i][0]));
    print_check(out, fit);
    return NCE_OK;
}

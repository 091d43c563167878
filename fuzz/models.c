/* The text of a model is parsed in full only when it is used, so these targets use it briefly. */
#include "fuzz.h"

#include <math.h>
#include <nce/report.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 200, COLUMNS = 16, STEPS = 40 };

static bool has_steps_left(void *steps, const char *stage, double done)
{
    (void)stage, (void)done;
    return ++*(size_t *)steps < STEPS;
}

/* Values between 0 and 1. */
static nce_table *new_table(nce_context *context, size_t rows, size_t cols)
{
    static double values[ROWS * COLUMNS];
    for (size_t i = values[0] == 0 ? 0 : SIZE_MAX; i < (size_t)ROWS * COLUMNS; i++)
        values[i] = fmod(0.3 + sqrt(2) * (double)(i * i), 1);
    nce_table *table;
    if (nce_table_new(context, "rows", values, NCE_FLOAT64, rows, cols, &table) != NCE_OK)
        abort();
    return table;
}

static const char *next_line(char **text)
{
    const char *line = strsep(text, "\n");
    return line && *line ? line : NULL;
}

/* The lines are --logp, --params, --bounds, --domain, --inside, --columns and --vector. */
void fuzz_formula(const fuzz_input *input)
{
    char *text = input->bytes;
    size_t steps = STEPS - 12;
    nce_context_set_progress(input->context, has_steps_left, &steps);
    nce_fit_options *options = nce_fit_options_new();
    const char *formula = next_line(&text), *parameters = next_line(&text);
    nce_fit_set_formula(options, formula, parameters);
    nce_fit_set_bounds(options, next_line(&text));
    const char *domain = next_line(&text), *inside = next_line(&text);
    nce_fit_set_domain(options, domain, inside);
    nce_fit_set_columns(options, next_line(&text));
    const char *vectors = next_line(&text);
    if (vectors)
        succeeded(input, nce_set_option(input->context, options, "vector", vectors));
    nce_fit_set_noise(options, "gaussian");
    nce_fit_set_noise_ratio(options, 1);
    nce_fit_set_restarts(options, 1);
    nce_table *table = new_table(input->context, 16, 3);
    nce_result *fit;
    succeeded(input, nce_table_set_column_names(input->context, table,
                                                (const char *[]){"x", "y", "wait time"}));
    succeeded(input, nce_fit(input->context, options, table, &fit));
    nce_result_free(fit);
    nce_table_free(table);
    nce_fit_options_free(options);
}

static nce_status give_picture(void *user, nce_context *context, size_t index, nce_table **picture)
{
    (void)user, (void)index;
    *picture = new_table(context, COLUMNS, COLUMNS);
    return NCE_OK;
}

static nce_status predict(nce_context *context, const nce_result *fit, nce_result **prediction)
{
    if (nce_result_rows(fit, "intensity"))
        return nce_predict_pictures(context, fit, give_picture, NULL, 1, prediction);
    const size_t channels = nce_result_rows(fit, "channels");
    const size_t cols = channels ? channels : nce_result_rows(fit, "centre");
    nce_table *table = new_table(context, channels ? ROWS : 8, cols % COLUMNS);
    if (!channels) {
        const nce_status status = nce_predict(context, fit, table, prediction);
        nce_table_free(table);
        return status;
    }
    nce_recording *recording;
    NCE_TRY(nce_recording_of_table(context, table, 64, &recording));
    const nce_status status =
        nce_predict_states(context, fit, (const nce_recording *[]){recording}, 1, true, prediction);
    nce_recording_free(recording);
    return status;
}

void fuzz_model(const fuzz_input *input)
{
    nce_context *context = input->context;
    nce_result *fit, *prediction = NULL, *sample;
    size_t steps = 0;
    if (!succeeded(input, nce_read_model(context, input->path, &fit)))
        return;
    nce_context_set_progress(context, has_steps_left, &steps);
    if (succeeded(input, predict(context, fit, &prediction)))
        succeeded(input, nce_write_prediction(context, prediction, true, input->sink));
    steps = STEPS - 4;
    if (succeeded(input, nce_sample(context, fit, 2, &sample)))
        succeeded(input, nce_write_sample(context, sample, input->sink));
    succeeded(input, nce_write_summary(context, fit, input->sink));
    succeeded(input, nce_write_filters(context, fit, input->sink));
    nce_result_free(sample);
    nce_result_free(prediction);
    nce_result_free(fit);
}

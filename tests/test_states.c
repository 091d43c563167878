/* The network of time-contrastive learning against its formula, and the filter against sines. */
#include "support.h"

#include "estimators/objective.h"
#include "models/maxout.h"
#include "preprocess/signals.h"

#include <nce/nce.h>

enum { COLS = 7, ROWS = 150, COMPONENTS = 5, HIDDEN = 16, LAYERS = 2, CLASSES = 6 };

static double plain_loss(const double *theta, const double *row, size_t label)
{
    double x[HIDDEN], next[HIDDEN], total = 0, own = 0;
    memcpy(x, row, COLS * sizeof *x);
    for (size_t l = 0, inputs = COLS; l <= LAYERS; l++, inputs = HIDDEN) {
        const size_t units = l < LAYERS ? HIDDEN : COMPONENTS,
                     width = l < LAYERS ? 2 * units : units;
        double sums[2 * HIDDEN] = {0};
        for (size_t j = 0; j <= inputs; j++)
            for (size_t u = 0; u < width; u++)
                sums[u] += *theta++ * (j < inputs ? x[j] : 1);
        for (size_t u = 0; u < units; u++)
            next[u] = l < LAYERS ? fmax(sums[u], sums[units + u]) : fabs(sums[u]);
        memcpy(x, next, units * sizeof *x);
    }
    for (size_t c = 0; c < CLASSES; c++) {
        double logit = 0;
        for (size_t u = 0; u <= COMPONENTS; u++)
            logit += *theta++ * (u < COMPONENTS ? x[u] : 1);
        total += exp(logit);
        own = c == label ? logit : own;
    }
    return log(total) - own;
}

static double total_loss(const double *theta, const double *rows, const size_t *labels)
{
    double loss = 0;
    for (size_t i = 0; i < ROWS; i++)
        loss += plain_loss(theta, rows + i * COLS, labels[i]);
    return loss;
}

static void network_follows_its_formula(void **state)
{
    (void)state;
    nce_model model;
    assert_ok(nce_model_new(
        context, &(nce_definition){&nce_maxout, COLS, COMPONENTS, LAYERS, .classes = CLASSES}, 1,
        &model));
    double *rows = new_normals((size_t)ROWS * COLS, 1), *theta = new_normals(model.size, 0.3),
           *sums = new_doubles(model.size + 1);
    size_t labels[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        labels[i] = i % CLASSES;
    nce_table table = {"rows", (char *)rows, NCE_FLOAT64, .rows = ROWS, .cols = COLS};
    nce_table_set_strides(&table, COLS * sizeof *rows, sizeof *rows);
    nce_source source = nce_source_of_table(&table, NCE_FEATURES, (float *)new_doubles(COLS), 1);
    source.labels = labels;
    for (size_t v = 0; nce_kernels_available(v); v++) {
        context->kernels = nce_kernels_available(v);
        assert_ok(nce_objective_evaluate(
            context, &(nce_objective){&model, &nce_multinomial, &source, 1}, theta, 1, sums));
        const double loss = total_loss(theta, rows, labels), step = 1e-7;
        assert_close(sums[0], loss, 1e-5);
        for (size_t j = 0; j < model.size; j++) {
            theta[j] += step;
            assert_close(sums[1 + j], (total_loss(theta, rows, labels) - loss) / step, 1e-3);
            theta[j] -= step;
        }
    }
}

static const double HERTZ[] = {1, 4, 10.3, 22, 30, 50, 117}, GAINS[] = {0, 0.5, 1, 1, 0.5, 0, 0};
enum { SINES = NCE_LENGTH(HERTZ), SECONDS = 12 };

/* Each rides on a large offset that drifts. */
static void read_sines(void *rate, size_t channel, size_t first, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++) {
        const double time = (double)(first + i) / *(double *)rate;
        values[i] = 300 + time + sin(2 * M_PI * HERTZ[channel] * time + 1);
    }
}

static void keep_block(const void *table, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_table *rows = table;
    for (size_t i = 0; i < block->rows; i++)
        memcpy((char *)nce_table_cell(rows, block->first + i, 0),
               (const float *)block->values + i * block->stride, SINES * sizeof(float));
}

/* The second rate is no multiple of the working one. */
static void filter_keeps_the_band_and_the_phase(void **state)
{
    (void)state;
    double rates[] = {250, 1017.25};
    nce_recording *recordings[2];
    for (size_t r = 0; r < 2; r++) {
        assert_ok(nce_recording_new(context, "sines", read_sines, NULL, &rates[r], &recordings[r]));
        for (size_t j = 0; j < SINES; j++)
            assert_ok(nce_recording_add_channel(context, recordings[r],
                                                (char[]){(char)('a' + j), 0}, "", rates[r],
                                                (size_t)(SECONDS * rates[r])));
    }
    nce_signals signals = {.low = 4, .high = 30};
    nce_source source;
    nce_table rows;
    assert_ok(nce_open_tracks(context, (const nce_recording *const *)recordings, 2, &signals));
    assert_ok(nce_choose_channels(context, &signals, NULL, NULL));
    assert_close(signals.rate = nce_working_rate(&signals), 125, 0);
    assert_ok(nce_measure_channels(context, &signals));
    assert_ok(nce_find_spans(context, &signals));
    assert_ok(nce_filtered_source(context, &signals, &source));
    assert_ok(nce_table_of_floats(context, "rows", signals.rows, SINES, &rows));
    assert_ok(nce_run(context, &(nce_job){keep_block, &rows, .has_side_effects = true}, &source, 1,
                      NULL));
    for (size_t r = 0; r < 2; r++) {
        assert_int_equal(signals.tracks[r].rows, 125 * SECONDS);
        for (size_t i = 64; i < 125 * SECONDS - 64; i++)
            for (size_t j = 0; j < SINES; j++)
                assert_close(nce_table_value(&rows, signals.tracks[r].row + i, j) /
                                 signals.gains[j],
                             GAINS[j] * sin(2 * M_PI * HERTZ[j] * (double)i / 125 + 1), 4e-3);
        nce_recording_free(recordings[r]);
    }
}

static void a_readers_remark_stays_with_its_recording(void **state)
{
    (void)state;
    double *values = new_normals((size_t)3 * ROWS, 1);
    for (size_t i = 0; i < ROWS; i++)
        values[3 * i] = (double)i;
    nce_context *own = nce_context_new();
    nce_table *table;
    nce_recording *recording;
    nce_result *info;
    assert_ok(nce_table_new(own, "rows", values, NCE_FLOAT64, ROWS, 3, &table));
    assert_ok(nce_table_set_column_names(own, table, (const char *[]){"id", "a", "b"}));
    assert_ok(nce_recording_of_table(own, table, 100, &recording));
    assert_ok(nce_info(own, &info));
    assert_int_equal(nce_result_rows(info, nce_key_warnings), 0);
    assert_ok(nce_open_tracks(context, (const nce_recording *[]){recording}, 1, &(nce_signals){0}));
    assert_non_null(strstr(nce_result_text(context->result, nce_key_warnings, 0), "column 'id'"));
    nce_result_free(info);
    nce_recording_free(recording);
    nce_context_free(own);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(network_follows_its_formula),
                                       TEST(filter_keeps_the_band_and_the_phase),
                                       TEST(a_readers_remark_stays_with_its_recording)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The states' shares, dwell times and transitions. A place is a recording, or past the last, all.
 */
#include "report.h"

#include <math.h>

static const double *values_at(const run *self, const char *name, size_t place)
{
    const size_t rows = nce_result_rows(self->prediction, name) / (self->recording_count + 1);
    return nce_result_values(self->prediction, name) +
           place * rows * nce_result_columns(self->prediction, name);
}

static void add_place(const run *self, json_t *object, size_t place)
{
    const size_t k = nce_result_columns(self->prediction, nce_key_shares);
    json_t *states = json_array(), *transitions = json_array();
    for (size_t c = 0; c < k; c++) {
        json_array_append_new(
            states,
            json_pack(
                "{s:o, s:o, s:o}", "share", json_number(values_at(self, nce_key_shares, place)[c]),
                "dwell_seconds", json_number(values_at(self, nce_key_dwell_seconds, place)[c]),
                "switching_rate", json_number(values_at(self, nce_key_switching_rates, place)[c])));
        json_array_append_new(transitions,
                              json_wholes(values_at(self, nce_key_transitions, place) + c * k, k));
    }
    json_object_set_new(object, "states", states);
    json_object_set_new(object, "transitions", transitions);
    json_object_set_new(object, "entropy", json_number(*values_at(self, nce_key_entropy, place)));
    json_object_set_new(object, "lag1_correlation",
                        json_number(*values_at(self, nce_key_lag1_correlation, place)));
}

/* The name of the one recording in which a state lives, or NULL. */
static const char *home_of(const nce_result *result, size_t state)
{
    const double home = nce_result_values(result, nce_key_only_in)[state];
    return isnan(home) ? NULL : nce_result_text(result, nce_key_recordings, (size_t)home);
}

static void add_descriptions(const nce_result *result, json_t *states)
{
    json_auto_t *power = json_entry(result, nce_key_power);
    json_auto_t *spectra = json_entry(result, nce_key_spectra);
    for (size_t c = 0; c < json_array_size(states); c++) {
        json_object_set(json_array_get(states, c), "power", json_array_get(power, c));
        json_object_set(json_array_get(states, c), "spectrum", json_array_get(spectra, c));
        json_object_set_new(json_array_get(states, c), "only_in",
                            home_of(result, c) ? json_text(home_of(result, c)) : json_null());
    }
}

void add_dynamics(const run *self, json_t *report)
{
    const nce_result *result = self->prediction;
    json_t *files = json_array();
    for (size_t r = 0; r < self->recording_count; r++) {
        json_t *file =
            json_pack("{s:o, s:o, s:o, s:o}", "file",
                      json_text(nce_result_text(result, nce_key_recordings, r)), "rate",
                      json_number(nce_result_values(result, nce_key_rates)[r]), "samples",
                      json_whole(nce_result_values(result, nce_key_samples)[r]), "left_out",
                      json_whole(nce_result_values(result, nce_key_left_out)[r]));
        add_place(self, file, r);
        json_array_append_new(files, file);
    }
    json_object_set_new(report, "rows",
                        json_whole((double)nce_result_rows(result, nce_key_cluster)));
    ADD_ENTRIES(report, result, nce_key_estimated_errors);
    add_confusion(self, report);
    add_place(self, report, self->recording_count);
    add_descriptions(result, json_object_get(report, "states"));
    ADD_ENTRIES(report, result, nce_key_frequencies);
    json_object_set_new(report, "files", files);
}

static void print_place(const run *self, size_t place)
{
    const size_t k = nce_result_columns(self->prediction, nce_key_shares);
    putchar('\n');
    print_padded(stdout,
                 place < self->recording_count
                     ? nce_result_text(self->prediction, nce_key_recordings, place)
                     : "All together",
                 0);
    printf(": entropy %.2f bits, lag-1 correlation", *values_at(self, nce_key_entropy, place));
    print_number(stdout, *values_at(self, nce_key_lag1_correlation, place), 0, 3);
    printf("\nstate   share  dwell (s)  transitions to");
    for (size_t c = 0; c < k; c++)
        printf(c ? " %5zu" : " %zu", c);
    for (size_t c = 0; c < k; c++) {
        printf("\n%5zu %6.1f%%", c, 100 * values_at(self, nce_key_shares, place)[c]);
        print_number(stdout, values_at(self, nce_key_dwell_seconds, place)[c], 10, 3);
        for (size_t to = 0; to < k; to++)
            to == c ? printf(" %*s", to ? 5 : 17, "-")
                    : printf(" %*.0f", to ? 5 : 17,
                             values_at(self, nce_key_transitions, place)[c * k + to]);
    }
    putchar('\n');
}

/* The channels in which a state has the most power, against their mean. */
static void print_channels(const run *self, size_t state)
{
    double last = INFINITY;
    for (size_t shown = 0; shown < 4; shown++) {
        size_t best = SIZE_MAX;
        double highest = 0;
        for (size_t j = 0; j < nce_result_columns(self->prediction, nce_key_power); j++) {
            const double own = relative_power(self->prediction, state, j);
            best = own > highest && own < last ? j : best;
            highest = best == j ? own : highest;
        }
        if (best == SIZE_MAX)
            return;
        fputs(shown ? ", " : "", stdout);
        print_padded(stdout, nce_result_text(self->fit, nce_key_channels, best), 0);
        printf(" %.2f", last = highest);
    }
}

static void print_descriptions(const run *self)
{
    const size_t count = nce_result_columns(self->prediction, nce_key_spectra);
    printf("\nstate  peak (Hz)  most power, against each channel's mean\n");
    for (size_t c = 0; c < nce_result_rows(self->prediction, nce_key_spectra); c++) {
        const double *spectrum = nce_result_values(self->prediction, nce_key_spectra) + c * count;
        size_t peak = 0;
        if (values_at(self, nce_key_shares, self->recording_count)[c] == 0)
            continue;
        for (size_t f = 0; f < count; f++)
            peak = spectrum[f] > spectrum[peak] ? f : peak;
        printf("%5zu %10.3g  ", c, nce_result_values(self->prediction, nce_key_frequencies)[peak]);
        print_channels(self, c);
        putchar('\n');
    }
}

/* Whether each of several recordings is nearly all in one state. */
static bool are_all_steady(const run *self)
{
    const size_t k = nce_result_columns(self->prediction, nce_key_shares);
    size_t steady = 0;
    for (size_t t = 0; t < k * self->recording_count; t++)
        steady += values_at(self, nce_key_shares, 0)[t] > 0.95;
    return k > 1 && steady > 1 && steady == self->recording_count;
}

void print_dynamics(const run *self)
{
    if (nce_result_number(self->fit, nce_key_k) == 1 &&
        !isnan(nce_result_number(self->fit, nce_key_carry_over))) {
        puts("\nThe model has no states.");
        return;
    }
    const double errors = nce_result_number(self->prediction, nce_key_estimated_errors);
    double used = (double)nce_result_rows(self->prediction, nce_key_cluster);
    for (size_t r = 0; r < self->recording_count; r++) {
        used -= nce_result_values(self->prediction, nce_key_left_out)[r];
        print_place(self, r);
    }
    if (self->recording_count > 1)
        print_place(self, self->recording_count);
    print_descriptions(self);
    for (size_t c = 0; c < nce_result_rows(self->prediction, nce_key_only_in); c++)
        if (home_of(self->prediction, c)) {
            printf("\nState %zu lives in only one recording: ", c);
            print_padded(stdout, home_of(self->prediction, c), 0);
            putchar('\n');
        }
    if (are_all_steady(self))
        puts("\nNo recording changes its state, so the states may only tell the recordings apart.");
    if (!isnan(errors))
        printf("\nEstimated errors: %.0f of %.0f samples (%.1f%%)\n", errors, used,
               100 * errors / used);
    print_confusion(self);
}

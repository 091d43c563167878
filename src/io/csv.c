/* Results as CSV, with decimal points whatever the locale. */
#include "file.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void write_value(FILE *stream, double value, char end)
{
    if (!isnan(value))
        fprintf(stream, "%.10g", value);
    fputc(end, stream);
}

static bool is_file(FILE *stream)
{
    struct stat about;
    return fstat(fileno(stream), &about) == 0 && S_ISREG(about.st_mode);
}

/* A spreadsheet would run a name that starts like a formula, so that gets an apostrophe. A
 * terminal would act on a control character, so but for a file that is escaped, as a stray byte is.
 */
static void write_name(FILE *stream, const char *name, char end)
{
    const bool active = *name && strchr("=+-@\t\r", *name),
               quoted = active || strpbrk(name, ",;|#\" \t\r\n");
    fputs(active ? "\"'" : quoted ? "\"" : "", stream);
    for (const char *valid = name; *name; name++) {
        valid = name < valid ? valid : name + nce_utf8_length(name);
        const unsigned char byte = (unsigned char)*name;
        const bool wide_control = name < valid && byte == 0xc2 && (unsigned char)name[1] < 0xa0;
        const bool control =
            wide_control || byte == 0x7f || (byte < ' ' && byte != '\n' && byte != '\t');
        if (name == valid || (control && !is_file(stream)))
            fprintf(stream, "\\x%02x", (unsigned char)*(name += wide_control));
        else
            byte == '"' ? fputs("\"\"", stream) : fputc(byte, stream);
    }
    fprintf(stream, "%s%c", quoted ? "\"" : "", end);
}

/* Finds the recording of a sample, when they are asked for in order. */
typedef struct place {
    size_t recording;
    double first; /* its first sample */
    double onset; /* the seconds of samples in the recordings before it */
} place;

static void move_to(place *self, const nce_result *prediction, size_t sample)
{
    const double *samples = nce_result_values(prediction, nce_key_samples),
                 *rates = nce_result_values(prediction, nce_key_rates);
    for (; (double)sample >= self->first + samples[self->recording]; self->recording++) {
        self->first += samples[self->recording];
        self->onset += samples[self->recording] / rates[self->recording];
    }
}

/* A row's class by its name, and then its text if it has one. */
static void write_words(FILE *stream, const nce_result *prediction, size_t row, bool texts)
{
    const double *clusters = nce_result_values(prediction, nce_key_cluster);
    const double k = (double)nce_result_rows(prediction, nce_key_cluster_names);
    write_name(stream,
               clusters && clusters[row] >= 0 && clusters[row] < k
                   ? nce_result_text(prediction, nce_key_cluster_names, (size_t)clusters[row])
                   : "",
               texts ? ',' : '\n');
    if (texts)
        write_name(stream, nce_result_text(prediction, nce_key_texts, row), '\n');
}

static nce_status write_prediction(nce_context *context, const nce_result *prediction,
                                   const double *density, FILE *stream)
{
    const double *clusters = nce_result_values(prediction, nce_key_cluster);
    const double *posterior = nce_result_values(prediction, nce_key_posterior);
    const size_t k = nce_result_columns(prediction, nce_key_posterior);
    const size_t rows =
        nce_result_rows(prediction, clusters ? nce_key_cluster : nce_key_log_density);
    const double *outliers = nce_result_values(prediction, nce_key_outlier);
    const bool files = nce_result_rows(prediction, nce_key_files) > 0;
    const double *times = nce_result_values(prediction, nce_key_time);
    const double *sources = nce_result_values(prediction, nce_key_sources);
    const size_t count = density ? nce_result_columns(prediction, nce_key_sources) : 0;
    const bool names = k && nce_result_rows(prediction, nce_key_cluster_names) == k,
               texts = names && nce_result_rows(prediction, nce_key_texts) == rows;
    place at = {0};
    fprintf(stream, "%s%s%s%s",
            times   ? "file,time,"
            : files ? "file,"
                    : "",
            density ? "log_density" : "", density && k ? "," : "", k ? "cluster" : "");
    for (size_t c = 0; c < k; c++)
        fprintf(stream, ",p%zu", c);
    for (size_t s = 0; s < count; s++)
        fprintf(stream, ",s%zu", s);
    fprintf(stream, "%s%s%s\n", outliers ? ",outlier" : "", names ? ",name" : "",
            texts ? ",text" : "");
    for (size_t i = 0; i < rows; i++) {
        if (times) {
            move_to(&at, prediction, i);
            write_name(stream, nce_result_text(prediction, nce_key_recordings, at.recording), ',');
            write_value(stream, times[i], ',');
        }
        if (files)
            write_name(stream, nce_result_text(prediction, nce_key_files, i), ',');
        else if (density && !k && !count && isnan(density[i]))
            fputs("\"\"", stream); /* readers skip an empty line */
        if (density)
            write_value(stream, density[i], k || count ? ',' : '\n');
        if (clusters)
            write_value(stream, clusters[i], ',');
        for (size_t c = 0; c < k + count; c++)
            write_value(stream, c < k ? posterior[i * k + c] : sources[i * count + c - k],
                        c + 1 < k + count || outliers || names ? ',' : '\n');
        if (outliers)
            write_value(stream, outliers[i], names ? ',' : '\n');
        if (names)
            write_words(stream, prediction, i, texts);
        NCE_TRY(nce_context_progress(context, "writing", (double)i / (double)rows));
    }
    return NCE_OK;
}

/* With several responses, each column's name ends with one in brackets. */
static nce_status write_responses(nce_context *context, const nce_result *prediction,
                                  const double *density, FILE *stream)
{
    static const char *const parts[] = {nce_key_mean, nce_key_lower, nce_key_upper};
    const size_t rows = nce_result_rows(prediction, nce_key_mean),
                 responses = nce_result_columns(prediction, nce_key_mean),
                 each = nce_result_values(prediction, nce_key_lower) ? 3 : 1;
    const bool files = nce_result_rows(prediction, nce_key_files) > 0;
    fprintf(stream, "%s%s", files ? "file," : "", density ? "log_density," : "");
    for (size_t c = 0; c < each * responses; c++) {
        char *name;
        if (asprintf(&name, responses > 1 ? "%s[%s]" : "%s%.0s", parts[c % each],
                     nce_result_text(prediction, nce_key_columns, c / each)) < 0)
            return nce_out_of_memory(context, "the output");
        write_name(stream, name, c + 1 < each * responses ? ',' : '\n');
        free(name);
    }
    for (size_t i = 0; i < rows; i++) {
        if (files)
            write_name(stream, nce_result_text(prediction, nce_key_files, i), ',');
        if (density)
            write_value(stream, density[i], ',');
        else if (!files && each == 1 && isnan(nce_result_values(prediction, nce_key_mean)[i]))
            fputs("\"\"", stream); /* readers skip an empty line */
        for (size_t c = 0; c < each * responses; c++)
            write_value(stream,
                        nce_result_values(prediction, parts[c % each])[i * responses + c / each],
                        c + 1 < each * responses ? ',' : '\n');
        NCE_TRY(nce_context_progress(context, "writing", (double)i / (double)rows));
    }
    return NCE_OK;
}

static nce_status write_mutants(nce_context *context, const nce_result *prediction,
                                const double *changes, FILE *stream)
{
    const size_t rows = nce_result_rows(prediction, nce_key_mutants);
    fputs("mutant,log_density_change\n", stream);
    for (size_t i = 0; i < rows; i++) {
        write_name(stream, nce_result_text(prediction, nce_key_mutants, i), ',');
        write_value(stream, changes[i], '\n');
        NCE_TRY(nce_context_progress(context, "writing", (double)i / (double)rows));
    }
    return NCE_OK;
}

/* A category that is a number stays one. */
static void write_category(FILE *stream, const char *word, char end)
{
    char *rest;
    if (isfinite(strtod(word, &rest)) && !*rest && *word > ' ')
        fprintf(stream, "%s%c", word, end);
    else
        write_name(stream, word, end);
}

/* The likeliest category, and then the probability of each. */
static nce_status write_probabilities(nce_context *context, const nce_result *prediction,
                                      const double *density, FILE *stream)
{
    const size_t rows = nce_result_rows(prediction, nce_key_probabilities),
                 count = nce_result_columns(prediction, nce_key_probabilities);
    const double *row = nce_result_values(prediction, nce_key_probabilities);
    fprintf(stream, "%scategory,", density ? "log_density," : "");
    for (size_t c = 0; c < count; c++) {
        char *name;
        if (asprintf(&name, "p[%s]", nce_result_text(prediction, nce_key_categories, c)) < 0)
            return nce_out_of_memory(context, "the output");
        write_name(stream, name, c + 1 < count ? ',' : '\n');
        free(name);
    }
    for (size_t i = 0, best = 0; i < rows; i++, row += count, best = 0) {
        for (size_t c = 1; c < count; c++)
            best = row[c] > row[best] ? c : best;
        if (density)
            write_value(stream, density[i], ',');
        write_category(
            stream, isnan(*row) ? "" : nce_result_text(prediction, nce_key_categories, best), ',');
        for (size_t c = 0; c < count; c++)
            write_value(stream, row[c], c + 1 < count ? ',' : '\n');
        NCE_TRY(nce_context_progress(context, "writing", (double)i / (double)rows));
    }
    return NCE_OK;
}

static nce_status write_sequences(nce_context *context, const nce_result *sample,
                                  const double *values, FILE *stream)
{
    const char *alphabet = nce_result_text(sample, nce_key_alphabet, 0);
    const size_t rows = nce_result_rows(sample, nce_key_values);
    for (size_t i = 0; i < rows; i++) {
        fprintf(stream, ">sample_%zu\n", i + 1);
        for (size_t j = nce_result_columns(sample, nce_key_values); j > 0; j--, values++)
            fputc(isgraph((unsigned char)alphabet[(size_t)*values]) ? alphabet[(size_t)*values]
                                                                    : '-',
                  stream);
        fputc('\n', stream);
        NCE_TRY(nce_context_progress(context, "writing", (double)i / (double)rows));
    }
    return NCE_OK;
}

static nce_status write_edges(nce_context *context, const nce_result *fit, const double *edges,
                              FILE *stream)
{
    const bool by = nce_result_columns(fit, nce_key_by_edges) == 7;
    const size_t rows = nce_result_rows(fit, by ? nce_key_by_edges : nce_key_edges),
                 width = by ? 7 : 5;
    fputs(by ? "a,b,group,strength,se,p,difference_p\n" : "a,b,strength,se,p\n", stream);
    for (size_t e = 0; e < rows; e++, edges += width) {
        for (size_t c = 0; c < 2u + by; c++) {
            const char *name =
                edges[c] >= 0 && edges[c] < 1e9
                    ? nce_result_text(fit, c < 2 ? nce_key_columns : nce_key_by_groups,
                                      (size_t)edges[c])
                    : NULL;
            (c < 2 ? write_name : write_category)(stream, name ? name : "", ',');
        }
        for (size_t c = 2u + by; c < width; c++)
            write_value(stream, edges[c], c + 1 < width ? ',' : '\n');
        NCE_TRY(nce_context_progress(context, "writing", (double)e / (double)rows));
    }
    return NCE_OK;
}

static nce_status write_sample(nce_context *context, const nce_result *sample, const double *values,
                               FILE *stream)
{
    const size_t rows = nce_result_rows(sample, nce_key_values),
                 cols = nce_result_rows(sample, nce_key_columns);
    const double *counts = nce_result_values(sample, nce_key_category_counts);
    for (size_t j = 0; j < cols; j++)
        write_name(stream, nce_result_text(sample, nce_key_columns, j), j + 1 < cols ? ',' : '\n');
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0, first = 0; j < cols; j++, values++) {
            first += counts && j ? (size_t)counts[j - 1] : 0;
            if (counts && counts[j] > 0 && !isnan(*values)) {
                write_category(stream,
                               nce_result_text(sample, nce_key_categories, first + (size_t)*values),
                               j + 1 < cols ? ',' : '\n');
                continue;
            }
            isnan(*values) ? fputs(cols == 1 ? "\"\"" : "", stream)
                           : fprintf(stream, "%.15g", *values);
            fputc(j + 1 < cols ? ',' : '\n', stream);
        }
        NCE_TRY(nce_context_progress(context, "writing", (double)i / (double)rows));
    }
    return NCE_OK;
}

/* A visit ends with its state, its recording, or a pause. Its time leaves out the pauses, as MNE
 * does. */
static nce_status write_visits(nce_context *context, const nce_result *prediction,
                               const double *states, FILE *stream)
{
    const double *times = nce_result_values(prediction, nce_key_time);
    place at = {0};
    fputs("# MNE-Annotations\n# onset, duration, description\n", stream);
    for (size_t first = 0, end, rows = nce_result_rows(prediction, nce_key_time); first < rows;
         first = end) {
        move_to(&at, prediction, first);
        const double step = 1 / nce_result_values(prediction, nce_key_rates)[at.recording];
        for (end = first + 1; end < rows && states[end] == states[first] &&
                              fabs(times[end] - times[end - 1] - step) < step / 4;)
            end++;
        if (!isnan(states[first]))
            fprintf(stream, "%.12g,%.12g,state_%.0f\n",
                    at.onset + ((double)first - at.first) * step, (double)(end - first) * step,
                    states[first]);
        NCE_TRY(nce_context_progress(context, "writing", (double)first / (double)rows));
    }
    return NCE_OK;
}

static nce_status write_occupancy(nce_context *context, const nce_result *prediction,
                                  const double *shares, FILE *stream)
{
    (void)context;
    const size_t k = nce_result_columns(prediction, nce_key_shares);
    fputs("file,state,occupancy,lifetime,switching_rate\n", stream);
    for (size_t t = 0; t < k * nce_result_rows(prediction, nce_key_recordings); t++) {
        write_name(stream, nce_result_text(prediction, nce_key_recordings, t / k), ',');
        fprintf(stream, "%zu,", t % k);
        write_value(stream, shares[t], ',');
        write_value(stream, nce_result_values(prediction, nce_key_dwell_seconds)[t], ',');
        write_value(stream, nce_result_values(prediction, nce_key_switching_rates)[t], '\n');
    }
    return NCE_OK;
}

typedef nce_status writer(nce_context *context, const nce_result *result, const double *values,
                          FILE *stream);

static nce_status in_plain_locale(nce_context *context, writer *write, const nce_result *result,
                                  const double *values, FILE *stream)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return nce_out_of_memory(context, "the output");
    locale_t before = uselocale(plain);
    const nce_status status = write(context, result, values, stream);
    uselocale(before);
    freelocale(plain);
    return status;
}

nce_status nce_write_prediction(nce_context *context, const nce_result *prediction,
                                bool with_density, FILE *stream)
{
    const double *density =
        with_density ? nce_result_values(prediction, nce_key_log_density) : NULL;
    const double *changes = nce_result_values(prediction, nce_key_log_density_change);
    if (changes)
        return in_plain_locale(context, write_mutants, prediction, changes, stream);
    if (nce_result_values(prediction, nce_key_mean))
        return in_plain_locale(context, write_responses, prediction, density, stream);
    if (nce_result_values(prediction, nce_key_probabilities))
        return in_plain_locale(context, write_probabilities, prediction, density, stream);
    if (!density && !nce_result_values(prediction, nce_key_cluster))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "this model has no clusters to assign rows to");
    return in_plain_locale(context, write_prediction, prediction, density, stream);
}

nce_status nce_write_sample(nce_context *context, const nce_result *sample, FILE *stream)
{
    return in_plain_locale(
        context, nce_result_rows(sample, nce_key_alphabet) ? write_sequences : write_sample, sample,
        nce_result_values(sample, nce_key_values), stream);
}

nce_status nce_write_edges(nce_context *context, const nce_result *fit, FILE *stream)
{
    if (nce_result_columns(fit, nce_key_edges) != 5)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "only a pairwise model has edges");
    return in_plain_locale(context, write_edges, fit,
                           nce_result_values(fit, nce_result_columns(fit, nce_key_by_edges) == 7
                                                      ? nce_key_by_edges
                                                      : nce_key_edges),
                           stream);
}

nce_status nce_write_annotations(nce_context *context, const nce_result *prediction, FILE *stream)
{
    if (!nce_result_values(prediction, nce_key_time))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "annotations need the states of a recording");
    return in_plain_locale(context, write_visits, prediction,
                           nce_result_values(prediction, nce_key_cluster), stream);
}

nce_status nce_write_occupancy(nce_context *context, const nce_result *prediction, FILE *stream)
{
    if (!nce_result_values(prediction, nce_key_switching_rates))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "occupancies need the states of a recording");
    return in_plain_locale(context, write_occupancy, prediction,
                           nce_result_values(prediction, nce_key_shares), stream);
}

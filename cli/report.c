#include "report.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_whole(double value)
{
    return fabs(value) < 0x1p53 && value == floor(value) ? json_integer((json_int_t)value)
                                                         : json_number(value);
}

json_t *json_wholes(const double *values, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_whole(values[i]));
    return list;
}

json_t *json_text(const char *text)
{
    char *valid = text && text[nce_utf8_length(text)] ? nce_utf8_copy(text) : NULL;
    json_t *string = text ? json_string(valid ? valid : text) : json_null();
    free(valid);
    return string;
}

static json_t *json_row(const nce_result *result, const nce_entry *entry, size_t row)
{
    if (entry->type == NCE_TYPE_TEXTS)
        return json_text(nce_result_text(result, entry->name, row));
    json_t *(*convert)(double) = entry->type == NCE_TYPE_COUNTS ? json_whole : json_number;
    const size_t cols = nce_result_columns(result, entry->name);
    const double *values = nce_result_values(result, entry->name) + row * cols;
    if (nce_result_kind(result, entry->name) != NCE_MATRIX)
        return convert(*values);
    json_t *list = json_array();
    for (size_t j = 0; j < cols; j++)
        json_array_append_new(list, convert(values[j]));
    return list;
}

json_t *json_entry(const nce_result *result, const char *name)
{
    const nce_entry *entry = nce_entry_named(name);
    const double number = nce_result_number(result, name);
    switch (entry->type) {
    case NCE_TYPE_NUMBER: return json_number(number);
    case NCE_TYPE_COUNT: return json_whole(number);
    case NCE_TYPE_FLAG: return json_boolean(number != 0);
    case NCE_TYPE_TEXT: return json_text(nce_result_text(result, name, 0));
    default: break;
    }
    json_t *list = json_array();
    for (size_t i = 0; i < nce_result_rows(result, name); i++)
        json_array_append_new(list, json_row(result, entry, i));
    return list;
}

void add_entries(json_t *report, const nce_result *result, const char *const *names)
{
    for (; *names; names++)
        json_object_set_new(report, *names, json_entry(result, *names));
}

void add_confusion(const run *self, json_t *report)
{
    const nce_result *table = self->confusion;
    if (!table)
        return;
    json_t *confusion = json_object();
    ADD_ENTRIES(confusion, table, nce_key_labels, nce_key_counts, nce_key_matches);
    ADD_ENTRIES(report, table, nce_key_errors);
    json_object_set_new(report, "confusion", confusion);
}

void add_choices(const run *self, json_t *report)
{
    const double *choices = nce_result_values(self->fit, nce_key_choices);
    const size_t width = nce_result_columns(self->fit, nce_key_choices);
    json_t *list = choices ? json_array() : json_null();
    for (size_t i = 0; choices && i < nce_result_rows(self->fit, nce_key_choices); i++)
        json_array_append_new(list, json_pack("{s:o, s:o}", "k", json_whole(choices[i * width]),
                                              "criterion", json_number(choices[i * width + 1])));
    json_object_set_new(report, "choices", list);
}

void print_message(const char *kind, const char *text)
{
    if (!is_first_rank())
        return;
    fprintf(stderr, "%s: ", kind);
    print_padded(stderr, text, 0);
    fputc('\n', stderr);
}

void print_confusion(const run *self)
{
    const nce_result *table = self->confusion;
    if (!table)
        return;
    const size_t k = nce_result_columns(table, nce_key_counts);
    const int width = widest_text(table, "labels", 15);
    printf("\n%-*s", width, "label \\ cluster");
    for (size_t c = 0; c < k; c++)
        printf(" %7zu", c);
    for (size_t l = 0; l < nce_result_rows(table, nce_key_counts); l++) {
        putchar('\n');
        print_padded(stdout, nce_result_text(table, nce_key_labels, l), width);
        for (size_t c = 0; c < k; c++)
            printf(" %7.0f", nce_result_values(table, nce_key_counts)[l * k + c]);
    }
    printf("\n\nActual errors: %.0f\n", nce_result_number(table, nce_key_errors));
}

static nce_status print_report(run *self, const nce_result *result, json_t *report,
                               void (*print)(const run *self))
{
    NCE_TRY(commit_outputs(self));
    clear_progress();
    self->converged = nce_result_number(result, nce_key_converged) != 0;
    if (self->options[OPTION_JSON]) {
        ADD_ENTRIES(report, result, nce_key_converged, nce_key_warnings);
        json_dumpf(report, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (!self->options[OPTION_QUIET] && !self->takes_stdout) {
        print(self);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        return NCE_FAIL(self->context, NCE_ERROR_SYSTEM, "cannot write the report: %s",
                        strerror(errno));
    for (size_t i = 0; !self->options[OPTION_JSON] && nce_result_text(result, nce_key_warnings, i);
         i++)
        print_message("warning", nce_result_text(result, nce_key_warnings, i));
    return NCE_OK;
}

nce_status finish(run *self, const nce_result *result, json_t *report,
                  void (*print)(const run *self))
{
    const nce_status status = print_report(self, result, report, print);
    json_decref(report);
    return status;
}

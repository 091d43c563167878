#include "tasks/predict.h"

#include "core/linalg.h"
#include "tasks/field/field.h"
#include "tasks/network/network.h"

#include <math.h>
#include <nce/nce.h>
#include <string.h>

nce_status nce_match_columns(nce_context *context, const nce_result *fit, const nce_table *data,
                             size_t cols, size_t **columns)
{
    NCE_TRY(nce_table_require_rows(context, data));
    const bool named = nce_result_kind(fit, nce_key_columns) != NCE_ABSENT;
    const char *name = named ? nce_result_text(fit, nce_key_columns, 0) : NULL;
    const bool numbered = name && nce_is_default_column_name(name) &&
                          nce_result_number(fit, nce_key_table_columns) == (double)data->cols;
    const bool by_name = named && (nce_table_column_name(data, 0) || numbered);
    if (!by_name && data->cols != cols)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has %zu columns, and the model needs %zu",
                        data->name, data->cols, cols);
    if (name && !by_name && cols > 1 && !nce_is_default_column_name(name))
        NCE_TRY(nce_warn(
            context,
            "%s has no column names, so its columns are taken in the model's order, from '%s' on",
            data->name, name));
    NCE_NEW(context, *columns, cols);
    for (size_t j = 0; j < cols; j++) {
        (*columns)[j] = j;
        if (by_name) {
            NCE_TRY(nce_saved_text(context, fit, nce_key_columns, j, &name));
            NCE_TRY(nce_table_find(context, data, name, &(*columns)[j]));
        }
    }
    return NCE_OK;
}

static double number_in(const char *word)
{
    const char *end;
    const double value = nce_read_number(word, &end);
    return *end ? NAN : value;
}

/* A reader makes numbers of a column of numerals, or of yes alone. They stand for the fit's words
 * of the same meaning, in whatever order those are. −1 if there is none. */
static double code_number(double value, const char *zero, const char *one)
{
    if (!isnan(value) && !isnan(number_in(zero) + number_in(one)))
        return value == number_in(zero) ? 0 : value == number_in(one) ? 1 : -1;
    return nce_word_truth(zero) == 1 && nce_word_truth(one) == 0 ? 1 - value : value;
}

/* A word is 0 or 1 as it was in the fit, where any word for no or yes stands for another. */
static double code_word(const char *word, const char *zero, const char *one)
{
    if (strcmp(word, zero) == 0 || strcmp(word, one) == 0)
        return strcmp(word, zero) != 0;
    if (!nce_compare_words(word, zero) != !nce_compare_words(word, one))
        return nce_compare_words(word, zero) != 0;
    const int truth = nce_word_truth(word), first = nce_word_truth(zero);
    return truth >= 0 && first >= 0 && nce_word_truth(one) == 1 - first ? truth != first : -1;
}

nce_status nce_code_word(nce_context *context, const nce_result *fit, size_t own_column,
                         const nce_table *data, size_t row, size_t column, double *value)
{
    const char *zero = nce_result_text(fit, nce_key_levels, 2 * own_column),
               *one = nce_result_text(fit, nce_key_levels, 2 * own_column + 1);
    const char *word = nce_table_text(data, row, column);
    const bool own = zero && one && *zero;
    char room[NCE_LABEL_ROOM];
    *value = nce_table_value(data, row, column);
    if (own)
        *value = word ? code_word(word, zero, one) : code_number(*value, zero, one);
    else if (word)
        *value = nce_word_truth(word);
    if (!word && own && *value < 0)
        word = nce_format(context, "%g", nce_table_value(data, row, column));
    if (word && *value < 0)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: row %zu, column '%s', is '%.60s', but in the model it must hold %s%s%s",
            data->name, row + 1, nce_table_label(data, column, room), word, own ? zero : "numbers",
            own ? " or " : "", own ? one : "");
    return NCE_OK;
}

static nce_status recode(nce_context *context, const nce_result *fit, nce_table *data,
                         size_t column)
{
    for (size_t i = 0; i < data->rows; i++)
        NCE_TRY(nce_code_word(context, fit, column, data, i, column,
                              (double *)nce_table_cell(data, i, column)));
    if (data->columns)
        data->columns[column] = (nce_column){data->columns[column].name};
    return NCE_OK;
}

static bool had_words(const nce_result *fit, size_t column)
{
    const char *zero = nce_result_text(fit, nce_key_levels, 2 * column);
    return zero && *zero;
}

nce_status nce_saved_columns(nce_context *context, const nce_result *fit, nce_table *data,
                             size_t cols, size_t **columns)
{
    bool words = false;
    NCE_TRY(nce_match_columns(context, fit, data, cols, columns));
    for (size_t j = 0; j < cols; j++) {
        words |= nce_table_is_text(data, (*columns)[j]) || had_words(fit, j);
        if (nce_table_is_text(data, (*columns)[j]) && data->columns[(*columns)[j]].problem)
            return nce_table_require_numbers(context, data, (*columns)[j]);
    }
    if (words)
        NCE_TRY(nce_table_gather(context, data, NULL, data->rows, *columns, cols, data));
    for (size_t j = 0; j < cols && words; j++) {
        (*columns)[j] = j;
        if (nce_table_is_text(data, j) || had_words(fit, j))
            NCE_TRY(recode(context, fit, data, j));
    }
    return NCE_OK;
}

void nce_spread_rows(double *values, size_t width, const size_t *kept, size_t count, size_t rows)
{
    for (size_t i = rows; count < rows && i-- > 0;)
        if (count && kept[count - 1] == i)
            memmove(values + i * width, values + --count * width, width * sizeof *values);
        else
            nce_scale(values + i * width, NAN, width);
}

nce_status nce_set_posterior(nce_context *context, const double *posterior, size_t rows, size_t k)
{
    double *clusters, errors = 0;
    NCE_NEW(context, clusters, rows);
    for (size_t i = 0; i < rows; i++) {
        const size_t best = nce_argmax(posterior + i * k, k);
        clusters[i] = isnan(posterior[i * k]) ? NAN : (double)best;
        errors += isnan(clusters[i]) ? 0 : 1 - posterior[i * k + best];
    }
    NCE_TRY(nce_put_number(context, nce_key_estimated_errors, errors));
    NCE_TRY(nce_put_vector(context, nce_key_cluster, clusters, rows));
    if (posterior == nce_result_values(context->result, nce_key_posterior))
        return NCE_OK; /* it is large, so it may be made in its place */
    return nce_put_matrix(context, nce_key_posterior, posterior, rows, k);
}

nce_status nce_set_log_density(nce_context *context, const double *log_density, size_t rows)
{
    double total = 0, count = 0;
    for (size_t i = 0; i < rows; i++)
        if (!isnan(log_density[i])) {
            total += log_density[i];
            count += 1;
        }
    NCE_TRY(nce_put_number(context, nce_key_mean_log_density, total / count));
    return nce_put_vector(context, nce_key_log_density, log_density, rows);
}

static nce_status predict(nce_context *context, const nce_result *fit, const nce_table *data)
{
    const char *task;
    NCE_TRY(nce_saved_text(context, fit, nce_key_task, 0, &task));
    NCE_TRY(nce_context_progress(context, "predicting", 0));
    if (strcmp(task, "cluster") == 0)
        return nce_predict_clusters(context, fit, data, false);
    if (strcmp(task, "fit") == 0)
        return nce_predict_density(context, fit, data);
    if (nce_is_field(fit))
        return nce_predict_field(context, fit, data);
    if (nce_is_network(fit))
        return nce_predict_network(context, fit, data);
    if (strcmp(task, "images") == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "a model from nce images takes pictures, not a table");
    if (strcmp(task, "states") == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "a model from nce states takes recordings, not a table");
    return nce_saved_damaged(context, nce_key_task);
}

nce_status nce_predict(nce_context *context, const nce_result *fit, const nce_table *data,
                       nce_result **prediction)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, predict(context, fit, data), prediction);
}

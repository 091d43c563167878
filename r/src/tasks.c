/* The package's one entry point, which runs a task by its name. */
#include "call.h"

#include <R_ext/Rdynload.h>
#include <nce/report.h>
#include <string.h>

enum { FUNCTION_ROWS = 8192 }; /* in a block, since each call of R is slow */

static nce_status fit(call *self, const nce_table *data)
{
    NCE_TRY(set_fit_options(self));
    return nce_fit(self->context, self->fit_options, data, &self->result);
}

static nce_status columns(call *self, const nce_table *data)
{
    NCE_TRY(set_fit_options(self));
    return nce_fit_columns(self->context, self->fit_options, data, &self->result);
}

static nce_status points(call *self, const nce_table *data)
{
    NCE_TRY(set_points_options(self));
    return nce_fit_points(self->context, self->fit_options, data, &self->result);
}

static nce_status cluster(call *self, const nce_table *data)
{
    NCE_TRY(set_cluster_options(self));
    return nce_cluster(self->context, self->cluster_options, data, &self->result);
}

static nce_status predict(call *self, const nce_table *data)
{
    return nce_predict(self->context, self->fit, data, &self->result);
}

/* Predicts a clustering's rows, or takes their prediction, and adds to it what is asked for. */
static nce_status assign(call *self, const nce_table *data)
{
    NCE_TRY(data ? predict(self, data)
                 : result_of(self, element(self->arguments, "prediction"), &self->result));
    if (number_of(self, "keep_labels", false))
        NCE_TRY(nce_keep_labels(self->context, self->fit, self->result));
    if (data && number_of(self, "map", false))
        NCE_TRY(nce_map(self->context, self->fit, data, self->result));
    if (!Rf_isNull(element(self->arguments, "k")))
        NCE_TRY(nce_join_clusters(self->context, self->fit, (size_t)number_of(self, "k", 0),
                                  self->result));
    NCE_TRY(result_of(self, element(self->arguments, "texts"), &self->texts));
    return self->texts ? nce_describe_texts(self->context, self->texts, self->result) : NCE_OK;
}

static nce_status sample(call *self, const nce_table *data)
{
    return data ? nce_sample_given(self->context, self->fit, data, &self->result)
                : nce_sample(self->context, self->fit, (size_t)number_of(self, "n", 1),
                             &self->result);
}

static nce_status sample_points(call *self, const nce_table *data)
{
    (void)data;
    nce_table *covariates;
    NCE_TRY(table_of(self, "covariates", &covariates));
    return nce_sample_points(self->context, self->fit, covariates, (size_t)number_of(self, "n", 1),
                             &self->result);
}

static nce_status impute(call *self, const nce_table *data)
{
    return nce_impute(self->context, self->fit, data, &self->result);
}

static nce_status ask(call *self, const nce_table *data)
{
    (void)data;
    return nce_ask(self->context, self->fit, text_of(self, "derive"), text_of(self, "test"),
                   &self->result);
}

static nce_status examine(call *self, const nce_table *data)
{
    return nce_examine_rows(self->context, self->fit, data, &self->result);
}

/* The category of each row of one column. */
static nce_status categories(call *self, const nce_table *data)
{
    nce_table **found = &self->tables[self->table_count++];
    NCE_TRY(nce_match_labels(self->context, data, NULL, text_of(self, "letter_case"), found));
    NCE_TRY(nce_result_new(self->context, &self->result));
    for (size_t i = 0; i < nce_table_rows(data); i++)
        NCE_TRY(nce_result_add_text(self->context, self->result, "categories",
                                    nce_table_text(*found, i, 0)));
    return NCE_OK;
}

/* A file's name is in the system's encoding. */
static const char *path_of(const call *self)
{
    return Rf_translateChar(STRING_ELT(element(self->arguments, "path"), 0));
}

/* The kind of each option, as a number under its name. */
static nce_status kinds(call *self, const nce_table *data)
{
    (void)data;
    NCE_TRY(nce_result_new(self->context, &self->result));
    for (const nce_option *row = nce_options_of(text_of(self, "of")); row->name; row++)
        NCE_TRY(nce_result_set_number(self->context, self->result, row->name, row->kind));
    return NCE_OK;
}

static nce_status read_model(call *self, const nce_table *data)
{
    (void)data;
    return nce_read_model(self->context, path_of(self), &self->result);
}

static nce_status read_mutants(call *self, const nce_table *data)
{
    (void)data;
    return nce_read_mutants(self->context, path_of(self), NULL, &self->result);
}

static nce_status mutants(call *self, const nce_table *data)
{
    (void)data;
    SEXP given = element(self->arguments, "mutants");
    return nce_predict_mutants(self->context, self->fit, text_of(self, "name"),
                               Rf_isNull(given) ? NULL : texts_of(given), (size_t)Rf_xlength(given),
                               &self->result);
}

/* A model file, a summary, or a plot in that format. */
static nce_status write_file(call *self, const nce_table *data)
{
    const char *format = text_of(self, "format");
    NCE_TRY(result_of(self, element(self->arguments, "prediction"), &self->prediction));
    NCE_TRY(nce_output_open(self->context, path_of(self), &self->output));
    FILE *stream = nce_output_stream(self->output);
    NCE_TRY(strcmp(format, "model") == 0 ? nce_write_model(self->context, self->fit, stream)
            : strcmp(format, "summary") == 0
                ? nce_write_summary(self->context, self->fit, stream)
                : nce_draw(self->context, self->fit, data, self->prediction, format, stream));
    return nce_output_commit(self->context, self->output);
}

/* Each line of the picture is a row of red, green and blue. */
static nce_status read_picture(call *self, const nce_table *data)
{
    NCE_TRY(nce_read_photo(self->context, path_of(self), 0, &self->tables[self->table_count]));
    data = self->tables[self->table_count++];
    const size_t rows = nce_table_rows(data), cols = nce_table_columns(data);
    double *values = (double *)R_alloc(rows * cols, sizeof *values);
    for (size_t i = 0; i < rows * cols; i++)
        values[i] = nce_table_value(data, i / cols, i % cols);
    NCE_TRY(nce_result_new(self->context, &self->result));
    return nce_result_set_matrix(self->context, self->result, "values", values, rows, cols);
}

static nce_status run_task(call *self)
{
    static const struct {
        const char *name;
        nce_status (*run)(call *self, const nce_table *data);
    } tasks[] = {{"fit", fit},         {"columns", columns},  {"cluster", cluster},
                 {"predict", predict}, {"sample", sample},    {"impute", impute},
                 {"ask", ask},         {"examine", examine},  {"categories", categories},
                 {"read", read_model}, {"write", write_file}, {"picture", read_picture},
                 {"kinds", kinds},     {"mutants", mutants},  {"read_mutants", read_mutants},
                 {"assign", assign},   {"points", points},    {"sample_points", sample_points}};
    nce_table *data;
    nce_context_set_seed(self->context, (uint64_t)number_of(self, "seed", 1));
    nce_context_set_threads(self->context, (size_t)number_of(self, "threads", 0));
    nce_context_set_progress(self->context, check_interrupt, self);
    nce_context_set_spelling(self->context, NCE_AS_ARGUMENT);
    if (text_of(self, "device"))
        NCE_TRY(nce_context_set_device(self->context, text_of(self, "device")));
    if (!Rf_isNull(element(self->arguments, "callback"))) {
        nce_context_set_threads(self->context, 1); /* R has one */
        nce_context_set_block_rows(self->context, FUNCTION_ROWS);
        nce_context_set_function(self->context, evaluate_function, self);
    }
    NCE_TRY(table_of(self, "data", &data));
    NCE_TRY(result_of(self, element(self->arguments, "fit"), &self->fit));
    for (size_t t = 0; t < sizeof tasks / sizeof *tasks; t++)
        if (strcmp(tasks[t].name, text_of(self, "task")) == 0)
            return tasks[t].run(self, data);
    return NCE_FAIL(self->context, NCE_ERROR_USAGE, "there is no such task");
}

/* The entries; or else the status and its message. */
static SEXP answer(void *user)
{
    call *self = user;
    const nce_status status = run_task(self);
    if (status == NCE_OK)
        return entries_of(self->result);
    SEXP message =
        PROTECT(Rf_ScalarString(Rf_mkCharCE(nce_context_message(self->context), CE_UTF8)));
    Rf_setAttrib(message, Rf_install("status"), Rf_ScalarInteger((int)status));
    UNPROTECT(1);
    return message;
}

static void free_call(void *user)
{
    call *self = user;
    nce_output_free(self->output);
    nce_fit_options_free(self->fit_options);
    nce_cluster_options_free(self->cluster_options);
    nce_result_free(self->fit);
    nce_result_free(self->prediction);
    nce_result_free(self->texts);
    nce_result_free(self->result);
    for (nce_result **fit = self->noise_fits; fit && *fit; fit++)
        nce_result_free(*fit);
    for (size_t t = 0; t < self->table_count; t++)
        nce_table_free(self->tables[t]);
    nce_context_free(self->context);
}

static SEXP run(SEXP arguments)
{
    call self = {arguments, .jump = PROTECT(R_MakeUnwindCont())};
    if ((self.context = nce_context_new()) == NULL)
        Rf_error("out of memory");
    SEXP value = R_ExecWithCleanup(answer, &self, free_call, &self);
    if (self.jumping)
        R_ContinueUnwind(self.jump);
    UNPROTECT(1);
    return value;
}

void R_init_nce(DllInfo *library)
{
    static const R_CallMethodDef calls[] = {{"c_run", (DL_FUNC)(void (*)(void))run, 1}, {NULL}};
    R_registerRoutines(library, NULL, calls, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}

/* R's values as the library's, and back. */
#include "call.h"

#include <string.h>

SEXP element(SEXP list, const char *name)
{
    SEXP names = Rf_getAttrib(list, R_NamesSymbol);
    for (R_xlen_t i = 0; i < Rf_xlength(names); i++)
        if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0)
            return VECTOR_ELT(list, i);
    return R_NilValue;
}

const char **texts_of(SEXP strings)
{
    const char **texts = (const char **)R_alloc((size_t)XLENGTH(strings) + 1, sizeof *texts);
    for (R_xlen_t i = 0; i < XLENGTH(strings); i++)
        texts[i] = Rf_translateCharUTF8(STRING_ELT(strings, i));
    texts[XLENGTH(strings)] = NULL;
    return texts;
}

const char *text_of(const call *self, const char *name)
{
    SEXP value = element(self->arguments, name);
    return Rf_isNull(value) ? NULL : *texts_of(value);
}

double number_of(const call *self, const char *name, double otherwise)
{
    SEXP value = element(self->arguments, name);
    return Rf_isNull(value) ? otherwise : Rf_asReal(value);
}

/* The list is that of as_table. Words are read as a file's are, which overwrites their cells. */
nce_status table_of(call *self, const char *name, nce_table **table)
{
    SEXP given = element(self->arguments, name);
    *table = NULL;
    if (Rf_isNull(given))
        return NCE_OK;
    if (Rf_inherits(given, "nce_file")) {
        NCE_TRY(nce_read_table(
            self->context, Rf_translateChar(STRING_ELT(element(given, "path"), 0)), NULL, table));
        self->tables[self->table_count++] = *table;
        return NCE_OK;
    }
    SEXP values = element(given, "values"), names = element(given, "names");
    SEXP words = element(given, "words"), is_factor = element(given, "is_factor");
    const size_t rows = (size_t)Rf_nrows(values), cols = (size_t)Rf_ncols(values);
    NCE_TRY(nce_table_new(self->context, *texts_of(element(given, "title")), REAL(values),
                          NCE_FLOAT64, rows, cols, table));
    self->tables[self->table_count++] = *table;
    nce_table_set_strides(*table, sizeof(double), (ptrdiff_t)(rows * sizeof(double)));
    if (!Rf_isNull(names))
        NCE_TRY(nce_table_set_column_names(self->context, *table, texts_of(names)));
    for (R_xlen_t j = 0; j < Rf_xlength(words); j++) {
        SEXP own = VECTOR_ELT(words, j);
        if (Rf_isNull(own))
            continue;
        NCE_TRY(LOGICAL(is_factor)[j]
                    ? nce_table_set_levels(self->context, *table, (size_t)j, texts_of(own),
                                           (size_t)XLENGTH(own), NULL)
                    : nce_read_words(self->context, *table, (size_t)j, texts_of(own),
                                     REAL(values) + (size_t)j * rows, false));
        if (LOGICAL(element(given, "is_ordered"))[j])
            nce_table_set_ordered(*table, (size_t)j);
    }
    return NCE_OK;
}

/* A vector or a list of texts has one dimension, and a single value none. A matrix is transposed.
 */
static nce_status set_entry(nce_context *context, nce_result *result, const char *name, SEXP value)
{
    const int dimensions = Rf_length(Rf_getAttrib(value, R_DimSymbol));
    if (Rf_isString(value)) {
        for (const char **text = texts_of(value); *text; text++)
            NCE_TRY((dimensions ? nce_result_add_text : nce_result_set_text)(context, result, name,
                                                                             *text));
        return NCE_OK;
    }
    if (dimensions == 2)
        return nce_result_set_matrix(context, result, name, REAL(value), (size_t)Rf_ncols(value),
                                     (size_t)Rf_nrows(value));
    return dimensions
               ? nce_result_set_vector(context, result, name, REAL(value), (size_t)XLENGTH(value))
               : nce_result_set_number(context, result, name, Rf_asReal(value));
}

nce_status result_of(const call *self, SEXP entries, nce_result **result)
{
    if (Rf_isNull(entries))
        return NCE_OK;
    const char **names = texts_of(Rf_getAttrib(entries, R_NamesSymbol));
    NCE_TRY(nce_result_new(self->context, result));
    for (R_xlen_t i = 0; names[i]; i++)
        NCE_TRY(set_entry(self->context, *result, names[i], VECTOR_ELT(entries, i)));
    return NCE_OK;
}

static SEXP entry_of(const nce_result *result, const char *name)
{
    const nce_entry_kind kind = nce_result_kind(result, name);
    const size_t rows = nce_result_rows(result, name), cols = nce_result_columns(result, name);
    const bool is_text = kind == NCE_TEXT || kind == NCE_TEXTS;
    SEXP value =
        PROTECT(kind == NCE_MATRIX ? Rf_allocMatrix(REALSXP, (int)cols, (int)rows)
                                   : Rf_allocVector(is_text ? STRSXP : REALSXP, (R_xlen_t)rows));
    for (size_t i = 0; is_text && i < rows; i++)
        SET_STRING_ELT(value, (R_xlen_t)i, Rf_mkCharCE(nce_result_text(result, name, i), CE_UTF8));
    if (!is_text && rows * cols > 0)
        memcpy(REAL(value), nce_result_values(result, name), rows * cols * sizeof(double));
    if (kind == NCE_VECTOR || kind == NCE_TEXTS)
        Rf_setAttrib(value, R_DimSymbol, Rf_ScalarInteger((int)rows));
    UNPROTECT(1);
    return value;
}

SEXP entries_of(const nce_result *result)
{
    R_xlen_t count = 0;
    while (result && nce_result_name(result, (size_t)count))
        count++;
    SEXP entries = PROTECT(Rf_allocVector(VECSXP, count)),
         names = PROTECT(Rf_allocVector(STRSXP, count));
    for (R_xlen_t i = 0; i < count; i++) {
        const char *name = nce_result_name(result, (size_t)i);
        SET_STRING_ELT(names, i, Rf_mkCharCE(name, CE_UTF8));
        SET_VECTOR_ELT(entries, i, entry_of(result, name));
    }
    Rf_setAttrib(entries, R_NamesSymbol, names);
    UNPROTECT(2);
    return entries;
}

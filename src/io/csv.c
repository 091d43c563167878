/* Results as CSV, with decimal points whatever the locale. */
#include "file.h"

#include <locale.h>
#include <math.h>

static void write_value(FILE *stream, double value, char end)
{
    if (!isnan(value))
        fprintf(stream, "%.10g", value);
    fputc(end, stream);
}

static nce_status write_prediction(nce_context *context, const nce_result *prediction,
                                   const double *density, FILE *stream)
{
    const double *clusters = nce_result_values(prediction, "cluster");
    const double *posterior = nce_result_values(prediction, "posterior");
    const size_t k = nce_result_columns(prediction, "posterior");
    const size_t rows = nce_result_rows(prediction, clusters ? "cluster" : "log_density");
    fprintf(stream, "%s%s%s", density ? "log_density" : "", density && k ? "," : "",
            k ? "cluster" : "");
    for (size_t c = 0; c < k; c++)
        fprintf(stream, ",p%zu", c);
    fputc('\n', stream);
    for (size_t i = 0; i < rows; i++) {
        if (density && !k && isnan(density[i]))
            fputs("\"\"", stream); /* readers skip an empty line */
        if (density)
            write_value(stream, density[i], k ? ',' : '\n');
        if (clusters)
            write_value(stream, clusters[i], ',');
        for (size_t c = 0; c < k; c++)
            write_value(stream, posterior[i * k + c], c + 1 < k ? ',' : '\n');
        NCE_TRY(nce_context_progress(context, "writing", (double)i / (double)rows));
    }
    return NCE_OK;
}

nce_status nce_write_prediction(nce_context *context, const nce_result *prediction,
                                bool with_density, FILE *stream)
{
    const double *density = with_density ? nce_result_values(prediction, "log_density") : NULL;
    if (!density && !nce_result_values(prediction, "cluster"))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "this model has no clusters to assign rows to");
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return nce_out_of_memory(context, "the prediction");
    locale_t before = uselocale(plain);
    const nce_status status = write_prediction(context, prediction, density, stream);
    uselocale(before);
    freelocale(plain);
    return status;
}

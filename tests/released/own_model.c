/* Fits a model of one's own, the Weibull density without its Z, to a column of positive numbers.
 * Usage: own_model FILE */
#include <math.h>
#include <nce/io.h>
#include <nce/nce.h>

/* log p̃ = (shape − 1) log x − (x / scale)^shape */
static void weibull(void *user, const double *theta, const double *x, size_t stride, size_t rows,
                    double *log_density, double *scores)
{
    (void)user, (void)stride;
    const double shape = theta[0], scale = theta[1];
    for (size_t i = 0; i < rows; i++) {
        const double power = pow(x[i] / scale, shape);
        log_density[i] = (shape - 1) * log(x[i]) - power;
        scores[i] = log(x[i]) - power * log(x[i] / scale);
        scores[rows + i] = power * shape / scale;
    }
}

static void print(const nce_result *fit)
{
    for (size_t j = 0; j < nce_result_rows(fit, "parameters"); j++)
        printf("%s %g ± %g\n", nce_result_text(fit, "parameters", j),
               nce_result_values(fit, "estimates")[j],
               nce_result_values(fit, "standard_errors")[j]);
    printf("log_z %g ± %g\n", nce_result_number(fit, "log_z"), nce_result_number(fit, "log_z_se"));
    for (size_t i = 0; i < nce_result_rows(fit, "warnings"); i++)
        fprintf(stderr, "warning: %s\n", nce_result_text(fit, "warnings", i));
}

int main(int count, char **words)
{
    nce_context *context = nce_context_new();
    nce_fit_options *options = nce_fit_options_new();
    if (!context || !options || count != 2)
        return 2;
    nce_fit_set_function(options, weibull, NULL, "shape=1,scale=1");
    nce_fit_set_bounds(options, "shape>0,scale>0");
    nce_fit_set_domain(options, "positive", NULL);

    nce_table *data = NULL;
    nce_result *fit = NULL;
    nce_status status = nce_read_table(context, words[1], NULL, &data);
    if (status == NCE_OK)
        status = nce_fit(context, options, data, &fit);
    if (status == NCE_OK)
        print(fit);
    else
        fprintf(stderr, "%s\n", nce_context_message(context));

    nce_result_free(fit);
    nce_table_free(data);
    nce_fit_options_free(options);
    nce_context_free(context);
    return status != NCE_OK;
}

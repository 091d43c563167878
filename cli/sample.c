/* nce sample */
#include "report.h"

static const struct poptOption options[] = {
    VALUE_OPTION("rows", 'n', OPTION_ROWS, "ROWS",
                 "how many rows to draw (1000), or patterns of points (1)"),
    VALUE_OPTION("given-rows", 0, OPTION_GIVEN_ROWS, "FILE",
                 "for a regression or a lattice: draw a response for each of these rows"),
    VALUE_OPTION("output", 'o', OPTION_OUTPUT, "FILE",
                 "the CSV or FASTA file to write (standard output)"),
    MORE_OPTIONS(covariate_options),
    POPT_TABLEEND,
};

static void print(const run *self)
{
    printf("Rows: %zu\nSampler: %s\n", nce_result_rows(self->prediction, nce_key_values),
           nce_result_text(self->prediction, nce_key_sampler, 0));
}

static nce_status execute(run *self)
{
    uint64_t rows = 0;
    FILE *stream;
    NCE_TRY(parse_count(self, OPTION_ROWS, "-n", 1, &rows));
    NCE_TRY(nce_read_model(self->context, self->arguments[0], &self->fit));
    NCE_TRY(read_table(self, self->options[OPTION_COVARIATES], &self->covariates));
    rows = rows ? rows : nce_result_rows(self->fit, nce_key_window) ? 1 : 1000;
    if (self->options[OPTION_GIVEN_ROWS] && self->options[OPTION_ROWS])
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "--given-rows sets the number of rows, so leave out -n");
    NCE_TRY(read_table(self, self->options[OPTION_GIVEN_ROWS], &self->data));
    NCE_TRY(blame_model(
        self, self->arguments[0],
        self->data ? nce_sample_given(self->context, self->fit, self->data, &self->prediction)
        : self->covariates
            ? nce_sample_points(self->context, self->fit, self->covariates, rows, &self->prediction)
            : nce_sample(self->context, self->fit, rows, &self->prediction)));
    NCE_TRY(open_output(self, OPTION_OUTPUT, &stream));
    if (!stream && self->options[OPTION_JSON])
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "with --json, give -o for the rows");
    self->takes_stdout |= !stream;
    NCE_TRY(nce_write_sample(self->context, self->prediction, stream ? stream : stdout));
    json_t *report = json_pack(
        "{s:o}", "rows", json_whole((double)nce_result_rows(self->prediction, nce_key_values)));
    ADD_ENTRIES(report, self->prediction, nce_key_sampler);
    return finish(self, self->prediction, report, print);
}

const command sample_command = {"sample", "MODEL", "draw rows from a saved fit", 1, 1,
                                options,  execute};

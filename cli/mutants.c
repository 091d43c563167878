/* nce predict --mutants */
#include "report.h"

#include <stdlib.h>
#include <string.h>

static nce_status score_list(run *self, const char *path)
{
    NCE_TRY(nce_read_mutants(self->context, path, self->options[OPTION_ENCODING], &self->names));
    const size_t count = nce_result_rows(self->names, nce_key_mutants);
    const char **mutants = calloc(count + 1, sizeof *mutants);
    if (!mutants)
        return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    for (size_t i = 0; i < count; i++)
        mutants[i] = nce_result_text(self->names, nce_key_mutants, i);
    const nce_status status =
        nce_predict_mutants(self->context, self->fit, strcmp(path, "-") ? path : "standard input",
                            mutants, count, &self->prediction);
    free(mutants);
    return blame_model(self, self->arguments[0], status);
}

nce_status predict_mutants(run *self)
{
    static const option others[] = {
        OPTION_TRUTH, OPTION_PLOT,     OPTION_NAMES,       OPTION_TEXTS,     OPTION_SHEET,
        OPTION_RATE,  OPTION_FEATURES, OPTION_ANNOTATIONS, OPTION_OCCUPANCY, OPTION_CLUSTERS};
    const char *path = self->options[OPTION_MUTANTS];
    bool alone = self->argument_count == 1;
    for (size_t o = 0; o < sizeof others / sizeof *others; o++)
        alone &= !self->options[others[o]];
    if (!alone)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "--mutants takes the place of DATA, and of the options for its rows");
    if (strcmp(path, "all") != 0)
        return score_list(self, path);
    return blame_model(self, self->arguments[0],
                       nce_predict_mutants(self->context, self->fit, "the first sequence", NULL, 0,
                                           &self->prediction));
}

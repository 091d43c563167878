/* nce info */
#include "report.h"

static const struct poptOption options[] = {POPT_TABLEEND};

static void print(const run *self)
{
    const nce_result *info = self->fit;
    printf("nce %s\nkernels: %s (this processor can run", nce_result_text(info, nce_key_version, 0),
           nce_result_text(info, nce_key_kernels, 0));
    for (size_t i = 0; nce_result_text(info, nce_key_available_kernels, i); i++)
        printf("%s %s", i ? "," : "", nce_result_text(info, nce_key_available_kernels, i));
    printf(")\nBLAS:    %s (%s)\nthreads: %.0f\n", nce_result_text(info, nce_key_blas, 0),
           nce_result_text(info, nce_key_blas_threading, 0),
           nce_result_number(info, nce_key_threads));
}

static nce_status execute(run *self)
{
    NCE_TRY(nce_info(self->context, &self->fit));
    json_t *report = json_object();
    ADD_ENTRIES(report, self->fit, nce_key_version, nce_key_kernels, nce_key_available_kernels,
                nce_key_blas, nce_key_blas_threading, nce_key_threads);
    return finish(self, self->fit, report, print);
}

const command info_command = {"info", "", "describe this build", 0, 0, options, execute};

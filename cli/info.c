/* nce info */
#include "report.h"

static const struct poptOption options[] = {POPT_TABLEEND};

static void print(const run *self)
{
    const nce_result *info = self->fit;
    printf("nce %s\nkernels: %s (this processor can run", nce_result_text(info, "version", 0),
           nce_result_text(info, "kernels", 0));
    for (size_t i = 0; nce_result_text(info, "available_kernels", i); i++)
        printf("%s %s", i ? "," : "", nce_result_text(info, "available_kernels", i));
    printf(")\nBLAS:    %s (%s)\nthreads: %.0f\n", nce_result_text(info, "blas", 0),
           nce_result_text(info, "blas_threading", 0), nce_result_number(info, "threads"));
}

static nce_status execute(run *self)
{
    NCE_TRY(nce_info(self->context, &self->fit));
    json_t *report = json_object();
    add_text(report, self->fit, "version");
    add_text(report, self->fit, "kernels");
    json_object_set_new(report, "available_kernels", json_texts(self->fit, "available_kernels"));
    add_text(report, self->fit, "blas");
    add_text(report, self->fit, "blas_threading");
    add_whole(report, self->fit, "threads");
    return finish(self, self->fit, report, print);
}

const command info_command = {"info", "", "describe this build", 0, 0, options, execute};

#include "core/context.h"
#include "kernels/kernels.h"

#include <cblas.h>
#include <nce/nce.h>

static nce_status describe(nce_context *context)
{
    static const char *const flavours[] = {"serial", "pthreads", "OpenMP"};
    nce_result *info = context->result;
    NCE_TRY(nce_result_set_text(context, info, "version", NCE_VERSION));
    NCE_TRY(nce_result_set_text(context, info, "kernels", context->kernels->name));
    for (size_t i = 0; nce_kernels_available(i); i++)
        NCE_TRY(nce_result_add_text(context, info, "available_kernels",
                                    nce_kernels_available(i)->name));
    NCE_TRY(nce_result_set_text(context, info, "blas", openblas_get_config()));
    NCE_TRY(
        nce_result_set_text(context, info, "blas_threading", flavours[openblas_get_parallel()]));
    return nce_result_set_number(context, info, "threads", (double)context->threads);
}

nce_status nce_info(nce_context *context, nce_result **info)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, describe(context), info);
}

#include "core/entries.h"
#include "kernels/kernels.h"

#include <cblas.h>
#include <nce/nce.h>

static nce_status describe(nce_context *context)
{
    static const char *const flavours[] = {"serial", "pthreads", "OpenMP"};
    NCE_TRY(nce_put_text(context, nce_key_version, NCE_VERSION));
    NCE_TRY(nce_put_text(context, nce_key_kernels, context->kernels->name));
    for (size_t i = 0; nce_kernels_available(i); i++)
        NCE_TRY(
            nce_append_text(context, nce_key_available_kernels, nce_kernels_available(i)->name));
    NCE_TRY(nce_put_text(context, nce_key_blas, openblas_get_config()));
    NCE_TRY(nce_put_text(context, nce_key_blas_threading, flavours[openblas_get_parallel()]));
    return nce_put_number(context, nce_key_threads, (double)context->threads);
}

nce_status nce_info(nce_context *context, nce_result **info)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, describe(context), info);
}

#include "core/context.h"

#include "core/team.h"
#include "kernels/kernels.h"

#include <cblas.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024, MOST_BLOCK_ROWS = 1 << 16 };

nce_context *nce_context_new(void)
{
    nce_context *self = calloc(1, sizeof *self);
    if (self) {
        self->seed = self->ranks = 1;
        self->kernels = nce_kernels_available(0);
    }
    return self;
}

void nce_context_free(nce_context *self)
{
    if (self)
        nce_close_device(self);
    free(self);
}

void nce_context_set_seed(nce_context *self, uint64_t seed)
{
    self->seed = seed;
}

void nce_context_set_threads(nce_context *self, size_t threads)
{
    self->requested_threads = nce_min(threads, MAX_THREADS);
}

static double quota;

static void find_quota(void)
{
    quota = getenv("OMP_NUM_THREADS") ? INFINITY : fmax(1, round(nce_cpu_quota("")));
}

size_t nce_context_threads(const nce_context *self)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_quota);
    return self->requested_threads ? self->requested_threads
                                   : (size_t)fmin(omp_get_max_threads(), quota);
}

void nce_context_set_progress(nce_context *self, nce_progress_fn progress, void *user)
{
    self->progress = progress;
    self->progress_user = user;
}

void nce_context_set_block_rows(nce_context *self, size_t rows)
{
    self->block_rows = nce_padded(nce_min(rows, MOST_BLOCK_ROWS));
}

nce_status nce_context_set_layout(nce_context *self, const char *header, const char *delimiter,
                                  const char *decimal)
{
    static const char *const named[][2] = {
        {"tab", "\t"}, {"\\t", "\t"}, {"space", " "}, {"none", "\n"}};
    for (size_t n = 0; delimiter && n < NCE_LENGTH(named); n++)
        delimiter = strcmp(delimiter, named[n][0]) == 0 ? named[n][1] : delimiter;
    if (header && strcmp(header, "yes") != 0 && strcmp(header, "no") != 0)
        return NCE_FAIL(self, NCE_ERROR_USAGE, "--header is yes or no, not '%s'", header);
    if (delimiter && (strlen(delimiter) != 1 || strchr("\"\r.+-eE0123456789", *delimiter) ||
                      (*delimiter & 0x80)))
        return NCE_FAIL(self, NCE_ERROR_USAGE,
                        "--delimiter is tab, space, none, or one character that is no part of a "
                        "number; not '%s'",
                        delimiter);
    if (decimal && strcmp(decimal, ".") != 0 && strcmp(decimal, ",") != 0)
        return NCE_FAIL(self, NCE_ERROR_USAGE, "--decimal is a point or a comma, not '%s'",
                        decimal);
    self->layout = (nce_text_layout){!header          ? NCE_UNKNOWN
                                     : *header == 'y' ? NCE_YES
                                                      : NCE_NO,
                                     *(delimiter ? delimiter : ""), *(decimal ? decimal : "")};
    return NCE_OK;
}

const nce_text_layout *nce_context_layout(const nce_context *self)
{
    return &self->layout;
}

void nce_context_set_function(nce_context *self, nce_density_fn function, void *user)
{
    self->function = function;
    self->function_user = user;
}

void nce_context_set_ranks(nce_context *self, size_t rank, size_t count, nce_exchange_fn exchange,
                           void *user)
{
    self->rank = rank;
    self->ranks = nce_max(count, 1);
    self->exchange = exchange;
    self->exchange_user = user;
}

void nce_context_cancel(nce_context *self)
{
    self->cancelled = true;
}

nce_status nce_context_set_kernels(nce_context *self, const char *name)
{
    for (size_t i = 0; nce_kernels_available(i); i++)
        if (strcmp(nce_kernels_available(i)->name, name) == 0) {
            self->kernels = nce_kernels_available(i);
            return NCE_OK;
        }
    return NCE_FAIL(self, NCE_ERROR_USAGE,
                    "this processor has no kernels called '%s'; its fastest are '%s'", name,
                    nce_kernels_available(0)->name);
}

const char *nce_context_message(const nce_context *self)
{
    return self->message;
}

void nce_context_set_message(nce_context *self, const char *format, ...)
{
    char text[sizeof self->message]; /* an argument may be the message itself */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    nce_spell(self, text, self->message, sizeof text);
}

/* BLAS must not start threads, since their number would change its sums. Its OpenMP flavour
 * follows the calling thread's OpenMP count; its pthread flavour has a count of its own. */
nce_status nce_call_begin(nce_context *self)
{
    self->outer_openmp_threads = omp_get_max_threads();
    self->threads = nce_context_threads(self);
    omp_set_num_threads(1);
    if (openblas_get_parallel() == OPENBLAS_THREAD) {
        self->outer_blas_threads = openblas_get_num_threads();
        openblas_set_num_threads(1);
    }
    self->at = (nce_moment){"starting"};
    self->walks = 0;
    const nce_status status = nce_result_new(self, &self->result);
    return status == NCE_OK ? NCE_OK : nce_call_end(self, status, &(nce_result *){NULL});
}

nce_status nce_call_end(nce_context *self, nce_status status, nce_result **result)
{
    nce_memory_release(self, NULL);
    free(self->workspace);
    self->workspace = NULL;
    self->workspace_bytes = 0;

    nce_team_end(self); /* so that the caller may fork */
    omp_set_num_threads(self->outer_openmp_threads);
    if (openblas_get_parallel() == OPENBLAS_THREAD)
        openblas_set_num_threads(self->outer_blas_threads);

    *result = status == NCE_OK ? self->result : NULL;
    if (status != NCE_OK)
        nce_result_free(self->result);
    self->result = NULL;
    self->cancelled = false;
    return status;
}

nce_status nce_add_warning(nce_context *self, bool saved, const char *format, ...)
{
    char plain[sizeof self->message], text[sizeof plain];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(plain, sizeof plain, format, arguments);
    va_end(arguments);
    nce_spell(self, plain, text, sizeof text);
    nce_replace_stray_bytes(text);
    for (size_t i = 0; nce_result_text(self->result, nce_key_warnings, i); i++)
        if (strcmp(nce_result_text(self->result, nce_key_warnings, i), text) == 0)
            return NCE_OK;
    NCE_TRY(nce_result_add_text(self, self->result, nce_key_warnings, text));
    return saved ? NCE_OK : nce_result_add_text(self, self->result, nce_key_unsaved, text);
}

void nce_broken(const char *condition, const char *file, int line)
{
    fprintf(stderr, "nce: internal error at %s:%d: %s is false\n", file, line, condition);
    abort();
}

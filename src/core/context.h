/* The inside of a context, and the memory of the call that it is serving. */
#ifndef NCE_CORE_CONTEXT_H
#define NCE_CORE_CONTEXT_H

#include <nce/fit.h>
#include <nce/options.h>
#include <nce/ranks.h>

typedef struct nce_allocation nce_allocation;

/* The running part of a stage begins at `done` and is `span` of it. A minimization says how far it
 * is `within` that part. */
typedef struct nce_moment {
    const char *stage;
    double done, span, within;
} nce_moment;

struct nce_context {
    uint64_t seed;
    size_t requested_threads;
    const struct nce_kernels *kernels;
    nce_progress_fn progress;
    void *progress_user;
    size_t block_rows;
    nce_text_layout layout;
    nce_spelling spelling;
    nce_density_fn function; /* of saved fits */
    void *function_user;
    const struct nce_backend *backend;
    struct nce_device *device; /* NULL for the CPU */
    size_t device_bytes;       /* the most that a problem may take there */
    _Atomic bool cancelled;
    size_t rank, ranks;
    nce_exchange_fn exchange;
    void *exchange_user;
    char message[1024];

    /* The running call. */
    size_t threads;
    struct nce_team *team;
    nce_moment at;
    uint64_t walks;         /* of Markov chains so far; each has its own random numbers */
    nce_result *result;     /* what it will return */
    nce_allocation *newest; /* of a stack of allocations, all freed when the call ends */
    void *workspace;        /* the engine's, kept from one job to the next */
    size_t workspace_bytes;
    int outer_openmp_threads, outer_blas_threads;
};

void nce_close_device(nce_context *self);

/* Every public task runs between these. The first makes context->result. The second frees the
 * call's memory, hands the result over if `status` is NCE_OK, and returns `status`. */
nce_status nce_call_begin(nce_context *self);
nce_status nce_call_end(nce_context *self, nce_status status, nce_result **result);

/* progress.c. The first reports the stage again, or fails if the call is cancelled. `share` is how
 * much of the running part is done, unless a minimization has said. */
nce_status nce_poll(nce_context *self, double share);
nce_status nce_begin_part(nce_context *self, const char *stage, size_t part, size_t parts);
/* Refuses work that would take days. */
nce_status nce_check_cost(nce_context *self, double operations, const char *advice);

/* Zeroed, aligned to a cache line, and freed when the call ends. NULL sets the message. */
void *nce_allocate(nce_context *self, size_t count, size_t size);
/* The same, but not zeroed, so that room which is never used costs nothing. */
void *nce_reserve(nce_context *self, size_t count, size_t size);
/* For memory of another kind: sets the message, and returns the status. */
static inline nce_status nce_no_memory(nce_context *self, const char *name)
{
    return NCE_FAIL(self, NCE_ERROR_MEMORY, "%s: out of memory", name);
}

/* Frees early all that was allocated since the mark. */
nce_allocation *nce_memory_mark(const nce_context *self);
void nce_memory_release(nce_context *self, nce_allocation *mark);
/* The same, but for the last allocation, which must have come after the mark. */
void nce_memory_keep_newest(nce_context *self, nce_allocation *mark);

/* Points `pointer` at `count` new elements, or returns from the calling function. */
#define NCE_NEW(context, pointer, count)                                                           \
    do {                                                                                           \
        (pointer) = nce_allocate(context, count, sizeof *(pointer));                               \
        if (!(pointer))                                                                            \
            return NCE_ERROR_MEMORY;                                                               \
    } while (0)

/* A formatted string in the call's memory; NULL sets the message. */
char *nce_format(nce_context *self, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets *text to a formatted string, or returns from the calling function. */
#define NCE_FORMAT(context, text, ...)                                                             \
    do {                                                                                           \
        if ((*(text) = nce_format(context, __VA_ARGS__)) == NULL)                                  \
            return NCE_ERROR_MEMORY;                                                               \
    } while (0)

/* Splits at commas and trims each part. One may begin with text in backquotes, which is kept whole.
 */
nce_status nce_split(nce_context *self, const char *list, const char ***parts, size_t *count);
/* strtod, with a decimal point whatever the locale. */
double nce_read_number(const char *text, const char **end);
/* A file's name may be in any encoding, and a result's texts are UTF-8. Returns `name`. */
char *nce_replace_stray_bytes(char *name);
/* spelling.c: copies a message, with its options as the caller writes them. */
void nce_spell(const nce_context *self, const char *text, char *out, size_t size);
/* Adds to the result's warnings, unless it is among them. One that tells of the input, by naming a
 * file or quoting a cell, is not `saved` in a model file. */
nce_status nce_add_warning(nce_context *self, bool saved, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define nce_warn(context, ...) nce_add_warning(context, true, __VA_ARGS__)
#define nce_warn_of_input(context, ...) nce_add_warning(context, false, __VA_ARGS__)

/* An invariant of the library's own. No input may break it, so it is checked in every build. */
#define NCE_ASSERT(condition) ((condition) ? (void)0 : nce_broken(#condition, __FILE__, __LINE__))
_Noreturn void nce_broken(const char *condition, const char *file, int line);

#define NCE_LENGTH(array) (sizeof(array) / sizeof *(array))

static inline size_t nce_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t nce_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

#endif

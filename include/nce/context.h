/* The context: settings shared by all calls, and the message of the last failure. */
#ifndef NCE_CONTEXT_H
#define NCE_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define NCE_API extern "C" __attribute__((visibility("default")))
#else
#define NCE_API __attribute__((visibility("default")))
#endif

/* Not converging is part of a result, never a status. */
typedef enum nce_status {
    NCE_OK = 0,
    NCE_ERROR_USAGE,    /* options that are out of range or do not go together */
    NCE_ERROR_INPUT,    /* data that cannot be used */
    NCE_ERROR_SYSTEM,   /* a file that cannot be read or written */
    NCE_ERROR_MEMORY,   /* an allocation failed */
    NCE_ERROR_NUMERIC,  /* a computation broke down */
    NCE_ERROR_CANCELLED /* the caller asked to stop */
} nce_status;

/* One context serves one call at a time. Separate contexts share nothing. */
typedef struct nce_context nce_context;

/* Called often, on the calling thread, with the share of `stage` that is done, from 0 to 1.
 * Return false to cancel. */
typedef bool (*nce_progress_fn)(void *user, const char *stage, double done);

/* NULL if memory is short. */
NCE_API nce_context *nce_context_new(void);
NCE_API void nce_context_free(nce_context *self);

/* The default seed is 1. */
NCE_API void nce_context_set_seed(nce_context *self, uint64_t seed);
/* 0, the default, takes OpenMP's count. The count never changes a result. */
NCE_API void nce_context_set_threads(nce_context *self, size_t threads);
NCE_API size_t nce_context_threads(const nce_context *self);
NCE_API void nce_context_set_progress(nce_context *self, nce_progress_fn progress, void *user);
/* "avx512", "avx2", "neon" or "plain". The default is the fastest that the processor can run. */
NCE_API nce_status nce_context_set_kernels(nce_context *self, const char *name);

/* "cpu", the default, or "cuda". A failure leaves the device as it was. */
NCE_API nce_status nce_context_set_device(nce_context *self, const char *name);
/* Rows that a job takes at a time from a table of a few columns: more suit a model whose calls are
 * costly. 0 is the default, 128. The number changes a result only by rounding. */
NCE_API void nce_context_set_block_rows(nce_context *self, size_t rows);

typedef enum nce_answer { NCE_UNKNOWN, NCE_YES, NCE_NO } nce_answer;

/* What the user has said of text tables. Whatever is zero is left to the reader. */
typedef struct nce_text_layout {
    nce_answer header;
    char delimiter; /* a newline for none */
    char decimal;
} nce_text_layout;

/* Takes the words of --header, --delimiter and --decimal; each may be NULL. */
NCE_API nce_status nce_context_set_layout(nce_context *self, const char *header,
                                          const char *delimiter, const char *decimal);
NCE_API const nce_text_layout *nce_context_layout(const nce_context *self);

/* Makes the running call, or else the next, end soon with NCE_ERROR_CANCELLED. Alone among these
 * functions it may be called from any thread, and from a signal handler. */
NCE_API void nce_context_cancel(nce_context *self);

/* Why the last call that failed did so. */
NCE_API const char *nce_context_message(const nce_context *self);

/* For code built on this API, such as file readers: record a failure, or report progress. */
NCE_API void nce_context_set_message(nce_context *self, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
NCE_API nce_status nce_context_progress(nce_context *self, const char *stage, double done);

/* The bytes before the first that is not UTF-8; and a copy with such bytes as \xNN, which the
 * caller frees, or NULL if memory is short. */
NCE_API size_t nce_utf8_length(const char *text);
NCE_API char *nce_utf8_copy(const char *text);
/* As strcmp, but blind to the letter case of any alphabet. */
NCE_API int nce_compare_words(const char *first, const char *second);
/* 1 for a word for yes or true, 0 for one for no or false, and else −1. */
NCE_API int nce_word_truth(const char *word);

/* Sets the message, and is `status`. */
#define NCE_FAIL(context, status, ...) (nce_context_set_message(context, __VA_ARGS__), (status))

/* Returns from the calling function with any status but NCE_OK. */
#define NCE_TRY(call)                                                                              \
    do {                                                                                           \
        const nce_status nce_tried = (call);                                                       \
        if (nce_tried != NCE_OK)                                                                   \
            return nce_tried;                                                                      \
    } while (0)

#endif

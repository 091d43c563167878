/* The context holds the settings that all calls share, and the message of the last failure. */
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

/**
 * What a call returns. A fit that does not converge is no failure: it returns NCE_OK, and its entry
 * `converged` is 0.
 */
typedef enum nce_status {
    NCE_OK = 0,
    NCE_ERROR_USAGE,    /* options that are out of range or do not go together */
    NCE_ERROR_INPUT,    /* data that cannot be used */
    NCE_ERROR_SYSTEM,   /* a file that cannot be read or written */
    NCE_ERROR_MEMORY,   /* an allocation failed */
    NCE_ERROR_NUMERIC,  /* a computation broke down */
    NCE_ERROR_CANCELLED /* the caller asked to stop */
} nce_status;

/**
 * One context serves one call at a time. Separate contexts share nothing, so each thread can have
 * its own.
 */
typedef struct nce_context nce_context;

/**
 * Is told how far a task has come. It is called often, on the thread that called the task.
 *
 * @param user The pointer given to nce_context_set_progress.
 * @param stage A short name for the present step.
 * @param done The share of that step which is done, from 0 to 1.
 * @return true to go on, or false to end the task with NCE_ERROR_CANCELLED.
 */
typedef bool (*nce_progress_fn)(void *user, const char *stage, double done);

/**
 * Makes a context with the default settings.
 *
 * @return The context, which the caller frees with nce_context_free; or NULL if memory is short.
 */
NCE_API nce_context *nce_context_new(void);

/**
 * Frees a context, and closes its GPU if it has one. Tables and results that were made with it stay
 * valid. `self` may be NULL.
 */
NCE_API void nce_context_free(nce_context *self);

/**
 * Sets the seed of all random numbers. Every call starts from it anew, so the same call gives the
 * same result.
 *
 * @param seed Any number. The default is 1.
 */
NCE_API void nce_context_set_seed(nce_context *self, uint64_t seed);

/**
 * Sets the number of threads, which never changes a result.
 *
 * @param threads The number, of which more than 1,024 counts as 1,024. The default, 0, takes
 *     `OMP_NUM_THREADS`, or else the cores that the process may use, within its CPU quota.
 */
NCE_API void nce_context_set_threads(nce_context *self, size_t threads);

/**
 * Gives the number of threads that a call would ask for.
 *
 * @return The number that was set, or else the default.
 */
NCE_API size_t nce_context_threads(const nce_context *self);

/**
 * Sets the function that is told of a task's progress.
 *
 * @param progress The function, or NULL for none.
 * @param user Is passed to the function. The caller keeps it alive.
 */
NCE_API void nce_context_set_progress(nce_context *self, nce_progress_fn progress, void *user);

/**
 * Picks the vector kernels. The default is the fastest set that the processor can run.
 *
 * @param name "avx512", "avx2", "neon" or "plain". It is not kept.
 * @return NCE_ERROR_USAGE if this processor cannot run kernels of that name.
 */
NCE_API nce_status nce_context_set_kernels(nce_context *self, const char *name);

/**
 * Picks where losses and their gradients are computed. A failure leaves the device as it was.
 *
 * @param name "cpu", the default, or "cuda". It is not kept.
 * @return NCE_ERROR_USAGE for another name, or a bad value of NCE_CUDA_MEMORY; NCE_ERROR_SYSTEM if
 *     the CUDA module, the driver or a GPU is missing.
 */
NCE_API nce_status nce_context_set_device(nce_context *self, const char *name);

/**
 * Sets how many rows are evaluated at a time in a table of a few columns. More rows suit an
 * nce_density_fn whose calls are costly. The number changes a result only by rounding.
 *
 * @param rows The number, which is rounded up to whole vectors and held to 65,536. 0 gives the
 *     default, 128.
 */
NCE_API void nce_context_set_block_rows(nce_context *self, size_t rows);

/** Yes, no, or left to the reader of a file. */
typedef enum nce_answer { NCE_UNKNOWN, NCE_YES, NCE_NO } nce_answer;

/** What the user has said about text tables. A member that is zero is left to the reader. */
typedef struct nce_text_layout {
    nce_answer header;
    char delimiter; /* a newline for none */
    char decimal;
} nce_text_layout;

/**
 * Settles how text tables are read, as --header, --delimiter and --decimal do. It replaces all
 * three settings, and NULL leaves one to the reader. The strings are not kept.
 *
 * @param header "yes" or "no".
 * @param delimiter "tab", "space", "none", or one ASCII character that is neither a quote nor part
 *     of a number.
 * @param decimal "." or ",".
 * @return NCE_ERROR_USAGE for any other word, and then nothing changes.
 */
NCE_API nce_status nce_context_set_layout(nce_context *self, const char *header,
                                          const char *delimiter, const char *decimal);

/**
 * Gives what nce_context_set_layout has set.
 *
 * @return A pointer into the context, which lives as long as that does.
 */
NCE_API const nce_text_layout *nce_context_layout(const nce_context *self);

/**
 * Makes the running task, or else the next one, end soon with NCE_ERROR_CANCELLED. The request
 * lapses when a task returns. This is the only function that may be called while another thread
 * uses the context, or from a signal handler.
 */
NCE_API void nce_context_cancel(nce_context *self);

/**
 * Says why the last call that failed did so.
 *
 * @return A text that belongs to the context, and that the next failure replaces. It is empty if
 *     nothing has failed.
 */
NCE_API const char *nce_context_message(const nce_context *self);

/**
 * Records the cause of a failure. It is for code built on this API, such as a callback or a reader
 * of files; see also NCE_FAIL.
 *
 * @param format As for printf. An argument may be the present message. The text is cut at 1,023
 *     bytes.
 */
NCE_API void nce_context_set_message(nce_context *self, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/**
 * Reports progress from code built on this API, and asks whether to go on.
 *
 * @param stage A short name for the present step. It is not copied, so give a string literal.
 * @param done The share of that step which is done, from 0 to 1.
 * @return NCE_ERROR_CANCELLED if nce_context_cancel was called, or the progress function returned
 *     false.
 */
NCE_API nce_status nce_context_progress(nce_context *self, const char *stage, double done);

/**
 * Measures how much of a string is valid UTF-8.
 *
 * @param text Any bytes, up to a zero.
 * @return The number of bytes before the first that is not UTF-8, or the length if all are.
 */
NCE_API size_t nce_utf8_length(const char *text);

/**
 * Copies a string, and writes each byte that is not UTF-8 as `\xNN`.
 *
 * @param text Any bytes, up to a zero.
 * @return The copy, which the caller frees with free(); or NULL if memory is short.
 */
NCE_API char *nce_utf8_copy(const char *text);

/**
 * Compares two strings as strcmp does, but ignores the letter case of any alphabet.
 *
 * @param first One string.
 * @param second The other.
 * @return 0 if they are equal, less than 0 if `first` comes first, and otherwise more than 0.
 */
NCE_API int nce_compare_words(const char *first, const char *second);

/**
 * Gives the form in which a category is compared and kept: with no space around it, plain spaces
 * within it, and its accents composed (Unicode's NFC).
 *
 * @param word In UTF-8. Any other bytes are copied as they are.
 * @return A text to release with free, or NULL if memory is short.
 */
NCE_API char *nce_tidy_word(const char *word);

/**
 * Recognizes the words for yes and no of many languages, such as "Y", "FALSE" and "nein".
 *
 * @param word The word, in any letter case.
 * @return 1 for yes or true, 0 for no or false, and −1 for any other word.
 */
NCE_API int nce_word_truth(const char *word);

/**
 * Sets the context's message, as printf would, and has the value `status`. Use it as
 * `return NCE_FAIL(context, NCE_ERROR_INPUT, "...");`.
 */
#define NCE_FAIL(context, status, ...) (nce_context_set_message(context, __VA_ARGS__), (status))

/** Makes the call, and returns its status from the calling function unless that is NCE_OK. */
#define NCE_TRY(call)                                                                              \
    do {                                                                                           \
        const nce_status nce_tried = (call);                                                       \
        if (nce_tried != NCE_OK)                                                                   \
            return nce_tried;                                                                      \
    } while (0)

#endif

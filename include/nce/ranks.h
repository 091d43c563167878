/* Several processes as one. Each makes the same calls with the same inputs, reads only its share of
 * the rows, and gets the bytes that one process would. nce-mpi is built on this. */
#ifndef NCE_RANKS_H
#define NCE_RANKS_H

#include <nce/context.h>

/** The bytes that go to one rank, or come from it. The library owns them. */
typedef struct nce_message {
    void *bytes;
    size_t size;
} nce_message;

/** Sends out[r] to each other rank r, and fills in[r] from it. All ranks call it together, on their
 * calling threads. `user` is what nce_context_set_ranks was given. It returns NCE_OK, or sets the
 * context's message and fails. It must fail on all ranks if one has failed, or if their `step`s
 * differ. */
typedef nce_status (*nce_exchange_fn)(void *user, nce_context *context, uint64_t step,
                                      const nce_message *out, const nce_message *in);

/** Makes this process number `rank`, from 0, of `count` that work together through `exchange`. A
 * count of 1 makes it work alone again. The context keeps `user`, which the caller still owns. */
NCE_API void nce_context_set_ranks(nce_context *self, size_t rank, size_t count,
                                   nce_exchange_fn exchange, void *user);

#endif

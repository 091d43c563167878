/* The memory of one call: a stack of allocations that ends with it, so no path can leak. */
#include "core/context.h"

#include "kernels/kernels.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096, LARGE = 1 << 22 };

struct nce_allocation {
    nce_allocation *older;
};

static void *allocate(nce_context *self, size_t count, size_t size, bool is_zeroed)
{
    const size_t room = sizeof(nce_allocation) + NCE_CACHE_LINE;
    size_t bytes;
    nce_allocation *allocation = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX - room)
        allocation = is_zeroed ? calloc(1, bytes + room) : malloc(bytes + room);
    if (!allocation) {
        nce_context_set_message(self, "out of memory: could not get %.3g MB",
                                (double)count * (double)size / 1e6);
        return NULL;
    }
    if (bytes >= LARGE && is_zeroed) /* which spares most of the faults as it is first written */
        madvise((char *)allocation + PAGE - (uintptr_t)allocation % PAGE, bytes - PAGE,
                MADV_HUGEPAGE);
    allocation->older = self->newest;
    self->newest = allocation;
    char *end_of_room = (char *)allocation + room;
    return end_of_room - (uintptr_t)end_of_room % NCE_CACHE_LINE;
}

void *nce_allocate(nce_context *self, size_t count, size_t size)
{
    return allocate(self, count, size, true);
}

void *nce_reserve(nce_context *self, size_t count, size_t size)
{
    return allocate(self, count, size, false);
}

nce_allocation *nce_memory_mark(const nce_context *self)
{
    return self->newest;
}

void nce_memory_release(nce_context *self, nce_allocation *mark)
{
    while (self->newest != mark) {
        nce_allocation *older = self->newest->older;
        free(self->newest);
        self->newest = older;
    }
}

void nce_memory_keep_newest(nce_context *self, nce_allocation *mark)
{
    nce_allocation *kept = self->newest;
    self->newest = kept->older;
    nce_memory_release(self, mark);
    kept->older = mark;
    self->newest = kept;
}

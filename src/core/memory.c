/* The memory of one call: a stack of allocations that ends with it, so no path can leak. */
#include "core/context.h"

#include "kernels/kernels.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct nce_allocation {
    nce_allocation *older;
};

void *nce_allocate(nce_context *self, size_t count, size_t size)
{
    const size_t room = sizeof(nce_allocation) + NCE_CACHE_LINE;
    size_t bytes;
    nce_allocation *allocation = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX - room)
        allocation = calloc(1, bytes + room);
    if (!allocation) {
        nce_context_set_message(self, "out of memory: could not get %.3g MB",
                                (double)count * (double)size / 1e6);
        return NULL;
    }
    allocation->older = self->newest;
    self->newest = allocation;
    char *end_of_room = (char *)allocation + room;
    return end_of_room - (uintptr_t)end_of_room % NCE_CACHE_LINE;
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

char *nce_format(nce_context *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = nce_allocate(self, size, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

nce_status nce_split(nce_context *self, const char *list, const char ***parts, size_t *count)
{
    char *rest = nce_format(self, "%s", list);
    if (!rest)
        return NCE_ERROR_MEMORY;
    NCE_NEW(self, *parts, strlen(list) + 1);
    for (*count = 0; rest; ++*count) {
        char *part = strsep(&rest, ",");
        part += strspn(part, " ");
        for (char *end = part + strlen(part); end > part && end[-1] == ' '; end--)
            end[-1] = '\0';
        (*parts)[*count] = part;
    }
    return NCE_OK;
}

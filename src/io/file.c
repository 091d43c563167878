#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

nce_status nce_out_of_memory(nce_context *context, const char *path)
{
    return NCE_FAIL(context, NCE_ERROR_MEMORY, "%s: out of memory", path);
}

nce_status nce_drop_if_failed(nce_status status, nce_result **result)
{
    if (status != NCE_OK) {
        nce_result_free(*result);
        *result = NULL;
    }
    return status;
}

static nce_status unreadable(nce_context *context, const nce_file *self)
{
    return NCE_FAIL(context, NCE_ERROR_SYSTEM, "cannot read %s: %s", self->path, strerror(errno));
}

nce_status nce_file_new(nce_context *context, const char *path, size_t size, nce_file **file)
{
    nce_file *self = *file = malloc(sizeof *self);
    if (!self)
        return nce_out_of_memory(context, path);
    *self = (nce_file){
        .path = strdup(path), .bytes = size ? malloc(size) : NULL, .size = size, .users = 1};
    return self->path && (self->bytes || !size) ? NCE_OK : nce_out_of_memory(context, path);
}

void nce_file_replace(nce_file *self, char *bytes, size_t size)
{
    if (self->mapped)
        munmap(self->bytes, self->size);
    else
        free(self->bytes);
    self->bytes = bytes;
    self->size = size;
    self->mapped = false;
}

void nce_file_release(void *file)
{
    nce_file *self = file;
    if (!self || --self->users > 0)
        return;
    nce_file_replace(self, NULL, 0);
    free(self->path);
    free(self);
}

/* A mapping's last page is written to, so that it stays as it is if the file grows. */
nce_status nce_file_terminate(nce_context *context, nce_file *self)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), tail = self->size % page;
    if (!self->mapped || !tail ||
        mprotect(self->bytes + self->size - tail, page, PROT_READ | PROT_WRITE) != 0) {
        char *bytes = realloc(self->mapped ? NULL : self->bytes, self->size + 1);
        if (!bytes)
            return nce_out_of_memory(context, self->path);
        if (self->mapped)
            nce_file_replace(self, memcpy(bytes, self->bytes, self->size), self->size);
        self->bytes = bytes;
    }
    self->bytes[self->size] = '\0';
    return NCE_OK;
}

static nce_status read_to_end(nce_context *context, nce_file *self, int descriptor)
{
    for (size_t capacity = 0;;) {
        if (self->size == capacity) {
            capacity = 2 * capacity + 65536;
            char *bytes = realloc(self->bytes, capacity);
            if (!bytes)
                return nce_out_of_memory(context, self->path);
            self->bytes = bytes;
        }
        NCE_TRY(nce_context_progress(context, "reading", 0));
        const ssize_t count = read(descriptor, self->bytes + self->size, capacity - self->size);
        if (count == 0) {
            char *exact = realloc(self->bytes, self->size + !self->size);
            self->bytes = exact ? exact : self->bytes;
            return exact ? NCE_OK : nce_out_of_memory(context, self->path);
        }
        if (count < 0 && errno != EINTR)
            return unreadable(context, self);
        self->size += count > 0 ? (size_t)count : 0;
    }
}

static nce_status load(nce_context *context, nce_file *self, int descriptor)
{
    struct stat about;
    if (descriptor < 0 || fstat(descriptor, &about) != 0)
        return unreadable(context, self);
    const bool whole = S_ISREG(about.st_mode) && lseek(descriptor, 0, SEEK_CUR) == 0;
    void *bytes = whole ? mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                        : MAP_FAILED;
    if (bytes == MAP_FAILED)
        return read_to_end(context, self, descriptor);
    self->bytes = bytes;
    self->size = (size_t)about.st_size;
    self->mapped = true;
    return NCE_OK;
}

nce_status nce_file_load(nce_context *context, const char *path, nce_file **file)
{
    const bool piped = strcmp(path, "-") == 0;
    NCE_TRY(nce_file_new(context, piped ? "standard input" : path, 0, file));
    nce_file *self = *file;
    char *colon = strrchr(self->path, ':');
    if (colon && access(path, F_OK) != 0) {
        *colon = '\0';
        self->member = colon + 1;
    }
    const int descriptor = piped ? STDIN_FILENO : open(self->path, O_RDONLY | O_CLOEXEC);
    const nce_status status = load(context, self, descriptor);
    if (!piped && descriptor >= 0)
        close(descriptor);
    if (status == NCE_OK && self->size == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s is empty", self->path);
    return status;
}

nce_status nce_file_open(nce_context *context, const char *path, nce_file **file)
{
    NCE_TRY(nce_file_load(context, path, file));
    return nce_file_has(*file, 0, "\x1f\x8b\x08") ? nce_file_gunzip(context, *file) : NCE_OK;
}

bool nce_file_has(const nce_file *self, size_t offset, const char *magic)
{
    const size_t length = strlen(magic);
    return self->size >= offset + length && memcmp(self->bytes + offset, magic, length) == 0;
}

/* An output is written beside its target under another name, and renamed when it is whole. */
#include "file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct nce_output {
    char *path;
    char *target, *draft; /* NULL for a pipe or a device, which is written directly */
    FILE *stream;
};

static nce_status unwritable(nce_context *context, const char *path)
{
    return NCE_FAIL(context, NCE_ERROR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
}

static FILE *open_draft(nce_output *self)
{
    for (unsigned attempt = 0;; attempt++) {
        char *draft;
        if (asprintf(&draft, "%s.%u.partial", self->target, attempt) < 0)
            return NULL;
        FILE *stream = fopen(draft, "wxe");
        if (stream) {
            self->draft = draft;
            return stream;
        }
        free(draft);
        if (errno != EEXIST)
            return NULL;
    }
}

static FILE *open_stream(nce_output *self)
{
    struct stat about;
    if (strcmp(self->path, "-") == 0 || strcmp(self->path, "/dev/stdout") == 0)
        return stdout;
    const bool exists = stat(self->path, &about) == 0;
    if (!*self->path || (exists && !S_ISREG(about.st_mode)))
        return fopen(self->path, "we");
    if (exists && access(self->path, W_OK) != 0)
        return NULL;
    self->target = exists ? realpath(self->path, NULL) : strdup(self->path);
    FILE *stream = self->target ? open_draft(self) : NULL;
    if (stream && exists)
        fchmod(fileno(stream), about.st_mode & 0777);
    return stream;
}

nce_status nce_output_open(nce_context *context, const char *path, nce_output **output)
{
    nce_output *self = calloc(1, sizeof *self);
    if (self)
        self->path = strdup(path);
    if (self && self->path)
        self->stream = open_stream(self);
    *output = self && self->stream ? self : NULL;
    if (*output)
        return NCE_OK;
    const nce_status status = unwritable(context, path);
    nce_output_free(self);
    return status;
}

FILE *nce_output_stream(const nce_output *self)
{
    return self->stream;
}

nce_status nce_output_flush(nce_context *context, nce_output *self)
{
    if (fflush(self->stream) != 0 || ferror(self->stream) ||
        (self->draft && fsync(fileno(self->stream)) != 0))
        return unwritable(context, self->path);
    return NCE_OK;
}

nce_status nce_output_commit(nce_context *context, nce_output *self)
{
    NCE_TRY(nce_output_flush(context, self));
    if (self->draft && rename(self->draft, self->target) != 0)
        return unwritable(context, self->path);
    free(self->draft);
    self->draft = NULL;
    return NCE_OK;
}

void nce_output_free(nce_output *self)
{
    if (!self)
        return;
    if (self->stream && self->stream != stdout)
        fclose(self->stream);
    if (self->draft)
        unlink(self->draft);
    free(self->draft);
    free(self->target);
    free(self->path);
    free(self);
}

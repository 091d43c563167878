/* An output is written to a file with no name, which a killed process cannot leave behind. When it
 * is whole it gets a name beside its target, and then the target's. On a file system without such
 * files, as NFS is, it has the first name from the start. */
#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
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

/* Makes the draft anew, or as a link to the open file. Returns -1 after a failure. */
static int name_draft(nce_output *self)
{
    char own[64];
    snprintf(own, sizeof own, "/proc/self/fd/%d", self->stream ? fileno(self->stream) : 0);
    for (unsigned attempt = 0;; attempt++) {
        char *draft;
        if (asprintf(&draft, "%s.%u.partial", self->target, attempt) < 0)
            return -1;
        const int made = self->stream ? linkat(AT_FDCWD, own, AT_FDCWD, draft, AT_SYMLINK_FOLLOW)
                                      : open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (made >= 0) {
            self->draft = draft;
            return made;
        }
        free(draft);
        if (errno != EEXIST)
            return -1;
    }
}

static FILE *open_draft(nce_output *self)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", self->target);
    int file = name_draft(self); /* which also shows that the name will do */
    const int unnamed = file < 0 || access("/proc/self/fd", X_OK) != 0
                            ? -1
                            : open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (unnamed >= 0) {
        close(file);
        unlink(self->draft);
        free(self->draft);
        self->draft = NULL;
        file = unnamed;
    }
    FILE *stream = file < 0 ? NULL : fdopen(file, "w");
    if (!stream && file >= 0)
        close(file);
    return stream;
}

/* Where a path leads, though no file is there yet. The kernel has seen that its links do not loop.
 */
static char *follow_links(const char *path)
{
    char link[PATH_MAX], *next;
    const ssize_t length = readlink(path, link, sizeof link);
    if (length < 0)
        return strdup(path);
    const int folder =
        *link == '/' || !strchr(path, '/') ? 0 : (int)(strrchr(path, '/') + 1 - path);
    if (asprintf(&next, "%.*s%.*s", folder, path, (int)length, link) < 0)
        return NULL;
    char *target = follow_links(next);
    free(next);
    return target;
}

static FILE *open_stream(nce_output *self)
{
    struct stat about;
    if (strcmp(self->path, "-") == 0 || strcmp(self->path, "/dev/stdout") == 0)
        return stdout;
    const bool exists = stat(self->path, &about) == 0;
    if (!*self->path || (exists && !S_ISREG(about.st_mode)))
        return fopen(self->path, "we");
    if (exists ? access(self->path, W_OK) != 0 : errno != ENOENT)
        return NULL;
    self->target = exists ? realpath(self->path, NULL) : follow_links(self->path);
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
        (self->target && fsync(fileno(self->stream)) != 0))
        return unwritable(context, self->path);
    return NCE_OK;
}

nce_status nce_output_commit(nce_context *context, nce_output *self)
{
    NCE_TRY(nce_output_flush(context, self));
    if (self->target &&
        ((!self->draft && name_draft(self) < 0) || rename(self->draft, self->target) != 0))
        return unwritable(context, self->path);
    free(self->draft);
    free(self->target);
    self->draft = self->target = NULL;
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

/* A gzipped file, unpacked in memory. */
#include "file.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

enum { STEP = 1 << 22, WITH_GZIP_HEADER = 16 };

/* Tapes and some servers fill a file's last block with zeros. */
static bool is_padding(const Bytef *rest, size_t size)
{
    while (size && !*rest++)
        size--;
    return size == 0;
}

/* A file may be several members, one after another, as bgzip writes. */
static nce_status unpack(nce_context *context, const nce_file *file, z_stream *stream, char **bytes,
                         size_t *size)
{
    const Bytef *first = stream->next_in = (const Bytef *)file->bytes;
    for (size_t room = 0, left = file->size;;) {
        if (*size > (size_t)NCE_MOST_GIBIBYTES << 30)
            return NCE_FAIL(context, NCE_ERROR_INPUT, "%s unpacks to more than the limit of %d GiB",
                            file->path, NCE_MOST_GIBIBYTES);
        if (*size == room) {
            char *larger = realloc(*bytes, room = 2 * room + 65536);
            if (!larger)
                return nce_out_of_memory(context, file->path);
            *bytes = larger;
        }
        NCE_TRY(nce_context_progress(context, "reading", 1 - (double)left / (double)file->size));
        stream->avail_in = (uInt)(left < STEP ? left : STEP);
        stream->avail_out = (uInt)(room - *size < STEP ? room - *size : STEP);
        stream->next_out = (Bytef *)*bytes + *size;
        const int state = inflate(stream, Z_NO_FLUSH);
        *size = (size_t)((char *)stream->next_out - *bytes);
        left = file->size - (size_t)(stream->next_in - first);
        if (state == Z_STREAM_END && is_padding(stream->next_in, left))
            return NCE_OK;
        if ((state == Z_STREAM_END ? inflateReset(stream) : state) != Z_OK)
            return NCE_FAIL(context, NCE_ERROR_INPUT, "%s is truncated or damaged (gzip: %s)",
                            file->path, stream->msg ? stream->msg : "it ends too soon");
    }
}

nce_status nce_file_gunzip(nce_context *context, nce_file *self)
{
    z_stream stream = {0};
    char *bytes = NULL;
    size_t size = 0;
    if (inflateInit2(&stream, WITH_GZIP_HEADER + MAX_WBITS) != Z_OK)
        return nce_out_of_memory(context, self->path);
    const nce_status status = unpack(context, self, &stream, &bytes, &size);
    inflateEnd(&stream);
    nce_file_replace(self, bytes, size);
    return status;
}

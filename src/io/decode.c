/* From any encoding to UTF-8. */
#include "text.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

nce_status nce_decode_text(nce_context *context, const char *path, const char *bytes, size_t size,
                           const char *encoding, char **text, bool *whole)
{
    size_t room = 3 * size + 4;
    char *in = (char *)bytes, *out = *text = calloc(room + 1, 1);
    if (!out)
        return nce_out_of_memory(context, path);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "there is no encoding called '%s'", encoding);
    iconv(converter, &in, &size, &out, &room);
    iconv(converter, NULL, NULL, &out, &room); /* it may hold a letter back, for an accent */
    iconv_close(converter);
    (*text)[nce_utf8_length(*text)] = '\0'; /* iconv lets codes past U+10FFFF through */
    *whole = size == 0 && strlen(*text) == (size_t)(out - *text);
    return NCE_OK;
}

static nce_status refuse(nce_context *context, const nce_file *file, const char *encoding,
                         const char *text)
{
    NCE_TRY(nce_refuse_foreign(context, file));
    const size_t line = nce_line_number(&(nce_text){.first = text}, text + nce_utf8_length(text));
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s: line %zu is not %s text. Name its encoding, such as --encoding="
                    "windows-1252 or utf-16, or give an .npy, .npz or .safetensors file",
                    file->path, line, encoding ? encoding : "UTF-8");
}

nce_status nce_file_text(nce_context *context, nce_file *self, const char *encoding,
                         const char **text)
{
    char *decoded = NULL;
    bool whole = false;
    nce_status status = encoding ? nce_decode_text(context, self->path, self->bytes, self->size,
                                                   encoding, &decoded, &whole)
                                 : nce_file_terminate(context, self);
    if (status == NCE_OK && !(encoding ? whole : nce_utf8_length(self->bytes) == self->size))
        status = refuse(context, self, encoding, encoding ? decoded : self->bytes);
    if (decoded)
        nce_file_replace(self, decoded, strlen(decoded));
    *text = self->bytes + (nce_file_has(self, 0, "\xef\xbb\xbf") ? 3 : 0);
    return status;
}

/* A file's name may be any bytes, but what we write is UTF-8. */
#include "core/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { STRIDE = 32 };

/* Tables are mostly ASCII, which is passed over many bytes at a time. */
size_t nce_utf8_length(const char *text)
{
    const utf8proc_uint8_t *at = (const utf8proc_uint8_t *)text, *end = at + strlen(text);
    for (utf8proc_int32_t letter; at < end;) {
        utf8proc_uint8_t bits = end - at < STRIDE ? 0x80 : 0;
        for (size_t i = 0; i < STRIDE && end - at >= STRIDE; i++)
            bits |= at[i];
        const ptrdiff_t bytes = bits & 0x80 ? utf8proc_iterate(at, end - at, &letter) : STRIDE;
        if (bytes < 0)
            break;
        at += bytes;
    }
    return (size_t)((const char *)at - text);
}

static utf8proc_int32_t next_folded(const char **at)
{
    utf8proc_int32_t letter;
    const ptrdiff_t bytes = utf8proc_iterate((const utf8proc_uint8_t *)*at, -1, &letter);
    letter = bytes < 0 ? -(unsigned char)**at : utf8proc_tolower(utf8proc_toupper(letter));
    *at += bytes < 0 ? 1 : bytes;
    return letter;
}

int nce_compare_words(const char *first, const char *second)
{
    for (;;) {
        const utf8proc_int32_t a = next_folded(&first), b = next_folded(&second);
        if (a != b || !a)
            return a - b;
    }
}

char *nce_utf8_copy(const char *text)
{
    char *copy = calloc(strlen(text) + 1, 4);
    for (char *end = copy; copy && *text;) {
        const size_t length = nce_utf8_length(text);
        end = length ? mempcpy(end, text, length)
                     : end + sprintf(end, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    return copy;
}

char *nce_replace_stray_bytes(char *name)
{
    for (char *at = name; *(at += nce_utf8_length(at));)
        *at = '?';
    return name;
}

static bool is_blank(utf8proc_int32_t letter)
{
    const utf8proc_category_t kind = utf8proc_category(letter);
    return (kind >= UTF8PROC_CATEGORY_ZS && kind <= UTF8PROC_CATEGORY_ZP) ||
           (letter >= '\t' && letter <= '\r') || letter == 0x200b || letter == 0xfeff;
}

static utf8proc_int32_t plain_space(utf8proc_int32_t letter, void *unused)
{
    (void)unused;
    return utf8proc_category(letter) == UTF8PROC_CATEGORY_ZS ? ' ' : letter;
}

char *nce_tidy_word(const char *word)
{
    const utf8proc_uint8_t *first = NULL, *end = NULL;
    utf8proc_uint8_t *tidy = NULL;
    utf8proc_int32_t letter, greatest = 0;
    for (const utf8proc_uint8_t *at = (const utf8proc_uint8_t *)word; *at;) {
        const ptrdiff_t bytes = utf8proc_iterate(at, -1, &letter);
        if (bytes < 0)
            return strdup(word);
        greatest = letter > greatest ? letter : greatest;
        first = first || is_blank(letter) ? first : at;
        at += bytes;
        end = is_blank(letter) ? end : at;
    }
    if (!first || greatest < 0x80)
        return first ? strndup((const char *)first, (size_t)(end - first)) : strdup("");
    utf8proc_map_custom(first, end - first, &tidy, UTF8PROC_STABLE | UTF8PROC_COMPOSE, plain_space,
                        NULL);
    return (char *)tidy;
}

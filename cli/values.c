/* The values of options. */
#include "command.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Returns what follows the digits, or NULL. */
static const char *read_whole(const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? end : NULL;
}

nce_status parse_count(const run *self, option id, const char *name, uint64_t least,
                       uint64_t *value)
{
    const char *text = self->options[id], *end = text ? read_whole(text, value) : NULL;
    if (text && (!end || *end || *value < least))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "%s takes a whole number from %d up, not '%s'", name, (int)least, text);
    return NCE_OK;
}

nce_status parse_number(const run *self, option id, const char *name, double *value)
{
    const char *text = self->options[id];
    if (!text)
        return NCE_OK;
    char *end;
    *value = strtod(text, &end);
    if (end == text || *end || !isfinite(*value) || *value < 0)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "%s takes a number from 0 up, not '%s'",
                        name, text);
    return NCE_OK;
}

nce_status parse_positive(const run *self, option id, const char *name, double *value)
{
    if (self->options[id] && (parse_number(self, id, name, value) != NCE_OK || *value == 0))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "%s takes a number above 0, not '%s'", name,
                        self->options[id]);
    return NCE_OK;
}

nce_status parse_interval(const run *self, option id, const char *name, double *low, double *high)
{
    const char *text = self->options[id], *dots = text ? strstr(text, "..") : NULL;
    char *middle = NULL, *end = NULL;
    if (dots) {
        *low = strtod(text, &middle); /* which may take the first dot */
        *high = strtod(dots + 2, &end);
    }
    if (text && (!dots || middle == text || middle < dots || end == dots + 2 || *end))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "%s takes two numbers, such as 0.5..40, not '%s'", name, text);
    return NCE_OK;
}

nce_status parse_range(const run *self, option id, const char *name, size_t *least, size_t *most)
{
    const char *text = self->options[id];
    if (!text)
        return NCE_OK;
    uint64_t low, high;
    const char *end = read_whole(text, &low);
    high = low;
    if (end && strncmp(end, "..", 2) == 0)
        end = read_whole(end + 2, &high);
    if (!end || *end || low < 1 || high < low)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "%s takes a number such as 3, or a range such as 1..6, not '%s'", name,
                        text);
    *least = low;
    *most = high;
    return NCE_OK;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = hash * 131 + (unsigned char)*text;
    return hash * 131 + (text != NULL);
}

nce_status parse_or_word(const run *self, option id, const char *name, const char *word,
                         double meaning, double *value)
{
    if (!self->options[id] || strcmp(self->options[id], word) != 0)
        return parse_number(self, id, name, value);
    *value = meaning;
    return NCE_OK;
}

#include "models/formula/parse.h"

#include <ctype.h>
#include <string.h>

/* Any byte outside ASCII counts as a letter. Dots are allowed, as R's column names have them. */
size_t nce_name_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = 0;
    while (bytes[length] > 127 || isalpha(bytes[length]) || bytes[length] == '_' ||
           (length > 0 && (isdigit(bytes[length]) || bytes[length] == '.')))
        length++;
    return length;
}

size_t nce_length_up_to(const char *text, const char *stops)
{
    size_t length = 0, depth = 0;
    for (bool quoted = false; text[length]; length++) {
        const char c = text[length];
        if (!quoted && !depth && strchr(stops, c))
            break;
        quoted ^= c == '`';
        depth += !quoted && (c == '(' || c == '[');
        depth -= !quoted && depth && (c == ')' || c == ']');
    }
    return length;
}

nce_status nce_split_outside(nce_context *context, const char *text, char stop, const char ***parts,
                             size_t *count)
{
    NCE_NEW(context, *parts, text ? strlen(text) + 1 : 0);
    for (*count = 0; text; ++*count) {
        text += strspn(text, " \t\r\n");
        const size_t length = nce_length_up_to(text, (char[]){stop, 0});
        int kept = (int)length;
        while (kept && strchr(" \t\r\n", text[kept - 1]))
            kept--;
        NCE_FORMAT(context, *parts + *count, "%.*s", kept, text);
        text = text[length] ? text + length + 1 : NULL;
    }
    return NCE_OK;
}

/* Levenshtein's distance, over the first bytes and without letter case. */
static size_t distance(const char *a, const char *b)
{
    enum { ROOM = 64 };
    const size_t width = strnlen(b, ROOM);
    size_t row[ROOM + 1] = {0};
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; i < ROOM && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            const bool differ = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]);
            const size_t best = nce_min(diagonal + differ, 1 + nce_min(row[j], row[j - 1]));
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[width];
}

void nce_keep_nearest(const char *name, const char *candidate, const char **nearest)
{
    if (!*nearest || distance(name, candidate) < distance(name, *nearest))
        *nearest = candidate;
}

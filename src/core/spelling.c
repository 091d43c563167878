/* The library writes an option as --name, or with a value as --name=value or --name='some words'.
 */
#include "core/context.h"

#include <stdio.h>
#include <string.h>

#define NAME_OF(name, ...) #name " "
static const char NAMES[] =
    " header delimiter decimal encoding rate device covariates " NCE_FIT_OPTIONS(NAME_OF)
        NCE_PATTERN_OPTIONS(NAME_OF) NCE_CLUSTER_OPTIONS(NAME_OF) NCE_STATES_OPTIONS(NAME_OF)
            NCE_IMAGES_OPTIONS(NAME_OF);

void nce_context_set_spelling(nce_context *self, nce_spelling spelling)
{
    self->spelling = spelling;
}

/* Writes the option that the text begins with, and returns its length there; or else 0. */
static int spell_option(nce_spelling spelling, const char *text, FILE *out)
{
    char name[32], spaced[36], value[256] = "";
    int length = 0, more = 0;
    if (sscanf(text, "--%31[a-z_-]%n", name, &length) != 1)
        return 0;
    for (char *dash = name; (dash = strchr(dash, '-')) != NULL;)
        *dash = '_';
    snprintf(spaced, sizeof spaced, " %s ", name);
    if (!strstr(NAMES, spaced))
        return 0;
    const bool is_quoted = sscanf(text + length, "='%255[^']'%n", value, &more) == 1;
    if (!is_quoted && sscanf(text + length, "=%255[^ ;)]%n", value, &more) == 1 && more > 2 &&
        strchr(",.", value[more - 2]))
        value[--more - 1] = 0;
    if (spelling == NCE_AS_ARGUMENT) {
        fprintf(out, *value ? "%s=\"%s\"" : "`%s`%s", name, value);
        return length + more;
    }
    for (const char *letter = name; *letter; letter++)
        fprintf(out, "%s%c",
                letter > name ? ""
                : name[1]     ? "--"
                              : "-",
                *letter == '_' ? '-' : *letter);
    fprintf(out, is_quoted ? " '%s'" : *value ? " %s" : "%s", value);
    return length + more;
}

void nce_spell(const nce_context *self, const char *text, char *out, size_t size)
{
    FILE *stream = fmemopen(out, size, "w");
    snprintf(out, size, "%s", stream ? "" : text);
    for (const char *at = text; stream && *at;) {
        const int length =
            at == text || strchr(" (", at[-1]) ? spell_option(self->spelling, at, stream) : 0;
        if (!length)
            fputc(*at, stream);
        at += length ? length : 1;
    }
    if (stream)
        fclose(stream);
    out[size - 1] = 0;
}

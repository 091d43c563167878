/* The names of an alignment's columns: the numbers of its first sequence's residues, where those
 * can be told, and else 1, 2 and so on. */
#include "file.h"

#include <string.h>

#define DIGITS "0123456789"

enum { NAME_ROOM = 48, MOST_DIGITS = 12 };

static bool is_small(char letter)
{
    return letter >= 'a' && letter <= 'z';
}

/* Whether the name ends in /FIRST-LAST. */
static bool read_range(const char *name, size_t length, size_t *first, size_t *last)
{
    const char *slash = memrchr(name, '/', length);
    if (!slash)
        return false;
    const size_t left = strspn(slash + 1, DIGITS);
    const char *dash = slash + 1 + left;
    if (!left || left > MOST_DIGITS || *dash != '-')
        return false;
    const size_t right = strspn(dash + 1, DIGITS);
    *first = strtoull(slash + 1, NULL, 10);
    *last = strtoull(dash + 1, NULL, 10);
    return right && right <= MOST_DIGITS && dash + 1 + right == name + length;
}

/* The gaps after residue 27 are 27.1, 27.2 and so on, with as many digits as keep them in order.
 * With a `first` of 0, the columns are counted. */
static void write_names(const char *sequence, size_t first, char *names)
{
    size_t next = first ? first : 1;
    for (const char *at = sequence; *at;) {
        const size_t gaps = first ? strspn(at, "-") : 0;
        const int digits = snprintf(NULL, 0, "%zu", gaps);
        for (size_t g = 1; g <= gaps; g++, at++, names += NAME_ROOM)
            snprintf(names, NAME_ROOM, "%zu.%0*zu", next - 1,
                     digits < MOST_DIGITS ? digits : MOST_DIGITS, g);
        if (gaps)
            continue;
        if (!is_small(*at)) {
            snprintf(names, NAME_ROOM, "%zu", next);
            names += NAME_ROOM;
        }
        next += !is_small(*at++) || first;
    }
}

nce_status nce_name_residues(nce_context *context, nce_table *table, const char *name,
                             const char *sequence)
{
    const size_t cols = nce_table_columns(table), length = strcspn(name, " \t\r\n");
    size_t residues = 0, first, last;
    char doubt[256] = "";
    for (const char *at = sequence; *at; at++)
        residues += *at != '-';
    const bool ranged = read_range(name, length, &first, &last);
    if (!ranged || !first || last + 1 != first + residues) {
        first = strchr(sequence, '-') ? 0 : 1;
        if (ranged)
            snprintf(doubt, sizeof doubt,
                     "the first sequence has %zu residues, which do not count up as its range "
                     "%.*s does, so %s numbered from 1",
                     residues, (int)strcspn(memrchr(name, '/', length), " \t\r\n") - 1,
                     (const char *)memrchr(name, '/', length) + 1,
                     first ? "they are" : "the columns are");
    }
    NCE_AUTO_FREE char *digits = malloc(cols * NAME_ROOM);
    NCE_AUTO_FREE const char **names = malloc(cols * sizeof *names);
    if (!digits || !names)
        return nce_out_of_memory(context, nce_table_name(table));
    write_names(sequence, first, digits);
    for (size_t j = 0; j < cols; j++)
        names[j] = digits + j * NAME_ROOM;
    NCE_TRY(nce_table_set_column_names(context, table, names));
    return nce_table_set_first_sequence(context, table, sequence, first, *doubt ? doubt : NULL);
}

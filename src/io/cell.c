/* What a cell of text means. */
#include "text.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char DIGITS[] = "0123456789";
static const char *const GAPS[] = {"", "NA", "N/A", "#N/A", "#NV", "<NA>", "NULL", "None", "."};

/* The length of the mark of thousands that stands here, before exactly three digits; or 0. */
static size_t group_mark(const char *at, char mark)
{
    const char *marks[] = {mark == '.' ? "," : ".", " ", "'", "’", "\u00a0", "\u202f", NULL};
    for (const char **one = marks; *one; one++)
        if (strncmp(at, *one, strlen(*one)) == 0 && strspn(at + strlen(*one), DIGITS) == 3)
            return strlen(*one);
    return 0;
}

/* Writes the cell as C would: with a hyphen for a minus, a decimal point and no groups. */
static nce_cell_kind respell(const char *cell, char mark, char *copy)
{
    const bool minus = strncmp(cell, "−", strlen("−")) == 0, sign = minus || strchr("+-", *cell);
    *copy++ = minus || *cell == '-' ? '-' : '+';
    cell += minus ? strlen("−") : sign;
    const size_t digits = strspn(cell, DIGITS);
    const bool could_group = digits > 0 && digits <= 3 && *cell != '0';
    const bool grouped = could_group && group_mark(cell + digits, mark);
    copy = mempcpy(copy, cell, digits);
    cell += digits;
    for (size_t length; grouped && (length = group_mark(cell, mark)) > 0; cell += length + 3)
        copy = mempcpy(copy, cell + length, 3);
    if (strpbrk(cell, mark == '.' ? "xX," : "xX.") || (*cell == ',' && !strspn(cell + 1, DIGITS)))
        return NCE_WORD;
    memcpy(copy, cell, strlen(cell) + 1);
    *copy = (char)(*copy == mark ? '.' : *copy);
    return grouped && *copy != '.' ? NCE_GROUPED : NCE_PLAIN;
}

nce_cell_kind nce_cell_read(const char *cell, char mark, double *value)
{
    char copy[128], *end = copy;
    cell += strspn(cell, " \t");
    const nce_cell_kind kind =
        *cell && strlen(cell) < sizeof copy - 1 ? respell(cell, mark, copy) : NCE_WORD;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* static in glibc, so it cannot fail */
    *value = kind == NCE_WORD ? NAN : strtod_l(copy, &end, plain);
    freelocale(plain);
    if (end > copy && !end[strspn(end, " ")])
        return isnan(*value) ? NCE_MISSING : kind;
    *value = NAN;
    for (size_t w = 0; w < sizeof GAPS / sizeof *GAPS; w++)
        if (nce_compare_words(cell, GAPS[w]) == 0)
            return NCE_MISSING;
    return NCE_WORD;
}

double nce_cell_number(const char *cell)
{
    double value;
    if (nce_cell_read(cell, '.', &value) == NCE_WORD)
        nce_cell_read(cell, ',', &value);
    return isfinite(value) ? value : NAN;
}

bool nce_cell_is_whole(const char *cell)
{
    cell += *cell == '-';
    return *cell && cell[strspn(cell, DIGITS)] == '\0';
}

uint8_t nce_numeral_mark(const char *first, const char *end, char mark)
{
    size_t zeros = 0, decimals = 0;
    first += *first == '-' || *first == '+';
    while (first + zeros + 1 < end && first[zeros] == '0' && first[zeros + 1] >= '0' &&
           first[zeros + 1] <= '9')
        zeros++;
    while (end - decimals > first && end[-1 - (ptrdiff_t)decimals] >= '0' &&
           end[-1 - (ptrdiff_t)decimals] <= '9')
        decimals++;
    const bool is_padded = decimals && decimals < 16 && end[-1] == '0' && end - decimals > first &&
                           end[-1 - (ptrdiff_t)decimals] == mark;
    return (uint8_t)((is_padded ? 16 * decimals : 0) + (zeros < 16 ? zeros : 0));
}

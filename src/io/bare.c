/* Lines of letters of one length. They may be sequences with no names, or a column of words, so the
 * table of words carries the alignment as its other reading. */
#include "text.h"

#include <string.h>

#define SPACE " \t\r\n"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ-."

/* 0 unless every line that is not blank is such a one. */
static size_t count_lines(const char *text, size_t *width)
{
    size_t count = 0;
    text += strspn(text, SPACE);
    for (*width = strspn(text, LETTERS); *text; text += strspn(text, SPACE), count++)
        if (*width < 2 || strspn(text, LETTERS) != *width ||
            !nce_ends_line(*(text = nce_skip_blanks(text + *width, ' '))))
            return 0;
    return count;
}

nce_status nce_offer_bare_sequences(nce_context *context, const char *path, const char *text,
                                    nce_table *table)
{
    size_t width;
    const size_t count = count_lines(text, &width);
    if (!count || nce_context_layout(context)->header == NCE_YES)
        return NCE_OK;
    NCE_AUTO_FREE char *fasta = calloc(count * (width + 3) + 1, 1);
    if (!fasta)
        return nce_out_of_memory(context, path);
    for (char *out = fasta; *(text += strspn(text, SPACE)); text += width) {
        out = mempcpy(stpcpy(out, ">\n"), text, width);
        *out++ = '\n';
    }
    for (char *dot = fasta; (dot = strchr(dot, '.')) != NULL;)
        *dot = '-';
    nce_table *sequences = NULL;
    const nce_status status = nce_alignment_read(context, path, fasta, &sequences);
    nce_table_set_sequences(table, sequences);
    return status;
}

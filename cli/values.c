/* The values of options, and those options that the library declares for a command's task. */
#include "command.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

nce_status parse_count(const run *self, option id, const char *name, uint64_t least,
                       uint64_t *value)
{
    const char *text = self->options[id];
    char *end;
    errno = 0;
    if (text && (*value = strtoull(text, &end, 10),
                 !isdigit((unsigned char)*text) || errno || *end || *value < least))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "%s takes a whole number from %d up, not '%s'", name, (int)least, text);
    return NCE_OK;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = hash * 131 + (unsigned char)*text;
    return hash * 131 + (text != NULL);
}

static bool is_on_by_default(const nce_option *row)
{
    return row->kind == NCE_OPTION_FLAG && nce_word_truth(row->initial) == 1;
}

const struct poptOption *task_options(const char *task)
{
    static struct poptOption all[MOST_OF_TASK + 1];
    static char names[MOST_OF_TASK][40], helps[MOST_OF_TASK][256];
    const nce_option *row = nce_options_of(task);
    for (int i = 0; row->name && i < MOST_OF_TASK; i++, row++) {
        const bool is_k = strcmp(row->name, "k") == 0, is_flag = row->kind == NCE_OPTION_FLAG,
                   is_negated = is_on_by_default(row);
        snprintf(names[i], sizeof *names, "%s%s", is_negated ? "no-" : "",
                 !is_k                      ? row->name
                 : strcmp(task, "fit") == 0 ? "components"
                                            : "clusters");
        for (char *mark = names[i]; (mark = strchr(mark, '_')) != NULL;)
            *mark = '-';
        snprintf(helps[i], sizeof *helps, *row->initial && !is_flag ? "%s%s (%s)" : "%s%s",
                 is_negated ? "do not " : "", row->meaning, row->initial);
        all[i] = (struct poptOption){names[i],
                                     is_k ? 'k' : 0,
                                     is_flag ? POPT_ARG_NONE : POPT_ARG_STRING,
                                     NULL,
                                     OPTION_OF_TASK + i,
                                     helps[i],
                                     is_flag ? NULL : row->example};
    }
    return all;
}

char *task_option(const run *self, const char *name)
{
    for (size_t i = 0; self->table[i].name; i++)
        if (strcmp(self->table[i].name, name) == 0)
            return self->options[OPTION_OF_TASK + i];
    return NULL;
}

nce_status set_task_options(const run *self, void *settings)
{
    if (!settings)
        return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    for (const nce_option *row = self->table; row->name; row++) {
        const char *value = task_option(self, row->name);
        if (value)
            NCE_TRY(nce_set_option(self->context, settings, row->name,
                                   row->kind != NCE_OPTION_FLAG ? value
                                   : is_on_by_default(row)      ? "no"
                                                                : "yes"));
    }
    return NCE_OK;
}

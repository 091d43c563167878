/* A task's options as a struct. It begins with its table, and has a field for each row of that. */
#ifndef NCE_TASKS_OPTIONS_H
#define NCE_TASKS_OPTIONS_H

#include <nce/options.h>

typedef const char *nce_TEXT_value, *nce_LIST_value, *nce_NAMES_value, *nce_LINES_value;
typedef bool nce_FLAG_value;
typedef size_t nce_COUNT_value;
typedef double nce_NUMBER_value, nce_POSITIVE_value;
typedef struct nce_range {
    size_t least, most;
} nce_range, nce_RANGE_value;
typedef struct nce_interval {
    double low, high;
} nce_interval, nce_INTERVAL_value;

struct nce_fit_options;

#define NCE_OPTION_FIELD(name, kind, ...) nce_##kind##_value name;

/* Reads one number, or two with dots between, which end at a space. Returns how many there are. */
size_t nce_read_ends(const char *text, double ends[2]);
/* Gives zeroed options their table and its defaults, and returns them. They may be NULL. */
void *nce_begin_options(void *options, const char *task);
/* The name of the first of a fit's options that is not at its default, but for those that are
 * listed with spaces between; or NULL. */
const char *nce_first_option_set(const struct nce_fit_options *options, const char *except);

#endif

/* The tables of options, and their values from text. */
#include "tasks/fit/options.h"
#include "tasks/cluster/clustering.h"
#include "tasks/images/imaging.h"
#include "tasks/states/learning.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define ROW(task, field, name, kind, ...)                                                          \
    {#name, NCE_OPTION_##kind, __VA_ARGS__, offsetof(nce_##task##_options, field)},
#define FIT(name, ...) ROW(fit, name, name, __VA_ARGS__)
#define CLUSTER(name, ...) ROW(cluster, name, name, __VA_ARGS__)
#define STATES(name, ...) ROW(states, name, name, __VA_ARGS__)
#define CLUSTERING(name, ...) ROW(states, clustering.name, name, __VA_ARGS__)
#define IMAGES(name, ...) ROW(images, name, name, __VA_ARGS__)

const nce_option *nce_options_of(const char *task)
{
    static const nce_option fit[] = {NCE_FIT_OPTIONS(FIT){NULL}};
    static const nce_option points[] = {NCE_POINTS_OPTIONS(FIT){NULL}};
    static const nce_option compare[] = {NCE_COMPARE_OPTIONS(FIT){NULL}};
    static const nce_option cluster[] = {NCE_CLUSTER_OPTIONS(CLUSTER){NULL}};
    static const nce_option images[] = {NCE_IMAGES_OPTIONS(IMAGES){NULL}};
    static const nce_option states[] = {NCE_STATES_CLUSTERING_OPTIONS(CLUSTERING)
                                            NCE_STATES_OPTIONS(STATES){NULL}};
    static const char *const tasks[] = {"fit", "points", "compare", "cluster", "images", "states"};
    static const nce_option *const tables[] = {fit, points, compare, cluster, images, states};
    for (size_t t = 0; t < NCE_LENGTH(tasks); t++)
        if (strcmp(task, tasks[t]) == 0)
            return tables[t];
    return fit + NCE_LENGTH(fit) - 1;
}

size_t nce_read_ends(const char *text, double ends[2])
{
    char low[64] = "";
    const char *dots = strstr(text, ".."), *rest;
    const size_t length = strcspn(text, " ");
    const bool is_pair = dots && dots < text + length;
    snprintf(low, sizeof low, "%.*s", (int)(is_pair ? (size_t)(dots - text) : length), text);
    ends[0] = ends[1] = nce_read_number(low, &rest);
    if (rest == low || *rest)
        return 0;
    if (is_pair)
        ends[1] = nce_read_number(dots + 2, &rest);
    return !is_pair ? 1 : rest > dots + 2 && rest == text + length ? 2 : 0;
}

/* What that word stands for, or NULL. */
static const char *look_up(const char *words, const char *word)
{
    for (const char *at = words; at; at = strchr(at, ' ') ? strchr(at, ' ') + 1 : NULL)
        if (strncmp(at, word, strlen(word)) == 0 && at[strlen(word)] == '=')
            return at + strlen(word) + 1;
    return NULL;
}

static size_t as_count(double value)
{
    return value < 0x1p64 ? (size_t)value : SIZE_MAX;
}

static void store(void *options, const nce_option *row, const char *text)
{
    void *field = (char *)options + row->offset;
    double ends[2] = {0};
    nce_read_ends(look_up(row->words, text) ? look_up(row->words, text) : text, ends);
    switch (row->kind) {
    case NCE_OPTION_FLAG: *(bool *)field = nce_word_truth(text) == 1; break;
    case NCE_OPTION_COUNT: *(size_t *)field = as_count(*ends); break;
    case NCE_OPTION_NUMBER:
    case NCE_OPTION_POSITIVE: *(double *)field = *ends; break;
    case NCE_OPTION_RANGE:
        *(nce_range *)field = (nce_range){as_count(ends[0]), as_count(ends[1])};
        break;
    case NCE_OPTION_INTERVAL: *(nce_interval *)field = (nce_interval){ends[0], ends[1]}; break;
    default: *(const char **)field = text;
    }
}

void *nce_begin_options(void *options, const char *task)
{
    for (const nce_option *row = nce_options_of(task); options && row->name; row++)
        if (*row->initial || row->kind >= NCE_OPTION_FLAG)
            store(options, row, row->initial);
    if (options)
        *(const nce_option **)options = nce_options_of(task);
    return options;
}

static bool is_listed(const char *list, const char *name)
{
    for (const char *at = list; (at = strstr(at, name)) != NULL; at++)
        if ((at == list || at[-1] == ' ') && strchr(" ", at[strlen(name)]))
            return true;
    return false;
}

const char *nce_first_option_set(const nce_fit_options *options, const char *except)
{
    static const size_t sizes[] = {[NCE_OPTION_FLAG] = sizeof(bool),
                                   sizeof(size_t),
                                   sizeof(double),
                                   sizeof(double),
                                   sizeof(nce_range),
                                   sizeof(nce_interval)};
    nce_fit_options usual = {0};
    nce_begin_options(&usual, "fit");
    for (const nce_option *row = usual.table; row->name; row++) {
        const char *own = (const char *)options + row->offset,
                   *text = row->kind < NCE_OPTION_FLAG ? *(const char *const *)own : NULL;
        if (!is_listed(except, row->name) &&
            (text ? strcmp(text, row->initial) != 0
                  : memcmp(own, (const char *)&usual + row->offset, sizes[row->kind]) != 0))
            return row->name;
    }
    return NULL;
}

/* What the option takes, if the text is not that. */
static const char *what_is_wanted(nce_option_kind kind, const char *text)
{
    double ends[2];
    const size_t count = strchr(text, ' ') ? 0 : nce_read_ends(text, ends),
                 digits = strspn(text, count == 2 ? "0123456789." : "0123456789");
    const bool is_whole = count && !text[digits] && ends[0] >= 1 && ends[1] >= ends[0] &&
                          ends[1] < 0x1p64 && ends[0] == floor(ends[0]) &&
                          ends[1] == floor(ends[1]),
               is_number = count == 1 && isfinite(*ends) && *ends >= 0;
    switch (kind) {
    case NCE_OPTION_FLAG: return nce_word_truth(text) >= 0 ? NULL : "yes or no";
    case NCE_OPTION_COUNT: return is_whole && count == 1 ? NULL : "a whole number from 1 up";
    case NCE_OPTION_NUMBER: return is_number ? NULL : "a number from 0 up";
    case NCE_OPTION_POSITIVE: return is_number && *ends > 0 ? NULL : "a number above 0";
    case NCE_OPTION_RANGE:
        return is_whole ? NULL : "a whole number such as 3, or a range such as 1..6";
    case NCE_OPTION_INTERVAL: return count == 2 ? NULL : "two numbers, such as 0.5..40";
    default: return NULL;
    }
}

nce_status nce_set_option(nce_context *context, void *options, const char *name, const char *value)
{
    const nce_option *row = *(const nce_option **)options;
    while (row->name && strcmp(row->name, name) != 0)
        row++;
    if (!row->name)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "there is no option '%s'", name);
    const char *wanted =
        *value && look_up(row->words, value) ? NULL : what_is_wanted(row->kind, value);
    if (!wanted) {
        store(options, row, value);
        return NCE_OK;
    }
    static const char *const words[] = {"auto", "full", "none"};
    char others[64] = "";
    for (size_t w = 0; w < NCE_LENGTH(words); w++)
        if (look_up(row->words, words[w]))
            snprintf(others + strlen(others), sizeof others - strlen(others), ", or %s", words[w]);
    return NCE_FAIL(context, NCE_ERROR_USAGE, "--%s takes %s%s, not '%s'", name, wanted, others,
                    value);
}

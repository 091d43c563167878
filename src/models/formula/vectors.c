/* Vectors of columns, as text. */
#include "models/formula/parse.h"

#include <string.h>

typedef struct listing {
    nce_context *context;
    const char *const *names;
    size_t cols;
    nce_axis *vector;
    size_t *columns;
} listing;

static size_t find_column(const listing *self, const char *name, size_t length)
{
    const bool quoted = length > 1 && *name == '`' && name[length - 1] == '`';
    size_t j = 0;
    name += quoted;
    length -= 2 * (size_t)quoted;
    while (j < self->cols && (strncmp(self->names[j], name, length) != 0 || self->names[j][length]))
        j++;
    return j;
}

static nce_status add_range(const listing *self, size_t first, size_t last)
{
    for (size_t j = first;; j += j < last ? 1 : SIZE_MAX) {
        for (size_t i = 0; i < self->vector->size; i++)
            if (self->columns[i] == j)
                return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                                "column '%s' comes twice in the vector '%s'", self->names[j],
                                self->vector->name);
        self->columns[self->vector->size++] = j;
        if (j == last)
            return NCE_OK;
    }
}

static nce_status add_entry(const listing *self, const char *entry)
{
    size_t first = find_column(self, entry, strlen(entry)), last = first;
    for (const char *dots = entry; last == self->cols && (dots = strstr(dots, "..")); dots++)
        if ((first = find_column(self, entry, (size_t)(dots - entry))) < self->cols)
            last = find_column(self, dots + 2, strlen(dots + 2));
    if (last < self->cols)
        return add_range(self, first, last);
    return NCE_FAIL(
        self->context, NCE_ERROR_USAGE,
        "the vector '%s' has '%.60s', which is neither a column of the model nor a range "
        "of them, such as %.60s..%.60s",
        self->vector->name, entry, self->names[0], self->names[self->cols - 1]);
}

static nce_status parse_vector(listing *self, const char *text, size_t responses)
{
    const size_t length = nce_name_length(text);
    const char *rest = text + length + strspn(text + length, " "), **entries, **labels;
    size_t count;
    if (!length || (*rest && *rest != '='))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "a vector is a name, and perhaps its columns, as in 'x=q1..q20' or "
                        "'x=a,b,c'; not '%.60s'",
                        text);
    NCE_FORMAT(self->context, &self->vector->name, "%.*s", (int)length, text);
    NCE_NEW(self->context, self->columns, self->cols);
    NCE_TRY(nce_split_outside(self->context, *rest ? rest + 1 : NULL, ',', &entries, &count));
    for (size_t e = 0; e < count; e++)
        NCE_TRY(add_entry(self, entries[e]));
    NCE_TRY(!count && responses ? add_range(self, 0, responses - 1) : NCE_OK);
    NCE_NEW(self->context, labels, self->vector->size);
    for (size_t i = 0; i < self->vector->size; i++)
        labels[i] = self->names[self->columns[i]];
    self->vector->columns = self->columns;
    self->vector->labels = labels;
    return NCE_OK;
}

nce_status nce_parse_vectors(nce_context *context, const char *text, const char *const *columns,
                             size_t cols, size_t responses, nce_axis_list *self)
{
    const char **texts;
    NCE_TRY(nce_split_outside(context, text, ';', &texts, &self->count));
    NCE_NEW(context, self->each, self->count + cols);
    for (nce_axis *vector = self->each; vector < self->each + self->count; vector++) {
        NCE_TRY(parse_vector(&(listing){context, columns, cols, vector}, *texts++, responses));
        for (const nce_axis *other = self->each; other < vector; other++)
            if (strcmp(other->name, vector->name) == 0)
                return NCE_FAIL(context, NCE_ERROR_USAGE, "the vector '%s' comes twice",
                                other->name);
    }
    return NCE_OK;
}

nce_status nce_write_vectors(nce_context *context, nce_axis_list self, const char **text)
{
    size_t room = 1;
    char *out;
    for (const nce_axis *vector = self.each; vector < self.each + self.count; vector++)
        for (size_t i = 0; i <= vector->size; i++)
            room += strlen(i ? vector->labels[i - 1] : vector->name) + 3;
    NCE_NEW(context, out, room);
    *text = self.count ? out : NULL;
    for (const nce_axis *vector = self.each; vector < self.each + self.count; vector++) {
        out = stpcpy(stpcpy(out, vector > self.each ? ";" : ""), vector->name);
        for (size_t i = 0; i < vector->size; i++) {
            const char *label = vector->labels[i],
                       *quote = label[nce_name_length(label)] ? "`" : "";
            out = stpcpy(stpcpy(stpcpy(stpcpy(out, i ? "," : "="), quote), label), quote);
        }
    }
    return NCE_OK;
}

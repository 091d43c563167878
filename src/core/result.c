#include <nce/result.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct entry {
    char *name;
    nce_entry_kind kind;
    size_t rows, cols;
    double *values;
    char **texts;
} entry;

struct nce_result {
    entry *entries;
    size_t count;
};

static nce_status out_of_memory(nce_context *context)
{
    return NCE_FAIL(context, NCE_ERROR_MEMORY, "out of memory for the result");
}

nce_status nce_result_new(nce_context *context, nce_result **result)
{
    *result = calloc(1, sizeof **result);
    return *result ? NCE_OK : out_of_memory(context);
}

static void clear(entry *self)
{
    for (size_t i = 0; self->texts && i < self->rows; i++)
        free(self->texts[i]);
    free(self->texts);
    free(self->values);
    *self = (entry){.name = self->name};
}

void nce_result_free(nce_result *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++) {
        clear(&self->entries[i]);
        free(self->entries[i].name);
    }
    free(self->entries);
    free(self);
}

static entry *find(const nce_result *self, const char *name)
{
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->entries[i].name, name) == 0)
            return &self->entries[i];
    return NULL;
}

/* A copy of the entry, which is all zero if there is none. */
static entry look_up(const nce_result *self, const char *name)
{
    const entry *found = find(self, name);
    return found ? *found : (entry){0};
}

static entry *find_or_add(nce_result *self, const char *name)
{
    entry *found = find(self, name);
    if (found)
        return found;
    entry *entries = realloc(self->entries, (self->count + 1) * sizeof *entries);
    if (!entries)
        return NULL;
    self->entries = entries;
    entries[self->count] = (entry){.name = strdup(name)};
    return entries[self->count].name ? &entries[self->count++] : NULL;
}

const char *nce_result_name(const nce_result *self, size_t index)
{
    return index < self->count ? self->entries[index].name : NULL;
}

nce_entry_kind nce_result_kind(const nce_result *self, const char *name)
{
    return look_up(self, name).kind;
}

size_t nce_result_rows(const nce_result *self, const char *name)
{
    return look_up(self, name).rows;
}

size_t nce_result_columns(const nce_result *self, const char *name)
{
    return look_up(self, name).cols;
}

double nce_result_number(const nce_result *self, const char *name)
{
    const entry found = look_up(self, name);
    return found.kind == NCE_NUMBER ? found.values[0] : NAN;
}

const double *nce_result_values(const nce_result *self, const char *name)
{
    return look_up(self, name).values;
}

const char *nce_result_text(const nce_result *self, const char *name, size_t index)
{
    const entry found = look_up(self, name);
    return found.texts && index < found.rows ? found.texts[index] : NULL;
}

static nce_status set_values(nce_context *context, nce_result *self, entry shape,
                             const double *values)
{
    const size_t count = shape.rows * shape.cols;
    shape.values = calloc(count + 1, sizeof *values);
    entry *target = shape.values ? find_or_add(self, shape.name) : NULL;
    if (!target) {
        free(shape.values);
        return out_of_memory(context);
    }
    if (count && values)
        memcpy(shape.values, values, count * sizeof *values);
    clear(target);
    shape.name = target->name;
    *target = shape;
    return NCE_OK;
}

nce_status nce_result_set_number(nce_context *context, nce_result *self, const char *name,
                                 double value)
{
    return set_values(context, self, (entry){(char *)name, NCE_NUMBER, 1, 1}, &value);
}

nce_status nce_result_set_vector(nce_context *context, nce_result *self, const char *name,
                                 const double *values, size_t count)
{
    return set_values(context, self, (entry){(char *)name, NCE_VECTOR, count, 1}, values);
}

nce_status nce_result_set_matrix(nce_context *context, nce_result *self, const char *name,
                                 const double *values, size_t rows, size_t columns)
{
    return set_values(context, self, (entry){(char *)name, NCE_MATRIX, rows, columns}, values);
}

static nce_status put_text(nce_context *context, nce_result *self, const char *name,
                           nce_entry_kind kind, const char *text)
{
    char *copy = strdup(text);
    entry *target = copy ? find_or_add(self, name) : NULL;
    if (target && (kind == NCE_TEXT || target->kind != NCE_TEXTS))
        clear(target);
    char **texts = target ? realloc(target->texts, (target->rows + 1) * sizeof *texts) : NULL;
    if (!texts) {
        free(copy);
        return out_of_memory(context);
    }
    texts[target->rows++] = copy;
    target->texts = texts;
    target->kind = kind;
    target->cols = 1;
    return NCE_OK;
}

nce_status nce_result_set_text(nce_context *context, nce_result *self, const char *name,
                               const char *text)
{
    return put_text(context, self, name, NCE_TEXT, text);
}

nce_status nce_result_add_text(nce_context *context, nce_result *self, const char *name,
                               const char *text)
{
    return put_text(context, self, name, NCE_TEXTS, text);
}

#include "core/table.h"

#include "kernels/kernels.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t nce_type_size(nce_type type)
{
    static const size_t sizes[] = {
        [NCE_FLOAT64] = 8,
        [NCE_FLOAT32] = 4,
        [NCE_FLOAT16] = 2,
        [NCE_BFLOAT16] = 2,
        [NCE_LONG_DOUBLE] = sizeof(long double),
        [NCE_INT8] = 1,
        [NCE_INT16] = 2,
        [NCE_INT32] = 4,
        [NCE_INT64] = 8,
        [NCE_UINT8] = 1,
        [NCE_UINT16] = 2,
        [NCE_UINT32] = 4,
        [NCE_UINT64] = 8,
    };
    return (size_t)type < sizeof sizes / sizeof *sizes ? sizes[type] : 0;
}

nce_table nce_table_view(const char *name, const void *values, nce_type type, size_t rows,
                         size_t cols, size_t stride)
{
    nce_table self = {(char *)name, values, type, .rows = rows, .cols = cols};
    self.col_stride = (ptrdiff_t)nce_type_size(type);
    self.row_stride = (ptrdiff_t)(stride * nce_type_size(type));
    return self;
}

nce_status nce_table_new(nce_context *context, const char *name, const void *values, nce_type type,
                         size_t rows, size_t columns, nce_table **table)
{
    *table = NULL;
    if (nce_type_size(type) == 0)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s: %d is not a type", name, (int)type);
    char *copy = strdup(name);
    *table = copy ? malloc(sizeof **table) : NULL;
    if (!*table) {
        free(copy);
        return nce_no_memory(context, name);
    }
    **table = nce_table_view(copy, values, type, rows, columns, columns);
    return NCE_OK;
}

nce_status nce_table_of_floats(nce_context *context, const char *name, size_t rows, size_t cols,
                               nce_table *self)
{
    const void *values = nce_allocate(context, rows, nce_padded(cols) * sizeof(float));
    *self = nce_table_view(name, values, NCE_FLOAT32, rows, cols, nce_padded(cols));
    return values ? NCE_OK : NCE_ERROR_MEMORY;
}

static void free_levels(nce_column *column)
{
    for (size_t i = 0; i < column->level_count; i++)
        free(column->levels[i]);
    free(column->levels);
    free(column->problem);
    for (char **word = column->spellings; word && *word; word++)
        free(*word);
    free(column->spellings);
    free(column->marks);
    *column = (nce_column){.name = column->name};
}

void nce_table_free(nce_table *self)
{
    if (!self)
        return;
    for (size_t j = 0; self->columns && j < self->cols; j++) {
        free_levels(&self->columns[j]);
        free(self->columns[j].name);
    }
    for (size_t p = 0; p < self->piece_count; p++)
        nce_table_free(self->pieces[p].table);
    free(self->pieces);
    if (self->release)
        self->release(self->owner);
    free(self->columns);
    nce_table_free(self->sequences);
    free(self->first_sequence);
    free(self->doubt);
    free(self->index);
    free(self->name);
    free(self);
}

void nce_table_set_strides(nce_table *self, ptrdiff_t row, ptrdiff_t column)
{
    self->row_stride = row;
    self->col_stride = column;
}

void nce_table_set_alignment(nce_table *self)
{
    self->is_alignment = true;
}

nce_status nce_table_set_first_sequence(nce_context *context, nce_table *self, const char *letters,
                                        size_t first, const char *doubt)
{
    free(self->first_sequence);
    free(self->doubt);
    self->first_sequence = strdup(letters);
    self->doubt = doubt ? strdup(doubt) : NULL;
    self->first_residue = first;
    return self->first_sequence && (self->doubt || !doubt) ? NCE_OK
                                                           : nce_no_memory(context, self->name);
}

void nce_table_set_sequences(nce_table *self, nce_table *alignment)
{
    nce_table_free(self->sequences);
    self->sequences = alignment;
}

nce_status nce_table_set_index(nce_context *context, nce_table *self, const char *first_ids)
{
    free(self->index);
    return (self->index = strdup(first_ids)) ? NCE_OK : nce_no_memory(context, self->name);
}

void nce_table_set_swapped(nce_table *self, bool swapped)
{
    self->swapped = swapped;
}

void nce_table_set_owner(nce_table *self, void (*release)(void *owner), void *owner)
{
    self->release = release;
    self->owner = owner;
}

static nce_status describe_columns(nce_context *context, nce_table *self)
{
    if (!self->columns)
        self->columns = calloc(self->cols + 1, sizeof *self->columns);
    return self->columns ? NCE_OK : nce_no_memory(context, self->name);
}

nce_status nce_table_set_column_names(nce_context *context, nce_table *self,
                                      const char *const *names)
{
    NCE_TRY(describe_columns(context, self));
    for (size_t j = 0; j < self->cols; j++) {
        char unnamed[32];
        snprintf(unnamed, sizeof unnamed, "unnamed%zu", j);
        free(self->columns[j].name);
        self->columns[j].name = strdup(*names[j] ? names[j] : unnamed);
        if (!self->columns[j].name)
            return nce_no_memory(context, self->name);
    }
    return NCE_OK;
}

void nce_table_set_ordered(nce_table *self, size_t column)
{
    if (column < self->cols && self->columns)
        self->columns[column].is_ordered = true;
}

nce_status nce_table_set_levels(nce_context *context, nce_table *self, size_t column,
                                const char *const *levels, size_t count, const char *problem)
{
    if (column >= self->cols)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s has no column %zu", self->name, column);
    NCE_TRY(describe_columns(context, self));
    nce_column *target = &self->columns[column];
    free_levels(target);
    target->levels = calloc(count + 1, sizeof *target->levels);
    target->problem = problem ? strdup(problem) : NULL;
    if (!target->levels || (problem && !target->problem))
        return nce_no_memory(context, self->name);
    for (; target->level_count < count; target->level_count++) {
        target->levels[target->level_count] = nce_tidy_word(levels[target->level_count]);
        if (!target->levels[target->level_count])
            return nce_no_memory(context, self->name);
    }
    return NCE_OK;
}

nce_status nce_table_set_spellings(nce_context *context, nce_table *self, size_t column,
                                   const uint8_t *marks, const char *const *words, size_t count)
{
    if (column >= self->cols || (self->columns && self->columns[column].marks))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s has no column %zu without spellings",
                        self->name, column);
    NCE_TRY(describe_columns(context, self));
    nce_column *target = &self->columns[column];
    target->spellings = calloc(UINT8_MAX + 1, sizeof *target->spellings);
    bool whole = target->spellings && (target->marks = malloc(self->rows + 1));
    if (whole)
        memcpy(target->marks, marks, self->rows);
    for (size_t w = 0; whole && w < nce_min(count, UINT8_MAX); w++)
        whole = (target->spellings[w] = nce_tidy_word(words[w])) != NULL;
    return whole ? NCE_OK : nce_no_memory(context, self->name);
}

const char *nce_table_name(const nce_table *self)
{
    return self->name;
}

size_t nce_table_rows(const nce_table *self)
{
    return self->rows;
}

size_t nce_table_columns(const nce_table *self)
{
    return self->cols;
}

const char *nce_table_column_name(const nce_table *self, size_t column)
{
    return self->columns ? self->columns[column].name : NULL;
}

double nce_table_value(const nce_table *self, size_t row, size_t column)
{
    self = self->pieces ? nce_table_piece(self, &row) : self;
    const char *cell = nce_table_cell(self, row, column);
    double usual;
    if (self->type == NCE_FLOAT64 && !self->swapped)
        return *(double *)memcpy(&usual, cell, sizeof usual);
    union {
        char bytes[sizeof(long double)];
        long double extended;
        double f64;
        float f32;
        int64_t i64;
        int32_t i32;
        int16_t i16;
        int8_t i8;
        uint64_t u64;
        uint32_t u32;
        uint16_t u16;
        uint8_t u8;
    } v = {{0}};
    const size_t size = nce_type_size(self->type);
    if (self->swapped)
        for (size_t i = 0; i < size; i++)
            v.bytes[i] = cell[size - 1 - i];
    else if (size == sizeof v.f64) /* constant sizes compile to one load */
        memcpy(v.bytes, cell, sizeof v.f64);
    else if (size == sizeof v.f32)
        memcpy(v.bytes, cell, sizeof v.f32);
    else
        memcpy(v.bytes, cell, size);

    switch (self->type) {
    case NCE_FLOAT64: return v.f64;
    case NCE_FLOAT32: return v.f32;
    case NCE_FLOAT16: return nce_widen_half(v.u16);
    case NCE_BFLOAT16: v.u32 = (uint32_t)v.u16 << 16; return v.f32;
    case NCE_LONG_DOUBLE: return (double)v.extended;
    case NCE_INT8: return v.i8;
    case NCE_INT16: return v.i16;
    case NCE_INT32: return v.i32;
    case NCE_INT64: return (double)v.i64;
    case NCE_UINT8: return v.u8;
    case NCE_UINT16: return v.u16;
    case NCE_UINT32: return v.u32;
    case NCE_UINT64: return (double)v.u64;
    }
    return NAN;
}

void nce_table_read(const nce_table *self, size_t column, const size_t *rows, size_t first,
                    size_t count, double *out)
{
    const bool is_plain = self->type == NCE_FLOAT64 && !self->swapped && !self->pieces;
    const char *cells = is_plain ? nce_table_cell(self, 0, column) : NULL;
    const ptrdiff_t stride = self->row_stride;
    for (size_t i = 0; is_plain && i < count; i++)
        memcpy(out + i, cells + (ptrdiff_t)(rows ? rows[first + i] : first + i) * stride,
               sizeof *out);
    for (size_t i = 0; !is_plain && i < count; i++)
        out[i] = nce_table_value(self, rows ? rows[first + i] : first + i, column);
}

const char *nce_table_text(const nce_table *self, size_t row, size_t column)
{
    if (!nce_table_is_text(self, column))
        return NULL;
    const double level = nce_table_value(self, row, column);
    const nce_column *text = &self->columns[column];
    return level >= 0 && level < (double)text->level_count ? text->levels[(size_t)level] : NULL;
}

bool nce_table_is_packed(const nce_table *self, nce_type type)
{
    const ptrdiff_t size = (ptrdiff_t)nce_type_size(type);
    return size > 0 && self->type == type && !self->swapped && self->col_stride == size &&
           self->row_stride % size == 0 && (intptr_t)self->values % size == 0;
}

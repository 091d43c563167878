/* Reads a file, and then all that the reader made of it. */
#include "fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_VISITED = 10000 };
static volatile double seen;

static void see(const char *text)
{
    seen = text ? (double)strlen(text) : 0;
}

/* From the end, where a wrong size shows first. Frees the table. */
static void visit(nce_table *table)
{
    const size_t cols = table ? nce_table_columns(table) : 0;
    const size_t cells = table ? nce_table_rows(table) * cols : 0;
    for (size_t i = cells; i-- > 0 && cells - i < MOST_VISITED;) {
        seen = nce_table_value(table, i / cols, i % cols);
        see(nce_table_text(table, i / cols, i % cols));
        see(nce_table_column_name(table, i % cols));
    }
    nce_table_free(table);
}

static void read_labels(const fuzz_input *input, const char *encoding, size_t rows)
{
    nce_table *table;
    succeeded(input, nce_read_labels(input->context, input->path, encoding, rows, &table));
    visit(table);
}

static void read_head(const fuzz_input *input)
{
    nce_table *weight, *bias;
    succeeded(input, nce_read_head(input->context, input->path, &weight, &bias));
    visit(weight);
    visit(bias);
}

static const char *encoding_of(const fuzz_input *input)
{
    return input->bytes[0] == '\xff' ? "utf-16" : input->size % 8 == 0 ? "latin1" : NULL;
}

static bool are_same(const nce_table *a, const nce_table *b)
{
    const size_t rows = nce_table_rows(a), cols = nce_table_columns(a);
    bool same = rows == nce_table_rows(b) && cols == nce_table_columns(b);
    for (size_t i = 0; same && i < rows * cols; i++) {
        const double x = nce_table_value(a, i / cols, i % cols),
                     y = nce_table_value(b, i / cols, i % cols);
        const char *u = nce_table_text(a, i / cols, i % cols),
                   *v = nce_table_text(b, i / cols, i % cols);
        same = (x == y || (isnan(x) && isnan(y))) && (u && v ? strcmp(u, v) == 0 : u == v);
    }
    return same;
}

/* Other line ends must give the same table. */
static void compare_readers(const fuzz_input *input)
{
    nce_table *quick, *slow;
    succeeded(input, nce_read_table(input->context, input->path, NULL, &quick));
    FILE *file = fopen(input->path, "w");
    for (size_t i = 0; i < input->size; i++) {
        const bool pair = input->bytes[i] == '\r' && input->bytes[i + 1] == '\n';
        if (!pair)
            fputc(input->bytes[i] == '\n' ? '\r' : input->bytes[i], file);
    }
    fclose(file);
    succeeded(input, nce_read_table(input->context, input->path, NULL, &slow));
    if (quick && slow ? !are_same(quick, slow) : quick != slow)
        abort();
    visit(quick);
    nce_table_free(slow);
}

void fuzz_text(const fuzz_input *input)
{
    if (encoding_of(input))
        read_labels(input, encoding_of(input), 0);
    read_labels(input, NULL, 3);
    if (!memchr(input->bytes, 0, input->size) && !strstr(input->bytes, "\r\r\n"))
        compare_readers(input);
    else
        read_labels(input, NULL, 0);
}

void fuzz_npy(const fuzz_input *input)
{
    const bool zip = strncmp(input->bytes, "PK\3\4", 4) == 0;
    if (zip || strncmp(input->bytes, "\x93N", 2) == 0)
        read_labels(input, NULL, 0);
    if (zip)
        read_head(input);
}

void fuzz_safetensors(const fuzz_input *input)
{
    if (input->size > 8 && memcmp(input->bytes + 4, "\0\0\0\0{", 5) == 0) {
        read_labels(input, NULL, 0);
        read_head(input);
    }
}

void fuzz_edf(const fuzz_input *input)
{
    nce_recording *recording;
    if (!succeeded(input, nce_read_recording(input->context, input->path, NULL, 10, &recording)))
        return;
    const char *text, *unit;
    double rate, values[64];
    size_t samples;
    for (size_t j = 0; (text = nce_recording_channel(recording, j, &unit, &rate, &samples)); j++) {
        const size_t count = samples < 64 ? samples : 64;
        see(text);
        see(unit);
        nce_recording_read(recording, j, 0, count, values);
        nce_recording_read(recording, j, samples - count, count, values);
        seen = nce_recording_time(recording, (double)samples / rate);
    }
    for (size_t a = 0; (text = nce_recording_annotation(recording, a, NULL, NULL)); a++)
        see(text);
    nce_recording_free(recording);
}

void fuzz_names(const fuzz_input *input)
{
    nce_result *list;
    if (succeeded(input, nce_read_names(input->context, input->path, encoding_of(input), &list)))
        succeeded(input, nce_write_model(input->context, list, input->sink));
    nce_result_free(list);
    succeeded(input, nce_read_texts(input->context, input->path, encoding_of(input), &list));
    nce_result_free(list);
    succeeded(input, nce_read_shard_list(input->context, input->path, encoding_of(input), &list));
    nce_result_free(list);
}

void fuzz_picture(const fuzz_input *input)
{
    nce_table *picture;
    succeeded(input, nce_read_picture(input->context, input->path, &picture));
    visit(picture);
    succeeded(input, nce_read_photo(input->context, input->path, 5, &picture));
    visit(picture);
}

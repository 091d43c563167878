#include "support.h"

nce_context *context;
static uint64_t stream;

void check_close(double actual, double expected, double tolerance, const char *file, int line)
{
    if (actual == expected || fabs(actual - expected) <= tolerance * fmax(1, fabs(expected)))
        return;
    print_error("%.17g is not within %g of %.17g\n", actual, tolerance, expected);
    _fail(file, line);
}

void check_ok(nce_status status, const char *file, int line)
{
    if (status == NCE_OK)
        return;
    print_error("%s\n", nce_context_message(context));
    _fail(file, line);
}

void restart_normals(void)
{
    stream = 0;
}

int begin_test(void **state)
{
    (void)state;
    restart_normals();
    context = nce_context_new();
    return !context || nce_call_begin(context) != NCE_OK;
}

int end_test(void **state)
{
    (void)state;
    nce_result *none;
    nce_call_end(context, NCE_ERROR_CANCELLED, &none);
    nce_context_free(context);
    return 0;
}

double *new_doubles(size_t count)
{
    double *values = nce_allocate(context, count, sizeof *values);
    assert_non_null(values);
    return values;
}

double *new_normals(size_t count, double scale)
{
    double *values = new_doubles(count);
    nce_random random = nce_random_stream(20101, NCE_RANDOM_START, stream++);
    for (size_t i = 0; i < count; i++)
        values[i] = scale * nce_random_normal(&random);
    return values;
}

nce_source new_normal_rows(size_t rows, size_t cols)
{
    nce_source source;
    assert_ok(nce_source_new(context, NCE_COLUMNS, rows, cols, &source));
    source.values = new_normals(source.stride * cols, 1);
    source.offset = new_normals(source.stride, 1);
    return source;
}

nce_density new_discrete_graph(const nce_source *rows, const nce_categories *categories)
{
    const nce_definition definition = {categories ? &nce_potts : &nce_ising, rows->cols,
                                       .categories = categories};
    nce_density self = {.space = {rows->cols}, .k = 1};
    assert_ok(nce_model_new(context, &definition, 1, &self.component));
    assert_ok(nce_coordinates_fit(context, rows, NCE_RAW, &self.coordinates));
    self.space.domains = (nce_domain *)new_doubles(rows->cols * sizeof(nce_domain));
    for (size_t j = 0; j < rows->cols; j++)
        self.space.domains[j] = categories
                                    ? (nce_domain){NCE_COUNT, 0, (double)categories[j].count - 1}
                                    : (nce_domain){NCE_BINARY, -1, 1};
    return self;
}

#include "models/space.h"

#include <math.h>
#include <string.h>

/* Coordinates that were rounded to two decimals are this near to a unit vector, or to a total
 * of 1. */
static const double NEARLY_UNIT = 0.01, NEARLY_WHOLE = 0.0301;

bool nce_is_real_line(const nce_domain *self)
{
    return self->kind == NCE_INTERVAL && isinf(self->low) && isinf(self->high);
}

bool nce_space_is_all(const nce_space *self, bool (*test)(const nce_domain *domain))
{
    bool all = true;
    for (size_t j = 0; j < self->cols; j++)
        all &= test(&self->domains[j]);
    return all;
}

bool nce_domain_holds(const nce_domain *self, double value)
{
    switch (self->kind) {
    case NCE_SIMPLEX:
    case NCE_POSITIVE: return value > 0 && value < INFINITY;
    case NCE_BINARY: return value == self->low || value == self->high;
    case NCE_COUNT:
        return value >= self->low && value <= self->high && fabs(value) < 0x1p53 &&
               value == floor(value);
    case NCE_SPHERE: return true;
    default: return value >= self->low && value <= self->high && isfinite(value);
    }
}

nce_domain nce_domain_beyond(nce_domain self, double value, nce_censoring censoring)
{
    const bool is_open = censoring == NCE_ABOVE || censoring == NCE_BELOW;
    if (is_open && (self.kind == NCE_COUNT || nce_is_atom(&self, value)))
        value +=
            (double)censoring * (self.kind == NCE_COUNT ? 1 : fmax(1e-300, 4e-16 * fabs(value)));
    self.low = censoring == NCE_SEEN ? INFINITY : censoring > 0 ? value : self.low;
    self.high = censoring == NCE_SEEN ? -INFINITY : censoring < 0 ? value : self.high;
    return self;
}

double nce_size_of_row(const nce_space *self, const nce_source *source, size_t row)
{
    const bool is_sphere = self->domains->kind == NCE_SPHERE;
    double total = 0;
    for (size_t j = 0; j < source->cols; j++)
        total += pow(nce_source_column(source, j)[row], 1 + is_sphere);
    return is_sphere ? sqrt(total) : total;
}

void nce_project_row(const nce_space *self, const nce_source *source, size_t row)
{
    const double size = nce_size_of_row(self, source, row);
    for (size_t j = 0; size > 0 && j < source->cols; j++)
        nce_source_column(source, j)[row] /= size;
}

void nce_space_tidy(const nce_space *self, const nce_source *source)
{
    const size_t rows = nce_padded(source->rows);
    for (size_t i = 0; nce_is_surface(self->domains) && i < rows; i++)
        if (fabs(nce_size_of_row(self, source, i) - 1) <
            (self->domains->kind == NCE_SPHERE ? NEARLY_UNIT : NEARLY_WHOLE))
            nce_project_row(self, source, i);
    for (size_t j = 0; j < self->cols; j++) {
        const nce_domain *domain = &self->domains[j];
        double *x = nce_source_column(source, j);
        for (size_t i = 0; domain->unit == NCE_DEGREES && i < rows; i++)
            x[i] *= M_PI / 180;
        for (size_t i = 0; domain->kind == NCE_CIRCLE && i < rows; i++)
            if (!nce_domain_holds(domain, x[i]))
                x[i] = domain->low + M_PI + remainder(x[i] - domain->low - M_PI, 2 * M_PI);
    }
}

size_t nce_space_work(const nce_space *self)
{
    return self->inside ? self->inside->work : 0;
}

void nce_space_cut(const nce_space *self, const nce_block *block, double *work, double *values)
{
    if (!self->inside)
        return;
    const nce_frame frame = nce_frame_of(self->inside, block, work, 0);
    nce_program_run(self->inside, 0, &frame);
    block->kernels->apply(NCE_WHERE, values, nce_vector(values),
                          nce_program_result(self->inside, self->root, &frame), block->padded);
}

void nce_space_test(const nce_space *self, const nce_block *block, double *work, double *within)
{
    const size_t n = block->padded;
    const bool is_surface = nce_is_surface(self->domains);
    memset(within, 0, n * sizeof *within);
    if (self->domains->kind == NCE_SPHERE)
        nce_block_squared_norms(block, within);
    for (size_t j = 0; self->domains->kind == NCE_SIMPLEX && j < self->cols; j++)
        nce_block_add(block, within, 1, nce_block_column(block, j));
    for (size_t i = 0; i < n; i++)
        within[i] = !is_surface || fabs(within[i] - 1) < 1e-9;
    for (size_t j = 0; j < self->cols; j++) {
        const double *x = nce_block_column(block, j);
        if (nce_is_real_line(&self->domains[j]) && isfinite(block->kernels->sum(x, n)))
            continue;
        for (size_t i = 0; i < n; i++)
            within[i] *= nce_domain_holds(&self->domains[j], x[i]);
    }
    nce_space_cut(self, block, work, within);
    for (size_t i = 0; self->inside && i < n; i++)
        within[i] = within[i] > 0;
}

typedef struct search {
    const nce_space *space;
    bool *within;
} search;

static void test_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const search *self = arguments;
    nce_space_test(self->space, block, block->scratch + block->padded, block->scratch);
    for (size_t i = 0; i < block->rows; i++)
        self->within[block->first + i] = block->scratch[i] != 0;
}

nce_status nce_space_find(nce_context *context, const nce_space *self, const nce_source *source,
                          size_t **rows, size_t *count)
{
    bool *within;
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, within, source->rows);
    const nce_job job = {test_block, &(search){self, within}, .scratch = 1 + nce_space_work(self),
                         .outputs = {nce_into_array(within, sizeof *within)}};
    NCE_TRY(nce_run(context, &job, source, 1, NULL));
    *count = 0;
    for (size_t i = 0; i < source->rows; i++)
        *count += within[i];
    NCE_NEW(context, *rows, *count < source->rows ? *count : 0);
    for (size_t i = 0, listed = 0; *count < source->rows && listed < *count; i++)
        if (within[i])
            (*rows)[listed++] = i;
    nce_memory_keep_newest(context, mark);
    return NCE_OK;
}

double nce_free_value(const nce_domain *domain, double value)
{
    if (!nce_has_ends(domain))
        return value;
    return (isfinite(domain->low) ? log(value - domain->low) : 0) -
           (isfinite(domain->high) ? log(domain->high - value) : 0);
}

double nce_bound_value(const nce_domain *domain, double z)
{
    return !nce_has_ends(domain)    ? z
           : nce_is_bounded(domain) ? domain->low + (domain->high - domain->low) / (1 + exp(-z))
           : isfinite(domain->low)  ? domain->low + exp(z)
                                    : domain->high - exp(-z);
}

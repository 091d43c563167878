/* Where the gaps are, and all the ways to fill them. */
#include "core/linalg.h"
#include "gaps/gaps.h"

bool nce_has_marginals(const nce_density *density)
{
    const nce_space *space = &density->space;
    bool has = !nce_is_regression(density) && !nce_is_surface(space->domains) && space->cols > 1;
    for (size_t j = 0; j < space->cols; j++)
        has &= !space->domains[j].atom_count;
    return has;
}

nce_status nce_find_gaps(nce_context *context, const nce_source *rows, const nce_source **gaps)
{
    nce_source *marks;
    bool any = false;
    for (size_t j = 0; j < rows->cols && !any; j++)
        for (size_t i = 0; i < rows->rows; i++)
            any |= isnan(nce_source_column(rows, j)[i]);
    *gaps = NULL;
    if (!any)
        return NCE_OK;
    NCE_NEW(context, marks, 1);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows->rows, rows->cols, marks));
    for (size_t j = 0; j < rows->cols; j++)
        for (size_t i = 0; i < nce_padded(rows->rows); i++)
            nce_source_column(marks, j)[i] = isnan(nce_source_column(rows, j)[i]) != 0;
    *gaps = marks;
    return NCE_OK;
}

size_t nce_count_gaps(const nce_source *gaps, size_t row)
{
    size_t count = 0;
    for (size_t j = 0; gaps && j < gaps->cols; j++)
        count += nce_is_gap(gaps, row, j);
    return count;
}

static void together_block(const void *gaps, const nce_block *block, double *sums)
{
    const size_t d = block->cols, n = block->padded;
    double *seen = block->scratch, *weights = seen + d * n;
    for (size_t j = 0; j < d; j++)
        for (size_t i = 0; i < n; i++)
            seen[j * n + i] = !nce_is_gap(gaps, block->first + i, j);
    nce_block_weights(block, weights);
    nce_block_add_gram(block, seen, d, weights, weights + n, sums, d);
}

nce_status nce_share_together(nce_context *context, const nce_source *rows, const nce_source *gaps,
                              double **shares)
{
    const size_t d = rows->cols;
    NCE_NEW(context, *shares, d * d);
    NCE_TRY(nce_run(context, &(nce_job){together_block, gaps, d * d, 2 * d + 1}, rows, 1, *shares));
    nce_mirror_lower(*shares, d);
    nce_scale(*shares, 1 / nce_total_weight(rows, 1), d * d);
    return NCE_OK;
}

static double count_values(const nce_domain *domain)
{
    return nce_is_binary(domain)       ? 2
           : domain->kind == NCE_COUNT ? domain->high - domain->low + 1
                                       : INFINITY;
}

double nce_count_completions(const nce_space *space, const nce_source *gaps, size_t row)
{
    double count = 1;
    for (size_t j = 0; j < space->cols; j++)
        count *= nce_is_gap(gaps, row, j) ? count_values(&space->domains[j]) : 1;
    return count;
}

/* The digits of `number` are the values of the gaps. */
static void complete(const nce_space *space, const nce_source *gaps, size_t owner, size_t number,
                     const nce_source *completed, size_t row)
{
    for (size_t j = 0; j < space->cols; j++) {
        if (!nce_is_gap(gaps, owner, j))
            continue;
        const nce_domain *domain = &space->domains[j];
        const size_t count = (size_t)count_values(domain), digit = number % count;
        nce_source_column(completed, j)[row] =
            digit + 1 == count ? domain->high : domain->low + (double)digit;
        number /= count;
    }
}

nce_status nce_list_completions(nce_context *context, const nce_space *space,
                                const nce_source *rows, const nce_source *gaps,
                                const size_t *chosen, size_t count, nce_source *completed,
                                size_t **owners)
{
    size_t total = 0, *within;
    for (size_t r = 0; r < count; r++)
        total += (size_t)nce_count_completions(space, gaps, chosen ? chosen[r] : r);
    NCE_NEW(context, *owners, total);
    for (size_t r = 0, next = 0; r < count; r++)
        for (size_t left = (size_t)nce_count_completions(space, gaps, chosen ? chosen[r] : r);
             left--;)
            (*owners)[next++] = chosen ? chosen[r] : r;
    NCE_TRY(nce_source_gather(context, rows, *owners, total, completed));
    for (size_t i = 0, first = 0; i < total; i++) {
        first = (*owners)[i] == (*owners)[first] ? first : i;
        complete(space, gaps, (*owners)[i], i - first, completed, i);
    }
    if (!space->inside)
        return NCE_OK;
    NCE_TRY(nce_space_find(context, space, completed, &within, &count));
    for (size_t i = 0; count < total && i < count; i++)
        (*owners)[i] = (*owners)[within[i]];
    return count < total ? nce_source_gather(context, completed, within, count, completed) : NCE_OK;
}

/* Sources made of some rows of another. Where either is only for jobs, the rows move between ranks.
 */
#include "engine/plan.h"

static nce_plan plan_of(const nce_context *context, const nce_source *source)
{
    static const nce_job jobs[] = {{.has_side_effects = true}, {0}};
    return nce_plan_of(context, &jobs[source->only_for_jobs], source, 1);
}

/* The rows that each rank holds: all of them, unless the source is split. */
static nce_status find_shares(nce_context *context, const nce_source *source, nce_range **shares)
{
    const nce_plan plan = plan_of(context, source);
    NCE_NEW(context, *shares, context->ranks);
    for (size_t r = 0; r < context->ranks; r++)
        (*shares)[r] = nce_plan_rows(&plan, source, r % plan.ranks);
    return NCE_OK;
}

/* Brings each rank its share of `to`, whose rows came from `from`. Rank r has `held[r]` of them. */
static nce_status redistribute(nce_context *context, const nce_source *from, const nce_range *held,
                               const nce_source *to)
{
    nce_source whole = *to;
    nce_range *wanted;
    if (plan_of(context, from).ranks == 1)
        return NCE_OK;
    whole.only_for_jobs = false;
    NCE_TRY(find_shares(context, to, &wanted));
    NCE_TRY(nce_share_rows(context, nce_into_columns(&whole), held, wanted, to->rows));
    return nce_share_rows(context, nce_into_offsets(&whole), held, wanted, to->rows);
}

static nce_status shorten(nce_context *context, nce_source from, size_t rows, bool only_for_jobs,
                          nce_source *head)
{
    nce_range *held;
    *head = from;
    head->rows = rows;
    head->only_for_jobs = only_for_jobs;
    NCE_TRY(find_shares(context, &from, &held));
    return redistribute(context, &from, held, head);
}

nce_status nce_source_head(nce_context *context, const nce_source *source, size_t rows,
                           nce_source *head)
{
    return shorten(context, *source, rows, source->only_for_jobs, head);
}

nce_status nce_source_fetch(nce_context *context, const nce_source *source, size_t rows,
                            nce_source *head)
{
    return shorten(context, *source, rows, false, head);
}

/* The rows of a copy that are `rows` of its original, or all of them if that is NULL. */
typedef struct choice {
    const size_t *rows;
    size_t count;
} choice;

static size_t original_row(choice self, size_t row)
{
    row = nce_min(row, self.count - 1); /* the padding repeats the last row */
    return self.rows ? self.rows[row] : row;
}

static void copy_range(choice self, nce_range range, double *to, const double *from)
{
    const bool last = range.first < range.end && range.end == self.count;
    for (size_t i = range.first; from && i < (last ? nce_padded(self.count) : range.end); i++)
        to[i] = from[original_row(self, i)];
}

/* Turns the ranks' shares of the original into the rows of the copy that lie in those. */
static void follow(choice self, nce_range *shares, size_t ranks)
{
    for (size_t r = 0, row = 0; r < ranks; r++) {
        shares[r].first = row;
        while (row < self.count && original_row(self, row) < shares[r].end)
            row++;
        shares[r].end = row;
    }
}

static nce_status copy_rows(nce_context *context, nce_source from, choice chosen,
                            bool only_for_jobs, nce_source *copy)
{
    const bool split = plan_of(context, &from).ranks > 1;
    nce_range *held;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, chosen.count, from.cols, copy));
    copy->only_for_jobs = only_for_jobs;
    copy->is_data = from.is_data;
    copy->weight = from.weight;
    if (from.counts)
        NCE_NEW(context, copy->counts, copy->stride);
    if (from.offset)
        NCE_NEW(context, copy->offset, copy->stride);
    if (from.censored)
        NCE_NEW(context, copy->censored, copy->stride);
    NCE_TRY(find_shares(context, split ? &from : copy, &held));
    if (split)
        follow(chosen, held, context->ranks);
    const nce_range own = held[context->rank];
    for (size_t j = 0; j < from.cols; j++)
        copy_range(chosen, own, nce_source_column(copy, j), nce_source_column(&from, j));
    copy_range(chosen, own, copy->offset, from.offset);
    copy_range(chosen, (nce_range){0, chosen.count}, copy->counts, from.counts);
    copy_range(chosen, (nce_range){0, chosen.count}, copy->censored, from.censored);
    return redistribute(context, &from, held, copy);
}

nce_status nce_source_gather(nce_context *context, const nce_source *self, const size_t *rows,
                             size_t count, nce_source *copy)
{
    return copy_rows(context, *self, (choice){rows, count}, self->only_for_jobs, copy);
}

/* Distributed rows come in more chunks, and ranks hold the sums of each. */
nce_status nce_source_copy(nce_context *context, const nce_source *self, size_t sums,
                           nce_source *copy)
{
    return copy_rows(context, *self, (choice){NULL, self->rows},
                     sums && self->rows * self->cols > NCE_DISTRIBUTED_CHUNKS * sums, copy);
}

nce_status nce_source_thin(nce_context *context, const nce_source *self, size_t most,
                           nce_source *copy)
{
    nce_source picked = *self;
    NCE_TRY(nce_source_sample(context, &picked, most, 0));
    return picked.subset ? copy_rows(context, *self, (choice){picked.subset, most}, false, copy)
                         : nce_source_fetch(context, self, self->rows, copy);
}

nce_status nce_source_resample(nce_context *context, const nce_source *self, size_t count,
                               nce_source *copy)
{
    const double total = nce_total_weight(self, 1), step = total / (double)count;
    double reached = 0;
    size_t *rows;
    NCE_NEW(context, rows, count);
    for (size_t i = 0, next = 0; i < count; rows[i++] = next - 1)
        for (; next < self->rows && reached < ((double)i + 0.5) * step; next++)
            reached += self->weight * (self->counts ? self->counts[next] : 1);
    NCE_TRY(nce_source_gather(context, self, rows, count, copy));
    copy->counts = NULL;
    copy->weight = step;
    return NCE_OK;
}

/* What passes between ranks. Each adds up one slice of the sums, over all chunks in their order,
 * and then hands it to the others. So the additions are those of a single process. */
#include "engine/plan.h"

#include "core/linalg.h"

#include <string.h>

static nce_range slice_of(const nce_plan *self, size_t rank)
{
    return (nce_range){rank * self->job->sums / self->ranks,
                       (rank + 1) * self->job->sums / self->ranks};
}

/* They lie by slice, and within that by chunk, so each rank's are one message. */
void nce_keep_part(const nce_plan *self, double *parts, size_t chunk, const double *sums)
{
    const size_t load = nce_plan_load(self, self->rank);
    for (size_t r = 0; r < self->ranks; r++) {
        const nce_range slice = slice_of(self, r);
        const size_t length = slice.end - slice.first;
        memcpy(parts + load * slice.first + chunk * length, sums + slice.first,
               length * sizeof *sums);
    }
}

static uint64_t hash(uint64_t before, size_t value)
{
    return (before ^ value) * 0x100000001b3;
}

/* The rows of one array that are in both ranges. */
static nce_message overlap(nce_job_output output, size_t array, nce_range held, nce_range wanted,
                           size_t rows)
{
    const size_t end = nce_min(held.end, wanted.end),
                 first = nce_min(nce_max(held.first, wanted.first), end);
    const bool last = output.padded && first < end && end == rows;
    return (nce_message){(char *)output.first + array * output.stride + first * output.row_bytes,
                         ((last ? nce_padded(rows) : end) - first) * output.row_bytes};
}

nce_status nce_share_rows(nce_context *context, nce_job_output output, const nce_range *held,
                          const nce_range *wanted, size_t rows)
{
    const size_t own = context->rank;
    const nce_range all = {0, rows};
    nce_message *out, *in;
    NCE_NEW(context, out, context->ranks);
    NCE_NEW(context, in, context->ranks);
    for (size_t a = 0; a < output.count; a++) {
        for (size_t r = 0; r < context->ranks; r++) {
            out[r] = overlap(output, a, held[own], wanted ? wanted[r] : all, rows);
            in[r] = overlap(output, a, held[r], wanted ? wanted[own] : all, rows);
        }
        NCE_TRY(context->exchange(context->exchange_user, context,
                                  hash(hash(1, rows), output.row_bytes), out, in));
    }
    return NCE_OK;
}

static void add_in_order(const nce_plan *self, const nce_message *in, size_t *taken, size_t length,
                         double *sums)
{
    for (const nce_source *source = self->sources; source < self->sources + self->count; source++)
        for (size_t chunk = 0, before = SIZE_MAX; chunk != before;) {
            before = chunk;
            for (size_t r = 0; r < self->ranks; r++) {
                const nce_range own = nce_plan_chunks(self, source, r);
                for (; own.first <= chunk && chunk < own.end; chunk++)
                    nce_add_scaled(sums, 1, (const double *)in[r].bytes + taken[r]++ * length,
                                   length);
            }
        }
}

nce_status nce_merge_ranks(nce_context *context, const nce_plan *self, const double *parts,
                           double *sums)
{
    const nce_range own = slice_of(self, self->rank);
    const size_t load = nce_plan_load(self, self->rank), length = own.end - own.first;
    uint64_t step = hash(2, self->job->sums);
    nce_message *out, *in;
    nce_range *slices;
    size_t *taken;
    NCE_NEW(context, out, self->ranks);
    NCE_NEW(context, in, self->ranks);
    NCE_NEW(context, slices, self->ranks);
    NCE_NEW(context, taken, self->ranks);
    for (size_t s = 0; s < self->count; s++)
        step = hash(step, self->sources[s].rows);
    for (size_t r = 0; r < self->ranks; r++) {
        const nce_range slice = slices[r] = slice_of(self, r);
        out[r] = (nce_message){(double *)parts + load * slice.first,
                               load * (slice.end - slice.first) * sizeof *parts};
        in[r].size = nce_plan_load(self, r) * length * sizeof *parts;
        if ((in[r].bytes = r == self->rank ? out[r].bytes : nce_allocate(context, in[r].size, 1)) ==
            NULL)
            return NCE_ERROR_MEMORY;
    }
    NCE_TRY(context->exchange(context->exchange_user, context, step, out, in));
    add_in_order(self, in, taken, length, sums + own.first);
    return nce_share_rows(context, nce_into_array(sums, sizeof *sums), slices, NULL,
                          self->job->sums);
}

/* Parts of the recordings, and surrogates of them. */
#include "tasks/states/lasting.h"

#include <math.h>
#include <string.h>

enum { LONGEST_PIECE = 2000, COPIES = 16 };

/* Lists the pieces of that kind, with their rows in the whole; or with no list, counts them. The
 * ends of a span are left out, since mirroring lets hum into the band there. */
static size_t list_pieces(const nce_learned *whole, bool unseen, nce_span *pieces)
{
    const nce_signals *signals = whole->signals;
    const bool *kinds = whole->segments->unseen;
    const size_t reach = (size_t)fmin(LONGEST_PIECE, nce_filter_reach(signals) * signals->rate / 2);
    size_t count = 0;
    for (const nce_span *span = signals->spans; span < signals->spans + signals->span_count;
         span++) {
        const size_t margin = nce_min(reach, span->rows / 16),
                     last = span->row + span->rows - margin;
        for (size_t first = span->row + margin, end; first < last; first = end) {
            for (end = first;
                 end < nce_min(last, first + LONGEST_PIECE) && kinds[end] == kinds[first];)
                end++;
            if (kinds[first] == unseen && pieces)
                pieces[count] = (nce_span){span->track, .row = first, .rows = end - first};
            count += kinds[first] == unseen;
        }
    }
    return count;
}

static nce_status copy_pieces(nce_context *context, const nce_signals *pieces,
                              const nce_table *from, nce_table *to)
{
    NCE_TRY(nce_table_of_floats(context, from->name, pieces->rows, from->cols, to));
    for (size_t s = 0, row = 0; s < pieces->span_count; row += pieces->spans[s++].rows)
        memcpy(nce_row_of_floats(to, row), nce_row_of_floats(from, pieces->spans[s].row),
               pieces->spans[s].rows * (size_t)from->row_stride);
    return NCE_OK;
}

nce_status nce_cut_excerpt(nce_context *context, const nce_learned *whole, bool unseen, size_t most,
                           nce_excerpt *self)
{
    const size_t count = list_pieces(whole, unseen, NULL);
    nce_signals *own = &self->signals;
    size_t total = 0;
    *own = *whole->signals;
    NCE_NEW(context, own->spans, count);
    list_pieces(whole, unseen, own->spans);
    for (size_t s = 0; s < count; s++)
        total += own->spans[s].rows;
    own->span_count = own->rows = 0;
    for (size_t s = 0, passed = 0; s < count; s++) {
        passed += own->spans[s].rows;
        if (own->rows * total < passed * most) {
            own->rows += own->spans[s].rows;
            own->spans[own->span_count++] = own->spans[s];
        }
    }
    NCE_TRY(copy_pieces(context, own, &whole->rows, &self->rows));
    if (whole->network)
        NCE_TRY(copy_pieces(context, own, &whole->components, &self->components));
    for (size_t s = 0, row = 0; s < own->span_count; row += own->spans[s++].rows)
        own->spans[s].row = row;
    return NCE_OK;
}

/* A sum of many random stretches with random signs is nearly Gaussian and stationary, and keeps all
 * covariances at all lags, as random phases do. */
nce_status nce_draw_surrogate(nce_context *context, const nce_learned *whole,
                              const nce_excerpt *like, size_t number, nce_excerpt *self)
{
    const nce_table *all = &whole->rows;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_CHECK, number);
    self->signals = like->signals;
    NCE_TRY(nce_table_of_floats(context, all->name, like->rows.rows, all->cols, &self->rows));
    for (size_t draw = 0; draw < COPIES * like->signals.span_count; draw++) {
        const nce_span *span = like->signals.spans + draw / COPIES;
        const double place = nce_random_uniform(&random) * (double)(all->rows - span->rows + 1);
        const float *from = nce_row_of_floats(all, (size_t)place),
                    factor = (float)copysign(1 / sqrt(COPIES), nce_random_normal(&random));
        float *to = nce_row_of_floats(&self->rows, span->row);
#pragma omp simd
        for (size_t i = 0; i < span->rows * nce_padded(all->cols); i++)
            to[i] += factor * from[i];
    }
    NCE_TRY(nce_find_components(context, &self->rows, whole->network, &self->components));
    return nce_smooth_components(context, &self->signals, &self->components);
}

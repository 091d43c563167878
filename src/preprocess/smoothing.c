/* A moving mean of the components, which is cut short at the ends of a span. */
#include "preprocess/signals.h"

#include <math.h>

static void smooth_span(const nce_span *span, size_t reach, const nce_table *in,
                        const nce_table *out)
{
    double sums[NCE_MOST_COMPONENTS] = {0};
    for (size_t i = 0, first = 0, end = 0; i < span->rows; i++) {
        for (; end < nce_min(span->rows, i + reach + 1); end++)
            for (size_t j = 0; j < in->cols; j++)
                sums[j] += nce_row_of_floats(in, span->row + end)[j];
        for (; first + reach < i; first++)
            for (size_t j = 0; j < in->cols; j++)
                sums[j] -= nce_row_of_floats(in, span->row + first)[j];
        for (size_t j = 0; j < in->cols; j++)
            nce_row_of_floats(out, span->row + i)[j] = (float)(sums[j] / (double)(end - first));
    }
}

nce_status nce_smooth_components(nce_context *context, const nce_signals *signals,
                                 nce_table *components)
{
    const size_t reach =
        (size_t)fmin((double)signals->rows, round(signals->smoothing * signals->rate / 2));
    const nce_table plain = *components;
    if (reach == 0)
        return NCE_OK;
    NCE_TRY(nce_table_of_floats(context, plain.name, plain.rows, plain.cols, components));
    for (size_t s = 0; s < signals->span_count; s++)
        smooth_span(&signals->spans[s], reach, &plain, components);
    return NCE_OK;
}

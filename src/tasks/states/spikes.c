/* A heartbeat or a blink would be the clearest state of all. So sources that consist of rare, brief
 * spikes are taken out of the whitening, as a laboratory does by ICA. */
#include "core/linalg.h"
#include "tasks/states/lasting.h"

#include <math.h>

enum { MEASURED_ROWS = 30000, MOST_PART = 4, WINDOWS_APART = 2 };
/* A Gaussian source that is on in one of k equal states has a kurtosis of 3k. */
static const double KURTOSIS_A_STATE = 5, LEAST_KURTOSIS = 12;
static const double MOST_PERSISTENCE = 0.2, TOGETHER = 0.6; /* correlations */

/* The correlation of one source's variance with another's, `lag` windows before. */
static double correlation(const nce_bursts *bursts, size_t one, size_t other, size_t lag)
{
    double means[2] = {0}, squares[2] = {0}, products = 0, count = 0;
    for (size_t w = lag; w < bursts->windows; w++, count++) {
        const double pair[] = {exp(bursts->sizes[w * bursts->count + one]),
                               exp(bursts->sizes[(w - lag) * bursts->count + other])};
        for (size_t s = 0; s < 2; s++) {
            means[s] += pair[s];
            squares[s] += pair[s] * pair[s];
        }
        products += pair[0] * pair[1];
    }
    return (products - means[0] * means[1] / count) /
           sqrt((squares[0] - means[0] * means[0] / count) *
                (squares[1] - means[1] * means[1] / count));
}

/* An artefact has several dimensions, of which the weaker ones show by coming with it. */
static bool is_artefact(const nce_bursts *bursts, size_t k, size_t source)
{
    for (size_t j = 0; j < bursts->count; j++)
        if (bursts->kurtoses[j] > fmax(LEAST_KURTOSIS, KURTOSIS_A_STATE * (double)k) &&
            correlation(bursts, j, j, WINDOWS_APART) < MOST_PERSISTENCE &&
            correlation(bursts, source, j, 0) > TOGETHER)
            return true;
    return false;
}

nce_status nce_remove_spikes(nce_context *context, const nce_segments *segments, size_t k,
                             nce_signals *signals, nce_table *rows)
{
    const size_t cols = rows->cols;
    nce_allocation *mark = nce_memory_mark(context);
    nce_excerpt some = {0};
    nce_bursts bursts;
    size_t *order, count = 0;
    double *spikes;
    NCE_TRY(nce_cut_excerpt(context, &(nce_learned){signals, segments, .rows = *rows}, false,
                            MEASURED_ROWS, &some));
    NCE_TRY(nce_find_bursts(context, &some, 0, &bursts));
    NCE_NEW(context, order, bursts.count);
    NCE_NEW(context, spikes, bursts.count * cols);
    nce_order_descending(bursts.kurtoses, bursts.count, order);
    for (const size_t *j = order; j < order + bursts.count && count < cols / MOST_PART; j++)
        if (is_artefact(&bursts, k, *j))
            nce_add_scaled(spikes + count++ * cols, 1, bursts.directions + *j * cols, cols);
    if (count)
        NCE_TRY(nce_whitening_remove(context, &signals->whitening, spikes, count));
    nce_memory_release(context, mark);
    NCE_TRY(nce_put_number(context, nce_key_spiky_sources, (double)count));
    return count ? nce_whiten_signals(context, signals, rows) : NCE_OK;
}

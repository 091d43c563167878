/* How the states follow one another, at the working rate. No pair reaches beyond a span, but a
 * visit goes on after a gap. */
#include "core/linalg.h"
#include "tasks/states/learning.h"

#include <math.h>

/* Of the sum of its shares, what a state has in a recording if it lives only there. */
static const double AT_HOME = 0.95;

/* Sums over the pairs of neighbouring rows, for one state's posterior. */
enum { EARLIER, LATER, EARLIER_SQUARES, LATER_SQUARES, PRODUCTS, MOMENTS };

typedef struct tally {
    size_t k;
    double *rows, *visits, *transitions, *moments; /* for each state */
    double pairs;
    size_t last; /* the state of the row before, or k at the start of a recording */
} tally;

static void add_span(tally *self, const double *posterior, size_t rows)
{
    const size_t k = self->k;
    for (size_t i = 0; i < rows; i++) {
        const double *now = posterior + i * k;
        const size_t state = nce_argmax(now, k), before = self->last;
        self->rows[state] += 1;
        self->visits[state] += state != before;
        if (i > 0 && state != before)
            self->transitions[before * k + state] += 1;
        for (size_t c = 0; i > 0 && c < k; c++) {
            const double earlier = (now - k)[c], terms[] = {earlier, now[c], earlier * earlier,
                                                            now[c] * now[c], earlier * now[c]};
            for (size_t m = 0; m < MOMENTS; m++)
                self->moments[c * MOMENTS + m] += terms[m];
        }
        self->last = state;
    }
    self->pairs += (double)rows - 1;
}

/* The covariances and variances are each summed over the states. With two, that is the correlation
 * of either's posterior. */
static double lag_correlation(const tally *self)
{
    double covariance = 0, earlier = 0, later = 0;
    for (const double *m = self->moments; m < self->moments + self->k * MOMENTS; m += MOMENTS) {
        covariance += m[PRODUCTS] - m[EARLIER] * m[LATER] / self->pairs;
        earlier += m[EARLIER_SQUARES] - m[EARLIER] * m[EARLIER] / self->pairs;
        later += m[LATER_SQUARES] - m[LATER] * m[LATER] / self->pairs;
    }
    return earlier > 0 && later > 0 ? covariance / sqrt(earlier * later) : NAN;
}

/* Each has a row for each recording, and a last one for all together. */
typedef struct summary {
    double *shares, *dwell, *switching, *transitions, *entropy, *correlation;
} summary;

static nce_status summarize(nce_context *context, const nce_signals *signals,
                            const double *posterior, size_t k, size_t place, const summary *out)
{
    const nce_track *track = place < signals->count ? &signals->tracks[place] : NULL;
    const double rows = (double)(track ? track->rows : signals->rows);
    tally self = {k, .transitions = out->transitions + place * k * k};
    NCE_NEW(context, self.rows, k);
    NCE_NEW(context, self.visits, k);
    NCE_NEW(context, self.moments, k * MOMENTS);
    for (const nce_span *span = signals->spans; span < signals->spans + signals->span_count;
         span++) {
        self.last = span->row == span->track->row ? k : self.last;
        if (!track || span->track == track)
            add_span(&self, posterior + span->row * k, span->rows);
    }
    for (size_t c = 0; c < k; c++) {
        out->dwell[place * k + c] =
            self.rows[c] > 0 ? self.rows[c] / self.visits[c] / signals->rate : NAN;
        const double share = out->shares[place * k + c] = self.rows[c] / rows;
        out->switching[place * k + c] = self.visits[c] * signals->rate / rows;
        out->entropy[place] -= share > 0 ? share * log2(share) : 0;
    }
    out->correlation[place] = lag_correlation(&self);
    return NCE_OK;
}

static nce_status describe_tracks(nce_context *context, const nce_signals *signals)
{
    const size_t count = signals->count;
    double *samples, *rates, *left_out;
    NCE_NEW(context, samples, count);
    NCE_NEW(context, rates, count);
    NCE_NEW(context, left_out, count);
    for (size_t t = 0; t < count; t++) {
        const nce_track *track = &signals->tracks[t];
        char *name;
        samples[t] = (double)track->samples;
        rates[t] = track->rate;
        for (size_t i = 0; i < track->samples; i++)
            left_out[t] += track->faults[i] != NCE_USABLE;
        NCE_FORMAT(context, &name, "%s", track->recording->name);
        NCE_TRY(nce_append_text(context, nce_key_recordings, nce_replace_stray_bytes(name)));
    }
    NCE_TRY(nce_put_vector(context, nce_key_samples, samples, count));
    NCE_TRY(nce_put_vector(context, nce_key_rates, rates, count));
    return nce_put_vector(context, nce_key_left_out, left_out, count);
}

/* Such a state may be no more than the difference between two subjects or two amplifiers. */
static nce_status find_homes(nce_context *context, const nce_signals *signals, const double *shares,
                             size_t k)
{
    double *homes, *own;
    NCE_NEW(context, homes, k);
    NCE_NEW(context, own, signals->count);
    for (size_t c = 0; c < k; c++) {
        double total = 0;
        for (size_t t = 0; t < signals->count; t++)
            total += own[t] = shares[t * k + c];
        const size_t home = nce_argmax(own, signals->count);
        homes[c] = signals->count > 1 && own[home] > AT_HOME * total ? (double)home : NAN;
    }
    return nce_put_vector(context, nce_key_only_in, homes, k);
}

nce_status nce_describe_dynamics(nce_context *context, const nce_signals *signals,
                                 const double *posterior, size_t k)
{
    const size_t places = signals->count + 1;
    summary all;
    NCE_NEW(context, all.shares, places * k);
    NCE_NEW(context, all.dwell, places * k);
    NCE_NEW(context, all.switching, places * k);
    NCE_NEW(context, all.transitions, places * k * k);
    NCE_NEW(context, all.entropy, places);
    NCE_NEW(context, all.correlation, places);
    for (size_t place = 0; place < places; place++)
        NCE_TRY(summarize(context, signals, posterior, k, place, &all));
    NCE_TRY(nce_put_matrix(context, nce_key_shares, all.shares, places, k));
    NCE_TRY(nce_put_matrix(context, nce_key_dwell_seconds, all.dwell, places, k));
    NCE_TRY(nce_put_matrix(context, nce_key_transitions, all.transitions, places * k, k));
    NCE_TRY(nce_put_vector(context, nce_key_entropy, all.entropy, places));
    NCE_TRY(nce_put_vector(context, nce_key_lag1_correlation, all.correlation, places));
    NCE_TRY(nce_put_matrix(context, nce_key_switching_rates, all.switching, places, k));
    NCE_TRY(find_homes(context, signals, all.shares, k));
    return describe_tracks(context, signals);
}

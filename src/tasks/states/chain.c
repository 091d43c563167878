/* The Markov chain of the states. A point's posterior over its state's share is that state's
 * density, up to a factor that all share, so it serves as the emission. Neighbouring points repeat
 * each other, and so it is raised to a power: 1 over the number that are alike. */
#include "core/linalg.h"
#include "tasks/states/lasting.h"

#include <math.h>
#include <string.h>

enum { FEWEST_BATCHES = 12 };

nce_status nce_chain_new(nce_context *context, size_t k, nce_chain *self)
{
    *self = (nce_chain){{k}};
    NCE_NEW(context, self->markov.shares, k * (k + 1));
    self->markov.transitions = self->markov.shares + k;
    return NCE_OK;
}

/* Without its evidence and its posterior. */
static nce_status begin(nce_context *context, const nce_signals *signals, nce_chain *chain,
                        nce_passage *self)
{
    *self = (nce_passage){signals, chain};
    NCE_NEW(context, self->counts, chain->markov.k * chain->markov.k);
    NCE_NEW(context, self->spare, 2 * chain->markov.k);
    return NCE_OK;
}

nce_status nce_passage_new(nce_context *context, const nce_signals *signals, nce_chain *chain,
                           nce_passage *self)
{
    NCE_TRY(begin(context, signals, chain, self));
    NCE_NEW(context, self->evidence, signals->rows * chain->markov.k);
    NCE_NEW(context, self->posterior, signals->rows * chain->markov.k);
    return NCE_OK;
}

void nce_set_shares(const nce_passage *self)
{
    const size_t k = self->chain->markov.k, rows = self->signals->rows;
    for (size_t c = 0; c < k; c++) {
        double total = 1;
        for (size_t i = 0; i < rows; i++)
            total += self->evidence[i * k + c];
        self->chain->markov.shares[c] = total / (double)(rows + k);
    }
}

void nce_take_evidence(const nce_passage *self)
{
    const nce_markov *markov = &self->chain->markov;
    double *values = self->evidence;
    for (size_t i = 0; i < self->signals->rows; i++, values += markov->k)
        for (size_t c = 0; c < markov->k; c++)
            values[c] = log(fmax(values[c], NCE_LEAST_CHANCE) / markov->shares[c]);
}

double nce_pass(const nce_passage *self, double power)
{
    const nce_signals *signals = self->signals;
    const size_t k = self->chain->markov.k;
    double log_likelihood = 0;
    for (size_t i = 0; i < signals->rows * k; i++)
        self->posterior[i] = exp(power * self->evidence[i]);
    memset(self->counts, 0, k * k * sizeof *self->counts);
    for (const nce_span *span = signals->spans; span < signals->spans + signals->span_count; span++)
        log_likelihood += nce_markov_smooth(&self->chain->markov, self->posterior + span->row * k,
                                            span->rows, self->counts, self->spare);
    return log_likelihood;
}

void nce_soften(const nce_passage *self)
{
    const size_t k = self->chain->markov.k;
    for (double *row = self->posterior; row < self->posterior + self->signals->rows * k; row += k) {
        double total = 0;
        for (size_t c = 0; c < k; c++)
            total += row[c] = pow(row[c], self->chain->softening);
        nce_scale(row, 1 / total, k);
    }
}

/* From the counts. */
void nce_set_transitions(const nce_passage *self, double dwell)
{
    const size_t k = self->chain->markov.k;
    for (size_t i = 0; i < k; i++) {
        double *row = self->chain->markov.transitions + i * k, total = 0;
        for (size_t j = 0; j < k; j++)
            total += row[j] = j == i ? 0 : self->counts[i * k + j] + 0.2 / (double)k;
        const double leaving =
            isnan(dwell) ? total / (total + self->counts[i * (k + 1)] + 1) : 1 / fmax(dwell, 1.001);
        nce_scale(row, leaving / total, k);
        row[i] = 1 - leaving;
    }
}

/* The likeliest of a ladder of dwells. */
void nce_start_transitions(const nce_passage *self, double dwell)
{
    const size_t bytes = self->chain->markov.k * self->chain->markov.k * sizeof *self->counts;
    double best = isnan(dwell) ? 4 : dwell, highest = -INFINITY;
    for (size_t rows = 4; isnan(dwell) && rows < self->signals->rows; rows *= 4) {
        memset(self->counts, 0, bytes);
        nce_set_transitions(self, (double)rows);
        const double value = nce_pass(self, self->chain->power);
        if (value < highest)
            break;
        highest = value;
        best = (double)rows;
    }
    memset(self->counts, 0, bytes);
    nce_set_transitions(self, best);
}

/* What is left of a row's evidence, once its mean over the states and that of its state are taken
 * out. `means` has a row for each state. */
static void find_residual(const nce_passage *self, size_t row, const double *means, double *out)
{
    const size_t k = self->chain->markov.k;
    const double *evidence = self->evidence + row * k;
    double mean = 0;
    for (size_t c = 0; c < k; c++)
        mean += evidence[c] / (double)k;
    for (size_t c = 0; c < k; c++) {
        out[c] = evidence[c] - mean;
        for (size_t s = 0; means && s < k; s++)
            out[c] -= self->posterior[row * k + s] * means[s * k + c];
    }
}

/* By how much more the sums of residuals vary than those of independent ones would, over about a
 * visit: slower changes cannot be told from the states themselves. Where visits are not far longer
 * than `brief`, the sums are far shorter. */
nce_status nce_measure_power(nce_context *context, const nce_passage *self, double brief,
                             double *power)
{
    const size_t k = self->chain->markov.k, rows = self->signals->rows;
    const double dwell = nce_markov_dwell(&self->chain->markov);
    const size_t batch = (size_t)fmax(
        1, fmin(round(dwell * dwell / (dwell + brief)), (double)rows / FEWEST_BATCHES));
    double *means, *sums, *own = self->spare, squares = 1e-300, batch_squares = 1e-300;
    NCE_NEW(context, means, k * k);
    NCE_NEW(context, sums, k);
    for (size_t i = 0; i < rows; i++) {
        find_residual(self, i, NULL, own);
        for (size_t t = 0; t < k * k; t++)
            means[t] += self->posterior[i * k + t / k] * own[t % k];
    }
    for (size_t s = 0; s < k; s++)
        nce_scale(means + s * k, 1 / (self->chain->markov.shares[s] * (double)rows), k);
    for (size_t i = 0; i < rows; i++) { /* the batches overlap */
        find_residual(self, i, means, own);
        for (size_t c = 0; c < k; c++) {
            squares += own[c] * own[c];
            sums[c] += own[c];
        }
        if (i >= batch)
            find_residual(self, i - batch, means, own);
        for (size_t c = 0; c < k; c++) {
            sums[c] -= i >= batch ? own[c] : 0;
            batch_squares += sums[c] * sums[c] / (double)batch;
        }
    }
    *power = fmin(1, squares / batch_squares);
    return NCE_OK;
}

nce_status nce_score_apart(nce_context *context, const nce_passage *self, size_t step, double *gain)
{
    const nce_signals *signals = self->signals;
    nce_markov leaps = self->chain->markov;
    const size_t k = leaps.k;
    double *square;
    NCE_NEW(context, square, 2 * k * k);
    memcpy(square, leaps.transitions, k * k * sizeof *square);
    for (size_t s = 1; s < step; s++) {
        nce_multiply(square + k * k, square, leaps.transitions, k, k, k);
        memcpy(square, square + k * k, k * k * sizeof *square);
    }
    leaps.transitions = square;
    *gain = 0;
    for (const nce_span *span = signals->spans; span < signals->spans + signals->span_count; span++)
        for (size_t phase = 0; phase < nce_min(step, span->rows); phase++) {
            size_t count = 0;
            for (size_t i = span->row + phase; i < span->row + span->rows; i += step, count++)
                for (size_t c = 0; c < k; c++)
                    self->posterior[count * k + c] = exp(self->evidence[i * k + c]);
            *gain += nce_markov_smooth(&leaps, self->posterior, count, self->counts, self->spare) /
                     (double)signals->rows;
        }
    return NCE_OK;
}

nce_status nce_save_chain(nce_context *context, const nce_chain *self, const size_t *order)
{
    const size_t k = self->markov.k;
    double *sorted;
    NCE_NEW(context, sorted, k * (k + 1));
    for (size_t from = 0; from < k; from++) {
        sorted[from] = self->markov.shares[order[from]];
        for (size_t to = 0; to < k; to++)
            sorted[(1 + from) * k + to] = self->markov.transitions[order[from] * k + order[to]];
    }
    NCE_TRY(nce_put_number(context, nce_key_alike_points, 1 / self->power));
    NCE_TRY(nce_put_number(context, nce_key_softening, self->softening));
    return nce_put_matrix(context, nce_key_chain, sorted, k + 1, k);
}

static nce_status load(nce_context *context, const nce_result *fit, size_t k, nce_chain *self)
{
    *self = (nce_chain){{k},
                        1 / nce_result_number(fit, nce_key_alike_points),
                        nce_result_number(fit, nce_key_softening)};
    NCE_TRY(nce_saved_values(context, fit, nce_key_chain, k + 1, k, &self->markov.shares));
    self->markov.transitions = self->markov.shares + k;
    bool sound = self->power > 0 && self->power <= 1 && self->softening > 0 && self->softening <= 1;
    for (size_t t = 0; t < k * (k + 1); t++)
        sound &= self->markov.shares[t] > 1e-100 && self->markov.shares[t] <= 1;
    return sound ? NCE_OK : nce_saved_damaged(context, nce_key_chain);
}

nce_status nce_apply_chain(nce_context *context, const nce_result *fit, const nce_signals *signals)
{
    nce_chain chain;
    nce_passage passage;
    NCE_TRY(load(context, fit, nce_result_columns(context->result, nce_key_posterior), &chain));
    NCE_TRY(begin(context, signals, &chain, &passage));
    passage.evidence = passage.posterior =
        (double *)nce_result_values(context->result, nce_key_posterior);
    nce_take_evidence(&passage);
    nce_pass(&passage, chain.power);
    nce_soften(&passage);
    return NCE_OK;
}

/* States that last. A point's posterior over its state's share is that state's density, up to a
 * factor that all share, so it serves as the emission of a Markov chain. Neighbouring points repeat
 * each other, and so it is raised to a power: 1 over the number that are alike.
 *
 * Expectation-maximization finds the chain, that power, and a better rule for the points. */
#include "core/linalg.h"
#include "stats/markov.h"
#include "tasks/states/learning.h"

#include <math.h>
#include <string.h>

enum { MOST_ROUNDS = 60, FEWEST_ROUNDS = 8, FITTED_ROWS = 40000, FEWEST_BATCHES = 12 };
/* No one point can rule a state out. */
static const double LEAST_CHANCE = 1e-6, FIRST_POWER = 0.15, RIDGE = 0.5, DOUBTFUL = 0.2;
/* In rows. Residuals hold the brief visits that were missed, and a power that allowed for those
 * would miss more. The posterior is softened afterwards instead. */
static const double BRIEF = 500;
static const double LEAST_GENUINE = 0.01;
static const double SETTLED = 0.02; /* nats that a better rule gains */

typedef struct lasting {
    const nce_signals *signals;
    nce_markov chain;
    double power, softening;      /* of the evidence, and of the posterior */
    double *evidence, *posterior; /* of each row: log (chance / share), and under the chain */
    double *counts, *spare;
} lasting;

static nce_status begin(nce_context *context, const nce_signals *signals, size_t k, lasting *self)
{
    *self = (lasting){signals, {k}};
    NCE_NEW(context, self->counts, k * k);
    NCE_NEW(context, self->spare, 2 * k);
    return NCE_OK;
}

/* Replaces the points' own posterior. */
static void take_evidence(const lasting *self, double *values)
{
    const size_t k = self->chain.k;
    for (size_t i = 0; i < self->signals->rows; i++, values += k)
        for (size_t c = 0; c < k; c++)
            values[c] = log(fmax(values[c], LEAST_CHANCE) / self->chain.shares[c]);
}

static double smooth(const lasting *self)
{
    const nce_signals *signals = self->signals;
    const size_t k = self->chain.k;
    double log_likelihood = 0;
    for (size_t i = 0; i < signals->rows * k; i++)
        self->posterior[i] = exp(self->power * self->evidence[i]);
    memset(self->counts, 0, k * k * sizeof *self->counts);
    for (const nce_span *span = signals->spans; span < signals->spans + signals->span_count; span++)
        log_likelihood += nce_markov_smooth(&self->chain, self->posterior + span->row * k,
                                            span->rows, self->counts, self->spare);
    return log_likelihood;
}

static void soften(const lasting *self)
{
    const size_t k = self->chain.k;
    for (double *row = self->posterior; row < self->posterior + self->signals->rows * k; row += k) {
        double total = 0;
        for (size_t c = 0; c < k; c++)
            total += row[c] = pow(row[c], self->softening);
        nce_scale(row, 1 / total, k);
    }
}

static void set_shares(const lasting *self, const double *posterior)
{
    const size_t k = self->chain.k, rows = self->signals->rows;
    for (size_t c = 0; c < k; c++) {
        double total = 1;
        for (size_t i = 0; i < rows; i++)
            total += posterior[i * k + c];
        self->chain.shares[c] = total / (double)(rows + k);
    }
}

/* From the counts. If `dwell` is a number, each state lasts that many rows. */
static void set_transitions(const lasting *self, double dwell)
{
    const size_t k = self->chain.k;
    for (size_t i = 0; i < k; i++) {
        double *row = self->chain.transitions + i * k, total = 0;
        for (size_t j = 0; j < k; j++)
            total += row[j] = j == i ? 0 : self->counts[i * k + j] + 0.2 / (double)k;
        const double leaving =
            isnan(dwell) ? total / (total + self->counts[i * (k + 1)] + 1) : 1 / fmax(dwell, 1.001);
        nce_scale(row, leaving / total, k);
        row[i] = 1 - leaving;
    }
}

/* The likeliest of a ladder of dwells. */
static void start_chain(const lasting *self, double dwell)
{
    const size_t k = self->chain.k;
    double best = dwell, highest = -INFINITY;
    for (size_t rows = 4; isnan(dwell) && rows < self->signals->rows; rows *= 4) {
        memset(self->counts, 0, k * k * sizeof *self->counts);
        set_transitions(self, (double)rows);
        const double value = smooth(self);
        if (value < highest)
            break;
        highest = value;
        best = (double)rows;
    }
    memset(self->counts, 0, k * k * sizeof *self->counts);
    set_transitions(self, best);
}

/* What is left of a row's evidence, once its mean over the states and that of its state are taken
 * out. `means` has a row for each state. */
static void find_residual(const lasting *self, size_t row, const double *means, double *out)
{
    const size_t k = self->chain.k;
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
static nce_status measure_power(nce_context *context, const lasting *self, double brief,
                                double *power)
{
    const size_t k = self->chain.k, rows = self->signals->rows;
    const double dwell = nce_markov_dwell(&self->chain);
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
        nce_scale(means + s * k, 1 / (self->chain.shares[s] * (double)rows), k);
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

/* The network partly remembers when its training points were. A chain adds up that leak over a
 * visit, and so finds sure states even in noise. This is how far the evidence follows the posterior
 * on the other rows, as a share of how far it does on those. */
static nce_status measure_genuine(nce_context *context, const lasting *self,
                                  const nce_segments *segments, double *share)
{
    const size_t k = self->chain.k, rows = self->signals->rows;
    double slopes[2], *sums;
    bool *trained;
    NCE_NEW(context, trained, rows);
    NCE_NEW(context, sums, 2 * k);
    for (size_t t = 0; t < segments->training; t++)
        trained[segments->rows[t]] = true;
    for (size_t side = 0; side < 2; side++) {
        const double count = (double)(side ? segments->training : rows - segments->training);
        double products = 0, squares = 1e-9;
        memset(sums, 0, 2 * k * sizeof *sums);
        for (size_t i = 0; i < rows; i++) {
            if (trained[i] != side)
                continue;
            const double *chances = self->posterior + i * k;
            find_residual(self, i, NULL, self->spare);
            products += nce_dot(self->spare, chances, k);
            squares += nce_dot(chances, chances, k);
            nce_add_scaled(sums, 1, self->spare, k);
            nce_add_scaled(sums + k, 1, chances, k);
        }
        slopes[side] = (products - nce_dot(sums, sums + k, k) / count) /
                       (squares - nce_dot(sums + k, sums + k, k) / count);
    }
    *share = fmax(LEAST_GENUINE, fmin(slopes[0] / slopes[1], 1));
    return NCE_OK;
}

/* A softmax of the components, which learns the chain's posterior on some of the rows. */
typedef struct rule {
    nce_source all, sample, targets;
    nce_model linear, logits;
    nce_objective loss;
    nce_clusters clusters;
} rule;

static nce_status open_rule(nce_context *context, const nce_table *components, size_t k, rule *self)
{
    const size_t width = components->cols + 1;
    double *ridge;
    NCE_TRY(
        nce_open_saved_rows(context, context->result, (nce_table *)components, NULL, &self->all));
    self->sample = self->all;
    NCE_TRY(nce_source_sample(context, &self->sample, FITTED_ROWS, 3));
    self->sample.weight = 1;
    self->sample.targets = &self->targets;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, self->sample.rows, k, &self->targets));
    NCE_TRY(nce_model_new(context, &(nce_definition){&nce_linear, width - 1}, k, &self->linear));
    self->logits = nce_logits_of(&self->linear, k);
    NCE_NEW(context, ridge, k * width);
    self->loss = (nce_objective){&self->logits, &nce_multinomial, &self->sample, 1, ridge};
    NCE_NEW(context, self->loss.scales, k * width);
    for (size_t j = 0; j < k * width; j++) {
        ridge[j] = j % width < width - 1 ? RIDGE : 0;
        self->loss.scales[j] = 1;
    }
    self->clusters = (nce_clusters){NCE_SOFTMAXES, k, 1};
    NCE_NEW(context, self->clusters.lines, k * width);
    return NCE_OK;
}

static nce_status improve_rule(nce_context *context, const lasting *self, rule *own, double *gain)
{
    const size_t k = self->chain.k;
    nce_minimum minimum;
    for (size_t i = 0; i < own->sample.rows; i++)
        for (size_t c = 0; c < k; c++)
            nce_source_column(&own->targets, c)[i] =
                self->posterior[nce_source_table_row(&own->sample, i) * k + c];
    NCE_TRY(nce_objective_value(context, &own->loss, own->clusters.lines, gain));
    NCE_TRY(nce_objective_minimize(context, &own->loss, own->clusters.lines, 1,
                                   (nce_stopping){SETTLED, SETTLED, 100}, &minimum));
    *gain -= *minimum.values;
    NCE_TRY(nce_clusters_posterior(context, &own->clusters, &own->all, self->evidence, NULL));
    set_shares(self, self->evidence);
    take_evidence(self, self->evidence);
    return NCE_OK;
}

/* The largest state goes first. */
static nce_status save(nce_context *context, const lasting *self, rule *own)
{
    const size_t k = self->chain.k, rows = self->signals->rows;
    double *sizes, *sorted, errors = 0;
    size_t *order;
    NCE_NEW(context, sizes, k);
    NCE_NEW(context, sorted, k * (k + 1));
    NCE_NEW(context, order, k);
    for (const double *row = self->posterior; row < self->posterior + rows * k; row += k) {
        sizes[nce_argmax(row, k)] += 1;
        errors += (1 - row[nce_argmax(row, k)]) / (double)rows;
    }
    nce_order_descending(sizes, k, order);
    for (size_t from = 0; from < k; from++) {
        sorted[from] = self->chain.shares[order[from]];
        for (size_t to = 0; to < k; to++)
            sorted[(1 + from) * k + to] = self->chain.transitions[order[from] * k + order[to]];
    }
    if (sizes[order[k - 1]] == 0 || errors > DOUBTFUL)
        NCE_TRY(nce_warn(context,
                         "the states are unclear: %.0f%% of the samples are likely wrong, and the "
                         "smallest has %.1f%% of the time. There may be fewer, or none",
                         100 * errors, 100 * sizes[order[k - 1]] / (double)rows));
    NCE_TRY(nce_clusters_reorder(context, &own->clusters, own->all.cols, 0, order));
    NCE_TRY(nce_put_matrix(context, nce_key_lines, own->clusters.lines, k, own->all.cols + 1));
    NCE_TRY(nce_put_number(context, nce_key_alike_points, 1 / self->power));
    NCE_TRY(nce_put_number(context, nce_key_softening, self->softening));
    return nce_put_matrix(context, nce_key_chain, sorted, k + 1, k);
}

nce_status nce_learn_chain(nce_context *context, nce_learned rows, double dwell_seconds,
                           nce_chain_doubts *doubts)
{
    const nce_signals *signals = rows.signals;
    const nce_table *components = rows.components;
    const double dwell = dwell_seconds * signals->rate;
    nce_clusters first = {0};
    lasting self;
    rule own;
    NCE_TRY(nce_load_clusters(context, context->result, components->cols, &first));
    const size_t k = first.k;
    NCE_TRY(begin(context, signals, k, &self));
    NCE_TRY(open_rule(context, components, k, &own));
    NCE_NEW(context, self.chain.shares, k);
    NCE_NEW(context, self.chain.transitions, k * k);
    NCE_NEW(context, self.evidence, signals->rows * k);
    NCE_NEW(context, self.posterior, signals->rows * k);
    NCE_TRY(nce_clusters_posterior(context, &first, &own.all, self.evidence, NULL));
    set_shares(&self, self.evidence);
    take_evidence(&self, self.evidence);
    self.power = FIRST_POWER;
    start_chain(&self, dwell);
    smooth(&self);
    double gain = INFINITY, power;
    for (size_t round = 0; round < MOST_ROUNDS && (round < FEWEST_ROUNDS || gain > SETTLED);
         round++) {
        NCE_TRY(nce_context_progress(context, "learning how long states last",
                                     (double)round / MOST_ROUNDS));
        set_transitions(&self, dwell);
        NCE_TRY(improve_rule(context, &self, &own, &gain));
        NCE_TRY(measure_power(context, &self, BRIEF, &power));
        self.power = sqrt(self.power * power);
        smooth(&self);
    }
    NCE_TRY(measure_power(context, &self, 0, &power));
    NCE_TRY(measure_genuine(context, &self, rows.segments, &doubts->genuine));
    doubts->alike = 1 / fmin(power, self.power);
    self.softening = sqrt(fmin(1, power / self.power));
    self.softening *= pow(fmin(1, 2 * doubts->genuine), 2);
    soften(&self);
    return save(context, &self, &own);
}

static nce_status load(nce_context *context, const nce_result *fit, const nce_signals *signals,
                       size_t k, lasting *self)
{
    NCE_TRY(begin(context, signals, k, self));
    NCE_TRY(nce_saved_values(context, fit, nce_key_chain, k + 1, k, &self->chain.shares));
    self->chain.transitions = self->chain.shares + k;
    self->power = 1 / nce_result_number(fit, nce_key_alike_points);
    self->softening = nce_result_number(fit, nce_key_softening);
    bool sound = self->power > 0 && self->power <= 1 && self->softening > 0 && self->softening <= 1;
    for (size_t t = 0; t < k * (k + 1); t++)
        sound &= self->chain.shares[t] > 1e-100 && self->chain.shares[t] <= 1;
    return sound ? NCE_OK : nce_saved_damaged(context, nce_key_chain);
}

nce_status nce_apply_chain(nce_context *context, const nce_result *fit, const nce_signals *signals)
{
    lasting self;
    NCE_TRY(
        load(context, fit, signals, nce_result_columns(context->result, nce_key_posterior), &self));
    self.evidence = self.posterior =
        (double *)nce_result_values(context->result, nce_key_posterior);
    take_evidence(&self, self.evidence);
    smooth(&self);
    soften(&self);
    return NCE_OK;
}

nce_status nce_score_chain(nce_context *context, const nce_result *fit, const nce_signals *signals,
                           const nce_table *components, size_t step, double *gain)
{
    nce_clusters clusters = {0};
    nce_source rows;
    lasting self;
    double *thinned, *square;
    NCE_TRY(nce_load_clusters(context, fit, components->cols, &clusters));
    const size_t k = clusters.k;
    NCE_TRY(load(context, fit, signals, k, &self));
    NCE_TRY(nce_open_saved_rows(context, fit, (nce_table *)components, NULL, &rows));
    NCE_NEW(context, self.evidence, rows.rows * k);
    NCE_NEW(context, thinned, (rows.rows / step + 1) * k);
    NCE_NEW(context, square, 2 * k * k);
    NCE_TRY(nce_clusters_posterior(context, &clusters, &rows, self.evidence, NULL));
    take_evidence(&self, self.evidence);
    memcpy(square, self.chain.transitions, k * k * sizeof *square);
    for (size_t s = 1; s < step; s++) {
        nce_multiply(square + k * k, square, self.chain.transitions, k, k, k);
        memcpy(square, square + k * k, k * k * sizeof *square);
    }
    self.chain.transitions = square;
    *gain = 0;
    for (size_t phase = 0, count; phase < step; phase++) {
        count = 0;
        for (size_t i = phase; i < rows.rows; i += step, count++)
            for (size_t c = 0; c < k; c++)
                thinned[count * k + c] = exp(self.evidence[i * k + c]);
        *gain += nce_markov_smooth(&self.chain, thinned, count, self.counts, self.spare) /
                 (double)rows.rows;
    }
    return NCE_OK;
}

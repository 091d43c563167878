/* Learns states from several starts, and judges them on stretches that nothing has learned from. A
 * network remembers when its points were, and even noise swells and fades. So states are real only
 * if their chain explains those stretches better than it does surrogates. */
#include "core/linalg.h"
#include "tasks/states/lasting.h"

#include <math.h>

enum {
    SEEN_ROWS = 30000,
    UNSEEN_ROWS = 10000,
    STARTS = 4,
    REPAIRS = 3,
    ROUNDS = 12,
    SURROGATES = 24
};
enum { MOST_TRIALS = 2 * (STARTS + REPAIRS) };
static const double AMPLE_SAMPLES = 24; /* of a state, for each dimension */
static const double LEAST_CARRY_OVER = 4;
static const double NEARLY_ALL = 0.9, FAR_BRIEFER = 3, LAST_RESORT = 100;

nce_status nce_search_open(nce_context *context, const nce_learned *whole, double dwell,
                           nce_search *self)
{
    *self = (nce_search){whole, dwell};
    NCE_TRY(nce_cut_excerpt(context, whole, false, SEEN_ROWS, &self->seen));
    NCE_TRY(nce_cut_excerpt(context, whole, true, UNSEEN_ROWS, &self->unseen));
    return nce_find_bursts(context, &self->seen, 0, &self->bursts);
}

static nce_status start_by_mixture(nce_context *context, const nce_excerpt *data, double dwell,
                                   const nce_passage *passage)
{
    nce_table components = data->components;
    nce_clusters mixture = {0};
    nce_source rows;
    NCE_TRY(nce_load_clusters(context, context->result, components.cols, &mixture));
    NCE_TRY(nce_open_saved_rows(context, context->result, &components, NULL, &rows));
    NCE_TRY(nce_clusters_posterior(context, &mixture, &rows, passage->evidence, NULL));
    return nce_advance_chain(context, passage, dwell, &(double){0});
}

/* For each row, the log ratio of the likelihood with these states to that with none. */
static nce_status score(nce_context *context, nce_lasting *states, const nce_excerpt *data,
                        double power, double *gain)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_passage passage;
    double fit;
    NCE_TRY(nce_passage_new(context, &data->signals, &states->chain, &passage));
    NCE_TRY(nce_weigh_evidence(context, states, data, &passage));
    *gain = nce_pass(&passage, power) / (double)data->rows.rows;
    NCE_TRY(nce_apply_filters(context, &states->filters, &data->rows, passage.evidence, &fit));
    *gain += power * fit;
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status judge(nce_context *context, const nce_search *self, nce_found *found)
{
    const double power = found->states.chain.power;
    double own, gains[SURROGATES];
    NCE_TRY(score(context, &found->states, &self->unseen, power, &own));
    for (size_t s = 0; s < SURROGATES; s++) {
        nce_allocation *mark = nce_memory_mark(context);
        nce_excerpt surrogate;
        NCE_TRY(nce_draw_surrogate(context, self->whole, &self->unseen, s, &surrogate));
        NCE_TRY(score(context, &found->states, &surrogate, power, gains + s));
        own -= gains[s] / SURROGATES;
        nce_memory_release(context, mark);
    }
    nce_centre_rows(gains, SURROGATES, 1);
    found->carry_over = own / sqrt(nce_dot(gains, gains, SURROGATES) / (SURROGATES - 1) + 1e-18);
    found->is_real = found->carry_over > LEAST_CARRY_OVER;
    return NCE_OK;
}

static nce_status start_by_repair(nce_context *context, const nce_search *self, nce_lasting *best,
                                  const nce_passage *room)
{
    nce_passage passage = *room;
    passage.chain = &best->chain;
    NCE_TRY(nce_weigh_evidence(context, best, &self->seen, &passage));
    nce_pass(&passage, best->chain.power);
    return nce_join_and_split(context, &self->bursts, best->rule.k, self->seen.rows.rows,
                              passage.posterior);
}

/* Whether nearly every change passes through one state, which is far briefer than the others. That
 * is the click of a sudden change, however likely it makes the signals. */
static bool has_threshold(const nce_markov *chain)
{
    const size_t k = chain->k;
    for (size_t c = 0; c < k && k > 2; c++) {
        bool is_one = true;
        for (size_t other = 0; other < k; other++) {
            const double leaving = 1 - chain->transitions[other * (k + 1)];
            is_one &= other == c || (chain->transitions[other * k + c] > NEARLY_ALL * leaving &&
                                     1 - chain->transitions[c * (k + 1)] > FAR_BRIEFER * leaving);
        }
        if (is_one)
            return true;
    }
    return false;
}

/* Starts from a `set` of bursts; or else from a repair of the `best` so far; or else from the
 * mixture. */
static nce_status try_start(nce_context *context, const nce_search *self, const size_t *set,
                            nce_lasting *best, nce_lasting *states, double *gain)
{
    const size_t k = (size_t)nce_result_number(context->result, nce_key_k);
    nce_passage passage;
    NCE_TRY(nce_lasting_new(context, &self->seen, k, states));
    states->filters.leading = self->bursts.leading;
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(nce_passage_new(context, &self->seen.signals, &states->chain, &passage));
    if (set)
        nce_assign_by_turns(&self->bursts, set, k, self->seen.rows.rows, passage.posterior);
    else
        NCE_TRY(best ? start_by_repair(context, self, best, &passage)
                     : start_by_mixture(context, &self->seen, self->dwell, &passage));
    NCE_TRY(nce_learn_lasting(context, &self->seen, self->dwell, ROUNDS, &passage, states));
    NCE_TRY(score(context, states, &self->unseen, nce_most_power(self->dwell), gain));
    *gain -= has_threshold(&states->chain.markov) ? LAST_RESORT : 0;
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* Adds up to STARTS + REPAIRS trials, and raises `total` by their number. */
static nce_status try_all(nce_context *context, const nce_search *self, size_t k, nce_found *trials,
                          double *gains, size_t *total)
{
    size_t *sets, turns, count;
    NCE_NEW(context, sets, STARTS * k);
    NCE_TRY(nce_find_turns(context, &self->bursts, k, STARTS - 1, sets, &turns));
    for (count = 0; count <= turns; count++) {
        NCE_TRY(nce_context_progress(context, "learning states that last", (double)count / STARTS));
        NCE_TRY(try_start(context, self, count < turns ? sets + count * k : NULL, NULL,
                          &trials[count].states, gains + count));
    }
    for (bool is_better = k > 2; is_better && count <= turns + REPAIRS; count++) {
        const size_t best = nce_argmax(gains, count);
        NCE_TRY(try_start(context, self, NULL, &trials[best].states, &trials[count].states,
                          gains + count));
        is_better = gains[count] > gains[best];
    }
    *total += count;
    return NCE_OK;
}

/* With little time for each state, the leading dimensions alone compete with all of them. */
nce_status nce_search_states(nce_context *context, const nce_search *self, nce_found *found)
{
    const size_t k = (size_t)nce_result_number(context->result, nce_key_k),
                 present = self->seen.signals.whitening.outputs;
    const double samples =
        (double)self->seen.rows.rows / nce_rows_a_sample(&self->seen.signals) / (double)k;
    const size_t leading = (size_t)ceil(samples / AMPLE_SAMPLES);
    nce_found trials[MOST_TRIALS];
    double gains[MOST_TRIALS];
    size_t count = 0, order[MOST_TRIALS];
    NCE_TRY(try_all(context, self, k, trials, gains, &count));
    if (2 * leading <= present) {
        nce_search narrow = *self;
        NCE_TRY(nce_find_bursts(context, &self->seen, leading, &narrow.bursts));
        NCE_TRY(try_all(context, &narrow, k, trials + count, gains + count, &count));
    }
    nce_order_descending(gains, count, order);
    for (size_t s = 0; s == 0 || (s < count && !found->is_real); s++) {
        nce_found *trial = trials + order[s];
        NCE_TRY(judge(context, self, trial));
        *found = s == 0 || trial->carry_over > found->carry_over ? *trial : *found;
    }
    return NCE_OK;
}

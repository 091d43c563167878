/* States that last: a rule for each point, and a Markov chain over them. */
#ifndef NCE_TASKS_LASTING_H
#define NCE_TASKS_LASTING_H

#include "stats/markov.h"
#include "tasks/states/learning.h"

/* Some or all of the time. The signals give its spans, which lie end to end. */
typedef struct nce_excerpt {
    nce_signals signals;
    nce_table rows, components;
} nce_excerpt;

/* excerpts.c. The first spreads about `most` rows over the time that is `unseen`, or over the rest.
 * The second has the spans of `like`, and rows with the whole's spectra but no states. */
nce_status nce_cut_excerpt(nce_context *context, const nce_learned *whole, bool unseen, size_t most,
                           nce_excerpt *self);
nce_status nce_draw_surrogate(nce_context *context, const nce_learned *whole,
                              const nce_excerpt *like, size_t number, nce_excerpt *self);

/* If `leading` is not 0, a fit uses only so many of a point's own dimensions, and of those that its
 * delays add. */
static inline bool nce_is_skipped(size_t present, size_t leading, size_t column)
{
    return leading && (column < present ? column : column - present) >= leading;
}

static inline size_t nce_count_used(size_t present, size_t leading, size_t cols)
{
    return leading ? nce_min(present, leading) + nce_min(cols - present, leading) : cols;
}

/* Each state's score is its level, plus a weighted sum of squared filters of a row. */
typedef struct nce_filters {
    size_t k, count;
    size_t leading; /* as for nce_is_skipped */
    double *lines;  /* a filter's state, its weight, and its direction; sorted by state */
    double *levels;
} nce_filters;

/* filters.c. A posterior has k numbers for each row; the third gives the softmax of the scores, and
 * as `fit` the mean log ratio of their mixture to one Gaussian. */
nce_status nce_filters_new(nce_context *context, const nce_excerpt *like, size_t k,
                           nce_filters *self);
nce_status nce_fit_filters(nce_context *context, const nce_excerpt *data, const double *posterior,
                           double dwell, nce_filters *self);
nce_status nce_apply_filters(nce_context *context, const nce_filters *self, const nce_table *rows,
                             double *posterior, double *fit);
nce_status nce_save_filters(nce_context *context, const nce_filters *self, size_t cols);
/* It has none if the fit has none. */
nce_status nce_load_filters(nce_context *context, const nce_result *fit, size_t cols,
                            nce_filters *self);

enum { NCE_MOST_BURSTS = 64 };

/* Sources whose sizes change most from one brief window to the next. */
typedef struct nce_bursts {
    size_t count, window, windows;
    size_t leading; /* as for nce_is_skipped */
    double *directions, *kurtoses;
    double *sizes; /* windows × count: the logs of their variances, less each one's mean */
} nce_bursts;

/* bursts.c */
nce_status nce_find_bursts(nce_context *context, const nce_excerpt *data, size_t leading,
                           nce_bursts *self);

/* starts.c. The first lists up to `most` sets of k sources that take turns, the clearest first.
 * The second gives each row to the loudest of a set. The third leads a posterior out of the usual
 * local optimum, in which one state is halved and two others are joined. */
nce_status nce_find_turns(nce_context *context, const nce_bursts *self, size_t k, size_t most,
                          size_t *sets, size_t *count);
void nce_assign_by_turns(const nce_bursts *self, const size_t *set, size_t k, size_t rows,
                         double *posterior);
nce_status nce_join_and_split(nce_context *context, const nce_bursts *self, size_t k, size_t rows,
                              double *posterior);

typedef struct nce_chain {
    nce_markov markov;
    double power, softening; /* of the evidence, and of the posterior */
} nce_chain;

/* A chain's passage through some signals. */
typedef struct nce_passage {
    const nce_signals *signals;
    nce_chain *chain;
    double *evidence, *posterior; /* of each row: log (chance / share), and under the chain */
    double *counts, *spare;
} nce_passage;

/* No one point can rule a state out. */
#define NCE_LEAST_CHANCE 1e-6

/* chain.c. A dwell is in rows, and NaN if it is to be learned. */
nce_status nce_chain_new(nce_context *context, size_t k, nce_chain *self);
nce_status nce_passage_new(nce_context *context, const nce_signals *signals, nce_chain *chain,
                           nce_passage *self);
/* The shares are the means of the points' own posterior, which stands in the place of the evidence
 * until the second call. */
void nce_set_shares(const nce_passage *self);
void nce_take_evidence(const nce_passage *self);
/* Sets the posterior and the counts of transitions, and returns the log-likelihood. */
double nce_pass(const nce_passage *self, double power);
void nce_start_transitions(const nce_passage *self, double dwell);
void nce_set_transitions(const nce_passage *self, double dwell);
nce_status nce_measure_power(nce_context *context, const nce_passage *self, double brief,
                             double *power);
void nce_soften(const nce_passage *self);
/* The log-likelihood that the chain gains for each row, over no states, when it sees only rows that
 * are `step` apart. */
nce_status nce_score_apart(nce_context *context, const nce_passage *self, size_t step,
                           double *gain);
/* State order[c] becomes state c. */
nce_status nce_save_chain(nce_context *context, const nce_chain *self, const size_t *order);
/* Replaces the posterior in the call's result by that of the fit's chain. */
nce_status nce_apply_chain(nce_context *context, const nce_result *fit, const nce_signals *signals);

/* The rule is a softmax of the features: the network's components, and then the filters' verdict.
 */
typedef struct nce_lasting {
    nce_filters filters;
    float *centre, scale; /* of the features */
    nce_clusters rule;
    nce_chain chain;
    double alike; /* the points that count as one, over a whole visit */
} nce_lasting;

/* lasting.c. The first takes its centre and scale from the mixture in the call's result. */
nce_status nce_lasting_new(nce_context *context, const nce_excerpt *like, size_t k,
                           nce_lasting *self);
nce_status nce_make_features(nce_context *context, const nce_filters *filters, double scale,
                             const nce_excerpt *data, double *spare, nce_table *features);
/* Sets a passage's evidence. */
nce_status nce_weigh_evidence(nce_context *context, const nce_lasting *self,
                              const nce_excerpt *data, const nce_passage *passage);
/* A visit of a given dwell counts as only so many points, or far briefer states would prevail. */
double nce_most_power(double dwell);
/* From the points' own posterior, in the place of the evidence, to a better chain and its
 * posterior. */
nce_status nce_advance_chain(nce_context *context, const nce_passage *passage, double dwell,
                             double *log_likelihood);
/* Starts from the passage's posterior, and leaves its own there. */
nce_status nce_learn_lasting(nce_context *context, const nce_excerpt *data, double dwell,
                             size_t rounds, const nce_passage *passage, nce_lasting *self);
/* Replaces the mixture's rule in the call's result. */
nce_status nce_save_lasting(nce_context *context, const nce_excerpt *data,
                            const nce_passage *passage, nce_lasting *self);

/* search.c */
typedef struct nce_search {
    const nce_learned *whole;
    double dwell;
    nce_excerpt seen, unseen;
    nce_bursts bursts;
} nce_search;

typedef struct nce_found {
    nce_lasting states;
    double carry_over; /* in standard deviations above surrogates */
    bool is_real;
} nce_found;

nce_status nce_search_open(nce_context *context, const nce_learned *whole, double dwell,
                           nce_search *self);
/* One of its starts is the mixture in the call's result. */
nce_status nce_search_states(nce_context *context, const nce_search *self, nce_found *found);

#endif

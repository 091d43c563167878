/* What the steps from whitened rows to states share. */
#ifndef NCE_TASKS_LEARNING_H
#define NCE_TASKS_LEARNING_H

#include "models/maxout.h"
#include "preprocess/signals.h"
#include "tasks/cluster/clustering.h"

#include <nce/states.h>

struct nce_states_options {
    const nce_option *table;
    NCE_STATES_OPTIONS(NCE_OPTION_FIELD)
    nce_cluster_options clustering;
};

typedef struct nce_segments {
    size_t count;
    size_t *labels; /* of each row; SIZE_MAX where its segment is not in the sample */
    size_t *tracks; /* of each segment */
    double length;  /* in rows */
    /* The rows that train, and then those that are held out. */
    size_t *rows, training, held;
    size_t longest;
} nce_segments;

/* segments.c */
nce_status nce_cut_segments(nce_context *context, const nce_signals *signals, double seconds,
                            nce_segments *self);

/* network.c. The first leaves the network loaded with what it learned; 0 epochs is the default. */
nce_status nce_learn_segments(nce_context *context, const nce_table *rows,
                              const nce_segments *segments, size_t epochs, nce_model *network);
/* On the held-out rows: the share that it names, and its mean loss. */
nce_status nce_test_network(nce_context *context, const nce_table *rows,
                            const nce_segments *segments, nce_model *network, double *accuracy,
                            double *loss);
/* For a loaded network with no head. */
nce_status nce_find_components(nce_context *context, const nce_table *rows,
                               const nce_model *network, nce_table *components);

/* What a chain is learned from. */
typedef struct nce_learned {
    const nce_signals *signals;
    const nce_segments *segments;
    const nce_table *components;
} nce_learned;

typedef struct nce_chain_doubts {
    double alike;   /* the points that count as one, over a whole visit */
    double genuine; /* the share of the states' separation that rows have if they did not train */
} nce_chain_doubts;

/* lasting.c. The first replaces the rule of the clustering in the call's result, and adds a chain;
 * a dwell of NaN is learned. The second replaces the result's posterior by that of the fit's chain.
 */
nce_status nce_learn_chain(nce_context *context, nce_learned rows, double dwell_seconds,
                           nce_chain_doubts *doubts);
nce_status nce_apply_chain(nce_context *context, const nce_result *fit, const nce_signals *signals);
/* The log-likelihood that a fit's chain gains for each row, over no states, when it sees only rows
 * that are `step` apart. */
nce_status nce_score_chain(nce_context *context, const nce_result *fit, const nce_signals *signals,
                           const nce_table *components, size_t step, double *gain);

/* clustering.c: puts the states into the call's result. `head` is the network's last layer. */
nce_status nce_find_states(nce_context *context, const nce_states_options *options, bool lasting,
                           nce_learned rows, nce_table head);

/* spectra.c */
nce_status nce_describe_spectra(nce_context *context, const nce_signals *signals,
                                const double *posterior, size_t k);

/* dynamics.c: each recording's summary, from the posterior of each row. */
nce_status nce_describe_dynamics(nce_context *context, const nce_signals *signals,
                                 const double *posterior, size_t k);

#endif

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
    bool *unseen; /* of each row: whether it is kept to judge the states */
} nce_segments;

/* segments.c */
nce_status nce_cut_segments(nce_context *context, const nce_signals *signals, double seconds,
                            bool keeps_some, nce_segments *self);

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

/* What states are learned from. */
typedef struct nce_learned {
    const nce_signals *signals;
    const nce_segments *segments;
    const nce_model *network; /* with no head */
    nce_table rows, components;
} nce_learned;

/* spikes.c: for up to k states, it may take dimensions out of the whitening, and replace its rows.
 */
nce_status nce_remove_spikes(nce_context *context, const nce_segments *segments, size_t k,
                             nce_signals *signals, nce_table *rows);

/* clustering.c: puts the states into the call's result. `head` is the network's last layer. */
nce_status nce_find_states(nce_context *context, const nce_states_options *options, bool lasting,
                           const nce_learned *learned, nce_table head);

/* spectra.c */
nce_status nce_describe_spectra(nce_context *context, const nce_signals *signals,
                                const double *posterior, size_t k);

/* dynamics.c: each recording's summary, from the posterior of each row. */
nce_status nce_describe_dynamics(nce_context *context, const nce_signals *signals,
                                 const double *posterior, size_t k);

#endif

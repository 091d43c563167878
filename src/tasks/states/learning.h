/* What the steps from whitened rows to states share. */
#ifndef NCE_TASKS_LEARNING_H
#define NCE_TASKS_LEARNING_H

#include "models/maxout.h"
#include "preprocess/signals.h"
#include "tasks/cluster/clustering.h"

#include <nce/states.h>

struct nce_states_options {
    const char *picked, *dropped;
    double low, high, segment, smoothing;
    size_t dimensions, layers, components, epochs;
    nce_cluster_options clustering;
};

typedef struct nce_segments {
    size_t count;
    size_t *labels; /* of each row */
    size_t *tracks; /* of each segment */
    double length;  /* in rows */
    /* The rows that train, and then those that are held out. */
    size_t *rows, training;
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

/* dynamics.c: each recording's summary, from the posterior of each row. */
nce_status nce_describe_dynamics(nce_context *context, const nce_signals *signals,
                                 const double *posterior, size_t k);

#endif

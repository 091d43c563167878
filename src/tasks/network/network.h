/* A user's network as a density. With z the standardized row and f the network's output,
 *
 *     log p(z) = log q(z) + share · (min(f(z), cap) − cap) − log Z,
 *
 * where q is a mixture of normals that was learned first. So Z is finite whatever f does far from
 * the data, it is a mean of bounded terms under q, and rejection from q draws exactly. */
#ifndef NCE_TASKS_NETWORK_H
#define NCE_TASKS_NETWORK_H

#include "noise/noise.h"

typedef struct nce_network {
    nce_model model; /* f, with a c after its parameters */
    double *theta;
    double share, cap, log_z;
    nce_noise base;
} nce_network;

/* Normals in the Gaussian family's parameters. Each one's last is its weight. */
typedef struct nce_normals_mixed {
    size_t k, cols;
    double *theta;
} nce_normals_mixed;

static inline size_t nce_normal_width(size_t cols)
{
    return cols * (cols + 3) / 2 + 1;
}

/* base.c. The second gives one wide normal, for the distance from the bulk of the rows. */
nce_status nce_learn_base(nce_context *context, const nce_source *rows, nce_normals_mixed *self);
nce_status nce_learn_bulk(nce_context *context, const nce_source *rows, nce_normals_mixed *self);
nce_status nce_open_normals(nce_context *context, nce_normals_mixed normals, nce_noise *self);
/* Adds the log density of stored rows to `values`. */
nce_status nce_add_log_density(nce_context *context, const nce_noise *self, const nce_source *rows,
                               double *values);

/* tilting.c. The first needs the function, its user and the number of its parameters. */
nce_status nce_network_new(nce_context *context, nce_definition definition, nce_network *self);
/* The network's own outputs; and those as they enter the density. */
nce_status nce_run_network(nce_context *context, nce_network *self, const nce_source *rows,
                           double **outputs);
double nce_tilt_of(const nce_network *self, double output);
/* Draws from the base, with the outputs as their offsets. Each `stream` gives others. */
nce_status nce_propose(nce_context *context, nce_network *self, size_t rows, uint64_t stream,
                       nce_source *drawn);
/* The outputs on a few fixed rows, by which a saved fit knows its network. */
enum { NCE_PROBES = 16 };
nce_status nce_probe_network(nce_context *context, nce_network *self, double **outputs);
/* Sets log Z, and gives its Monte Carlo error. */
nce_status nce_normalize_network(nce_context *context, nce_network *self, double *error);
nce_status nce_network_density(nce_context *context, nce_network *self, const nce_source *rows,
                               double **values);

/* training.c: sets θ, the share and the cap by the held-out rows, and gives the steps taken. */
nce_status nce_train_density(nce_context *context, const nce_source *rows, const nce_source *held,
                             nce_network *self, size_t *steps);

/* fitting.c and using.c */
nce_status nce_fit_network(nce_context *context, const nce_fit_options *options,
                           const nce_table *table);
bool nce_is_network(const nce_result *fit);
nce_status nce_predict_network(nce_context *context, const nce_result *fit, const nce_table *data);
nce_status nce_sample_network(nce_context *context, const nce_result *fit, size_t rows);

#endif

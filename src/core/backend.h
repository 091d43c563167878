/* The seam between libnce and a module that evaluates problems on a device. The module links
 * nothing of libnce: these structs are all that the two share. */
#ifndef NCE_CORE_BACKEND_H
#define NCE_CORE_BACKEND_H

#include <nce/context.h>

/* The one symbol of a module. Raise its number with any change to this file. */
#define NCE_BACKEND nce_backend_3

enum { NCE_DEVICE_MESSAGE = 512 };

/* θ lies as it does on the CPU. */
typedef struct nce_device_model {
    const char *kernels; /* the name that the model gives its version on the device */
    size_t cols, size;   /* of one component */
    size_t units, layers, filter_side, classes; /* as in nce_definition */
    size_t hidden;                              /* maxout units in a layer */
    double threshold_constant;
    size_t outputs; /* vectors for each set */
    size_t k;       /* components of a mixture, each followed by its c; 0 for the bare family */
    bool logits;    /* the mixture's terms are separate outputs */
    /* Of a site-wise loss: `begins` as in nce_pairwise, and the statistics' means. */
    const size_t *begins;
    const double *means;
} nce_device_model;

/* What an estimator needs of a row. For NCE the label is 1 on the data and 0 on the noise. */
typedef struct nce_device_terms {
    double offset; /* −∞ if there is none */
    double weight;
    size_t label;
} nce_device_terms;

/* Successive rows of one source, in the module's memory on the host. */
typedef struct nce_device_rows {
    size_t count;
    void *values; /* row by row, with no gaps, already centred and scaled */
    nce_device_terms *terms;

    /* If `drawn`, there are no values: the device draws them, as nce_maker's `sphere_seed` says. */
    bool drawn;
    uint64_t seed, stream, first;
    size_t counters; /* that a row takes, each for four normals */
} nce_device_rows;

typedef enum nce_device_loss {
    NCE_CONTRASTIVE_LOSS,
    NCE_MULTINOMIAL_LOSS,
    NCE_LOG_LOSS
} nce_device_loss;

typedef struct nce_device_problem {
    nce_device_model model;
    nce_device_loss loss;
    bool sums_noise;
    size_t sets;       /* the most that are evaluated at once */
    size_t rows;       /* of all the sources, end to end */
    bool doubles;      /* or else floats */
    bool fixed;        /* no row changes until the job is released, so the device may keep them */
    size_t most_bytes; /* of the device's memory */

    /* Gives the rows from `first` on, and lowers their count if a source ends among them. */
    nce_status (*read)(void *reader, size_t first, nce_device_rows *rows);
    void *reader;
} nce_device_problem;

typedef struct nce_neighbour {
    size_t row;
    double distance; /* squared */
} nce_neighbour;

/* For each of a problem's rows, the k nearest of the targets, nearest first. */
typedef struct nce_device_search {
    const float *targets; /* `stride` apart */
    size_t count, stride, k;
    nce_neighbour *nearest;
} nce_device_search;

typedef struct nce_device nce_device;
typedef struct nce_device_job nce_device_job;

/* A failure writes `message`, unless it is that of `read`. */
typedef struct nce_backend {
    nce_status (*open)(nce_device **device, char *message);
    nce_status (*hold)(nce_device *device, const nce_device_problem *problem, nce_device_job **job,
                       char *message);
    /* `sums` is that of nce_objective_evaluate, without the ridge, and `moving` that of nce_model.
     */
    nce_status (*evaluate)(nce_device_job *job, const double *theta, size_t sets,
                           const double *moving, double *sums, char *message);
    void (*release)(nce_device_job *job);
    /* Of the problem it needs only the rows, which are floats, and `most_bytes`. */
    nce_status (*search)(nce_device *device, const nce_device_problem *queries,
                         const nce_device_search *wanted, char *message);
    void (*close)(nce_device *device);
} nce_backend;

#endif

/* A contrast: the data, and the rows that they are set against. */
#ifndef NCE_SOLVE_CONTRAST_H
#define NCE_SOLVE_CONTRAST_H

#include "noise/noise.h"

typedef struct nce_method nce_method;

/* What a noise must suit. With the data and the seed, it fixes the rows. */
typedef struct nce_noise_scope {
    const nce_space *space;
    size_t parameters, modes;
    bool shared; /* among several models, so that it must not depend on this one's region */
} nce_noise_scope;

/* That of a mixture of up to k components. */
nce_noise_scope nce_noise_scope_of(const nce_density *density, size_t k);

typedef struct nce_noise_plan {
    nce_noise_scope scope;
    const char **names; /* of noises to fit to the data */
    size_t named;
    nce_density *fits; /* that serve as noises too */
    size_t fit_count;
    double ratio;    /* of noise rows to the data's; 0 for as many as are useful */
    size_t restarts; /* for the fit of an ICA noise */
    nce_source
        *rows;       /* or else the user's own. They and the data have its log density as offsets */
    bool cross_fits; /* a learned noise then meets no row that taught it */
} nce_noise_plan;

typedef struct nce_contrast {
    nce_source *sources; /* the data, the noises and perhaps far rows, in the model's coordinates */
    size_t count;
    double noise_rows; /* that are within the space */
    bool is_users;
    bool is_whole; /* a part of the noise cannot stand for all of it */
    bool has_far_rows;
    bool ends_with_data; /* no noise reaches beyond the data's extremes */
    nce_noise automatic; /* if that was among the noises */
} nce_contrast;

/* For a method that takes no noise, it holds the data alone. */
nce_status nce_contrast_new(nce_context *context, const nce_method *method,
                            const nce_density *density, const nce_source *data,
                            const nce_noise_plan *plan, nce_contrast *self);
/* The data, and that many fresh rows of the automatic noise, for a model in the user's units. */
nce_status nce_contrast_redraw(nce_context *context, const nce_density *density,
                               const nce_source *data, const nce_noise *automatic, size_t rows,
                               nce_source sources[2]);

#endif

/* A model: a log density without its Z, as a table of operations over a block.
 *
 * Several parameter sets are loaded at once, `stride` doubles apart, and gradients lie as they do.
 * `forward` leaves in `work` what the other operations need. */
#ifndef NCE_MODELS_MODEL_H
#define NCE_MODELS_MODEL_H

#include "core/random.h"
#include "stats/frame.h"

typedef struct nce_model nce_model;

typedef struct nce_family {
    const char *name;
    nce_coordinates coordinates;
    bool convex; /* log p̃ is linear in θ, so one start is enough */
    bool kinked; /* log p̃ has no second derivatives */

    /* Sets the sizes and the state, given `cols` and `capacity`. */
    nce_status (*create)(nce_context *context, nce_model *self);
    /* Optional: derives what `forward` needs from newly loaded sets. */
    void (*prepare)(nce_model *self);
    /* Gives `outputs` vectors for each set: log p̃ of each row, unless the model says otherwise. */
    void (*forward)(const nce_model *self, const nce_block *block, double *work, double *out);
    /* Adds Σ_i weights[i] · ∂out[i]/∂θ. `weights` is shaped as `out`. */
    void (*gradient)(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient);
    /* Gives ∂ log p̃/∂θ: vector set · stride + j belongs to parameter j of that set. */
    void (*scores)(const nce_model *self, const nce_block *block, double *work, double *scores);
    /* Adds Σ_i weights[i] · ∂² log p̃/∂θ² to each set's square on the diagonal of `hessian`, whose
     * side is sets · stride. NULL where that is zero. */
    void (*curvature)(const nce_model *self, const nce_block *block, double *work,
                      const double *weights, double *hessian);

    /* Start values for rows in the model's coordinates. NULL leaves zeros. */
    nce_status (*start)(nce_context *context, const nce_model *self, nce_random *random,
                        double *theta);
    /* Names the reported parameters. */
    nce_status (*name_parameters)(nce_context *context, const nce_model *self,
                                  const char *const *columns, const char **names);
    /* Gives the reported parameters, in the user's units, and after them the constant by which the
     * user's log p̃ exceeds that of θ. */
    nce_status (*to_user)(nce_context *context, const nce_model *self, const nce_frame *frame,
                          const double *theta, double *reported);
} nce_family;

struct nce_model {
    const nce_family *family;
    size_t cols;
    size_t size, reported; /* parameters in a set, and in the report */
    size_t outputs, work;  /* vectors for each set */
    size_t capacity;       /* the most sets that may be loaded */
    void *state;

    const double *theta;
    size_t sets, stride;
};

extern const nce_family nce_gaussian, nce_ica, nce_linear;
/* The catalogue, up to a NULL. */
extern const nce_family *const nce_families[];

/* The error lists the names. */
nce_status nce_family_named(nce_context *context, const char *name, const nce_family **family);
nce_status nce_model_new(nce_context *context, const nce_family *family, size_t cols,
                         size_t capacity, nce_model *self);
/* `theta` is kept, not copied. */
void nce_model_load(nce_model *self, const double *theta, size_t sets, size_t stride);

#endif

/* A model: a log density without its Z, as a table of operations over a block.
 *
 * Several parameter sets are loaded at once, `stride` doubles apart, and gradients lie as they do.
 * `forward` leaves in `work` what the other operations need. */
#ifndef NCE_MODELS_MODEL_H
#define NCE_MODELS_MODEL_H

#include "core/backend.h"
#include "core/random.h"
#include "models/formula/terms.h"
#include "models/parameter_blocks.h"
#include "models/sites.h"
#include "preprocess/coordinates.h"

#include <nce/fit.h>

typedef struct nce_model nce_model;

/* With more parameters than the first there is no Newton's method; and but for a graph, no standard
 * error. The second is the most that have `second_scores`, and so a quadrature. */
enum { NCE_MOST_FOR_HESSIAN = 2000, NCE_MOST_INTEGRATED = 100 };

typedef struct nce_change {
    size_t column;
    const double *before;
    double *spare; /* `change_work` vectors for each set */
} nce_change;

typedef struct nce_family {
    const char *name;
    nce_parameter_block blocks[4]; /* as they are reported, up to an empty one */
    const char *domain;            /* the one that it implies; NULL if the user may choose */
    nce_scaling scaling;
    bool convex;       /* log p̃ is linear in θ, so one start is enough */
    bool kinked;       /* log p̃ has no second derivatives */
    bool for_images;   /* it takes one set, and NCE_FEATURES that are not read in place; it has no
                         scores */
    bool convolves;    /* such a model that slides its filters over a patch */
    size_t block_rows; /* that suit such a model */
    bool shrunk;       /* with many parameters for its rows, it gets a ridge */
    bool hides_modes;  /* on tight data, it may put a second mode where no noise falls */
    bool takes_statistics; /* with the user's noise, its columns describe rows that it never sees */
    const nce_site_kind *sites;        /* if it is pairwise */
    const struct nce_family *adaptive; /* its form that chooses its sources' densities */

    /* Sets `size`, `work` and `state`, and perhaps `device`, given `cols` and `capacity`. */
    nce_status (*create)(nce_context *context, nce_model *self);
    /* Optional: settles by the data, before a fit of up to k components, what is no parameter. */
    nce_status (*adapt)(nce_context *context, nce_model *self, const nce_coordinates *coordinates,
                        const nce_source *data, size_t k, size_t restarts);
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

    /* Optional, for one set: `forward` when no derivative will follow; and after `scores`, each
     * row's second derivatives in θ, as the vectors of a lower triangle. */
    void (*value)(const nce_model *self, const nce_block *block, double *work, double *out);
    void (*second_scores)(const nce_model *self, const nce_block *block, double *work, double *out);
    /* Optional, for one set whose scores are combinations of products u_i v_a. The first needs no
     * `forward`. It gives `units` vectors u, a vector of ones, and `cols` vectors v. The second
     * takes a number for each product, with a last u and a last v of 1, and gives one for each
     * score. */
    void (*factors)(const nce_model *self, const nce_block *block, double *work, double *out);
    void (*combine_factors)(const nce_model *self, const double *products, double *scores);
    /* Optional, if the scores are the columns and all products of two: gives each score's two
     * columns, where `cols` stands for 1. */
    void (*list_columns)(const nce_model *self, size_t *columns);
    /* Optional: gives ∂ log p̃/∂x of one set, as `cols` vectors. It needs no `forward`. */
    void (*gradient_in_x)(const nce_model *self, const nce_block *block, double *work, double *out);

    /* Optional: one column given the rest. The first readies the model for the other two, and sets
     * `change_work`. After `forward`, one column after another may change. `change` gives what
     * `forward` would, now that a column which held `before` has other values, and writes only to
     * `spare`. `keep` then brings the work up to date in the rows that `accepted` marks. */
    nce_status (*allow_changes)(nce_context *context, nce_model *self);
    void (*change)(const nce_model *self, const nce_block *block, nce_change change, double *work,
                   double *out);
    void (*keep)(const nce_model *self, const nce_block *block, nce_change change, double *work,
                 const double *accepted);
    /* Optional, for a model whose output is a row's log-likelihood, in place of `curvature`: adds
     * minus the rows' second derivatives to the lower triangle of a square of that side. */
    nce_status (*information)(nce_context *context, const nce_model *self, const nce_source *rows,
                              double *square, size_t side);
    /* Optional: adds the weighted outer products of the rows' scores, which end with a 1, to a
     * lower triangle. It may change a weight by the share `slack`. It leaves it undone if a product
     * of the stored scores would be quicker. */
    nce_status (*add_products)(nce_context *context, const nce_model *self, const nce_source *rows,
                               const double *weights, double slack, double *square, bool *done);
    /* Optional, for a gradient too large to be summed block by block: gives the log loss of one set
     * on rows that the model holds, and then its gradient. */
    nce_status (*sum_losses)(nce_context *context, const nce_model *self, double *sums);

    /* The rest is optional. Here log Z is in the model's coordinates, over its
     * whole domain, and NaN if there is none. A sampler or spare has nce_sampler_size numbers. */

    /* Gives log Z, and what `draw` needs. */
    double (*exact)(const nce_model *self, const double *theta, double *sampler);
    void (*draw)(const nce_model *self, const double *sampler, nce_random *random, double *row);
    /* With `exact`, whose sampler it may add to: the scores' mean under the model, and unless it is
     * NULL, the lower triangle of their covariance. */
    void (*moments)(const nce_model *self, double *sampler, double *mean, double *covariance);
    /* Maximum likelihood in closed form, from the means of the scores. Gives log Z. */
    double (*match)(const nce_model *self, const double *means, double *theta, double *spare);

    /* Start values. The first attempt is 0, and θ holds zeros. */
    nce_status (*start)(nce_context *context, const nce_model *self, size_t attempt,
                        nce_random *random, double *theta);
    /* Gives the reported parameters, in the user's units, and after them the constant by which the
     * user's log p̃ exceeds that of θ. They begin as a copy of θ, and 0; NULL leaves them so. */
    nce_status (*to_user)(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta,
                          double *reported);
} nce_family;

/* All that it takes to make a model. */
typedef struct nce_definition {
    const nce_family *family;
    size_t cols;
    size_t units; /* ICA's sources, an RBM's hidden units, or filters; 0 for the usual number */
    size_t layers, filter_side;       /* of a network, and of the random field */
    size_t classes;                   /* that a network tells apart */
    const nce_categories *categories; /* of each column */
    const struct nce_domain *domains; /* likewise, for a mixed model */
    bool is_confined;                 /* its Z is known to be finite, whatever its form says */
    struct nce_ica_sources *sources;  /* NULL for those of the 2010 paper */

    /* A user's model is a formula, or else a function. */
    nce_parameters parameters;
    nce_expression *expression;
    size_t root;
    size_t pair_root; /* of a field; the other unit's columns follow the `cols` of the one */
    nce_density_fn function;
    nce_gradient_fn gradient; /* may be NULL */
    void *user;
    bool differences;   /* the function gives no scores */
    bool has_no_scores; /* and none are asked for */

    /* A formula with linear predictors is made of parts: a formula for each, and last its own. */
    struct nce_definition *parts;
    size_t predictors;
    bool has_exposure;   /* of a predictor: its offset is a logarithm */
    const double *basis; /* if not NULL, its row j holds the parameters that θ[j] stands for */
    /* If not NULL, a row for each of θ. That of a coefficient which is held, as its column of the
     * design repeats others, has the sum of columns that is 0; and else zeros. */
    const double *aliases;

    /* Of a formula that is a built-in model: each reported parameter's name, and its factor. */
    const char *const *typed_names;
    const double *typed_scales;
} nce_definition;

struct nce_model {
    const nce_family *family;
    nce_definition definition;
    size_t cols;
    size_t size, reported; /* parameters in a set, and in the report */
    size_t outputs, work;  /* vectors for each set */
    size_t change_work;    /* likewise; 0 unless it allows changes */
    double change_cost;    /* vector operations to change every column once */
    double value_cost;     /* those of a formula's `forward` */
    size_t capacity;       /* the most sets that may be loaded */
    bool convex, kinked;   /* as the family's, unless `create` knows better */
    bool has_one_start;    /* which `adapt` has found */
    bool jumps;            /* a parameter is compared with a column */
    bool kinked_in_rows;   /* it has no second derivatives in x */
    void *state;
    bool stays_on_cpu;       /* in a task whose heavy part is on a device */
    nce_device_model device; /* its `kernels` are NULL if it runs on the CPU alone */

    const double *theta;
    size_t sets, stride;
    int order; /* of the derivatives that jobs will ask for; a model may then skip the higher ones
                */
    const double *moving; /* may be NULL; where it is 0, the gradient may be left out */
};

/* The catalogue: a line for each model that users ask for by name. */
#define NCE_CATALOGUE(MODEL)                                                                       \
    MODEL(nce_gaussian)                                                                            \
    MODEL(nce_ica)                                                                                 \
    MODEL(nce_ising)                                                                               \
    MODEL(nce_potts)                                                                               \
    MODEL(nce_mixed)                                                                               \
    MODEL(nce_rbm)                                                                                 \
    MODEL(nce_vmf)                                                                                 \
    MODEL(nce_fisher_bingham)                                                                      \
    MODEL(nce_torus)                                                                               \
    MODEL(nce_linear)                                                                              \
    MODEL(nce_two_layer)                                                                           \
    MODEL(nce_mrf)
#define NCE_DECLARE_FAMILY(family) family,
extern const nce_family NCE_CATALOGUE(NCE_DECLARE_FAMILY) nce_formula, nce_function,
    nce_formula_with_predictors, nce_adaptive_ica;
/* The paper's threshold function is ¼ softplus(4u) and this constant. */
#define NCE_THRESHOLD_CONSTANT (0.17 - M_LN2 / 4)
/* The catalogue's families, up to a NULL. */
extern const nce_family *const nce_families[];

/* The formula that the user typed, in which each linear predictor is one parameter. */
static inline const nce_definition *nce_inner_of(const nce_definition *self)
{
    return self->predictors ? self->parts + self->predictors : self;
}

static inline size_t nce_sampler_size(const nce_model *self)
{
    return self->cols * (2 * self->cols + 1);
}

static inline bool nce_takes_categories(const nce_family *self)
{
    return self->sites && !self->sites->count;
}

static inline bool nce_is_built_in(const nce_model *self)
{
    return self->family->blocks->shape != NCE_USERS;
}

/* The error lists the names of that kind. */
nce_status nce_family_named(nce_context *context, const char *name, bool for_images,
                            const nce_family **family);
nce_status nce_model_new(nce_context *context, const nce_definition *definition, size_t capacity,
                         nce_model *self);
/* `theta` is kept, not copied. */
void nce_model_load(nce_model *self, const double *theta, size_t sets, size_t stride);
/* Stores a loaded model's outputs on each row in `target`, which is as in nce_job. */
nce_status nce_store_outputs(nce_context *context, const nce_model *model, const nce_source *rows,
                             const nce_source *target);

/* The `start` of models whose parameters the user names. */
nce_status nce_start_near_given(nce_context *context, const nce_model *self, size_t attempt,
                                nce_random *random, double *theta);

#endif

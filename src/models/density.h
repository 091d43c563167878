/* A model with all that places it among the user's columns, and its estimate once there is one. */
#ifndef NCE_MODELS_DENSITY_H
#define NCE_MODELS_DENSITY_H

#include "models/mixture.h"
#include "models/space.h"

typedef struct nce_density {
    nce_model component; /* with room for one set */
    const char **columns;
    nce_space space;
    nce_coordinates coordinates;
    nce_parameters limits; /* on a built-in model's reported parameters, if there are any */

    size_t k;
    double *theta;   /* of the mixture, whose c makes it a density in the user's units */
    double *weights; /* of the components */
} nce_density;

/* Whether each row has a Z of its own. */
static inline bool nce_is_regression(const nce_density *self)
{
    return self->space.given || self->component.definition.predictors;
}

static inline const nce_parameters *nce_limits_of(const nce_density *self)
{
    return self->limits.count ? &self->limits : &self->component.definition.parameters;
}

/* point_masses.c: gives each continuous response the values that the formula singles out. */
nce_status nce_find_point_masses(nce_context *context, const nce_definition *formula,
                                 const nce_space *space, const char *const *names);

/* typed_ising.c: makes a wide formula that is the Ising model that family's. */
nce_status nce_recognize_ising(nce_context *context, const nce_space *space, nce_definition *self);

/* Whether the space is the whole of that on which the family's closed forms hold. */
bool nce_density_is_whole(const nce_density *self);
/* Whether they give its log Z and a sampler. */
bool nce_density_is_exact(const nce_density *self);
/* Gives a component's reported parameters, and after them the constant of `to_user`. */
nce_status nce_density_report(nce_context *context, const nce_density *self, const double *theta,
                              double *out);
/* Makes a mixture with room for `sets` sets, and loads the estimate if there is one. */
nce_status nce_density_model(nce_context *context, const nce_density *self, size_t sets,
                             nce_model **mixture);

/* The log density of rows in the user's units: −∞ outside the space. With several components it
 * leaves their posterior at the start of `work`, which holds nce_density_work vectors. */
void nce_density_forward(const nce_density *self, const nce_model *mixture, const nce_block *block,
                         double *work, double *out);
size_t nce_density_work(const nce_density *self, const nce_model *mixture);

/* The same for all stored rows. `posterior`, rows × k, may be NULL. */
nce_status nce_density_apply(nce_context *context, const nce_density *self, const nce_source *rows,
                             double *log_density, double *posterior);

static inline bool nce_has_discrete_sites(const nce_density *self)
{
    const nce_site_kind *sites = self->component.family->sites;
    return sites == &nce_spin_site || sites == &nce_category_site;
}

#endif

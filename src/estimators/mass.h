/* A mixture's mass in closed form: the term Σ_k exp(level + c_k) Z(θ_k) of the likelihood's loss.
 */
#ifndef NCE_ESTIMATORS_MASS_H
#define NCE_ESTIMATORS_MASS_H

#include "models/mixture.h"

/* Adds it and its derivatives, for one set, to whichever are not NULL. The Hessian is a lower
 * triangle, and where the model has kinks, the expected one. */
nce_status nce_add_mass(nce_context *context, const nce_model *mixture, const double *theta,
                        double level, double *loss, double *gradient, double *hessian);

#endif

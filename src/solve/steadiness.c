/* Whether the samples settle the curvature H of a model that is not linear in θ. Under tails so
 * heavy that a second derivative has no variance, a few samples make most of it. To first order, a
 * change D in H changes an error by the share (H⁻¹ D H⁻¹)_jj / H⁻¹_jj. */
#include "core/linalg.h"
#include "inference/information.h"
#include "solve/own_samples.h"

enum { GROUPS = 8 };
/* The noise in an error, as a share: what is aimed for, and what is too much. Heavy tails make the
 * estimate of that noise unsure too, so one error that has too much spoils the others. */
static const double AIM = 0.04, NOISY = 0.1, MOST_TIMES = 16;
/* The Monte Carlo error is measured through H, so without that it may be several times as large. */
static const double MOST_ERROR = 0.08;

static nce_status find_effects(nce_context *context, const nce_solution *solution, size_t group,
                               const double *inverse, double *effects)
{
    const size_t m = solution->curvature.size;
    nce_objective objective = solution->objective;
    nce_source sources[2] = {objective.sources[0], objective.sources[1]}, *samples = sources + 1;
    nce_allocation *mark = nce_memory_mark(context);
    double *hessian, *product;
    NCE_NEW(context, hessian, m * m);
    NCE_NEW(context, product, m * m);
    sources->rows = 1; /* whose part is the same in each group */
    samples->rows = samples->rows / GROUPS / NCE_LANES * NCE_LANES;
    samples->values = nce_source_column(samples, 0) + group * samples->rows;
    samples->offset += group * samples->rows;
    samples->weight *= GROUPS;
    objective.sources = sources;
    NCE_TRY(nce_hessian(context, &objective, solution->minimum.theta, hessian));
    nce_multiply(product, inverse, hessian, m, m, m);
    for (size_t j = 0; j < m; j++)
        effects[j * GROUPS + group] =
            nce_dot(product + j * m, inverse + j * m, m) / (inverse[j * (m + 1)] + 1e-300);
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status measure_noise(nce_context *context, const nce_solution *solution, double *worst)
{
    const size_t m = solution->curvature.size;
    double *inverse, *effects;
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, inverse, m * m);
    NCE_NEW(context, effects, m * GROUPS);
    NCE_TRY(nce_curvature_inverse(context, &solution->curvature, inverse));
    for (size_t group = 0; group < GROUPS; group++)
        NCE_TRY(find_effects(context, solution, group, inverse, effects));
    *worst = 0;
    for (double *own = effects; own < effects + (m - 1) * GROUPS; own += GROUPS) {
        nce_centre_rows(own, GROUPS, 1);
        *worst = fmax(*worst, sqrt(nce_dot(own, own, GROUPS) / (GROUPS * (GROUPS - 1))));
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_settle_curvature(nce_context *context, nce_own_samples *self, nce_solution *solution)
{
    double worst;
    NCE_TRY(measure_noise(context, solution, &worst));
    /* Second differences of a function are too dear to be taken again for less. */
    if (worst < (solution->density.component.definition.differences ? NOISY : AIM * M_SQRT2))
        return NCE_OK;
    NCE_TRY(nce_draw_for_curvature(context, &solution->problem, self, solution->minimum.theta,
                                   fmin(MOST_TIMES, 2 * pow(worst / AIM, 2)),
                                   &solution->objective));
    NCE_TRY(nce_measure_curvature(context, solution));
    NCE_TRY(measure_noise(context, solution, &worst));
    solution->is_unsteady = worst > NOISY;
    if (solution->is_unsteady && solution->simulation->error > MOST_ERROR)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "the model's Markov chains are too slow in its heavy tails to settle the "
                        "estimates. The method pl needs no chains");
    return NCE_OK;
}

/* Start values, and the rough minima that they lead to on a little of the noise.
 *
 * A family with a closed form starts from EM. Any other fits one component to all rows, and from
 * there each component to its own group. */
#include "core/linalg.h"
#include "solve/steps.h"
#include "stats/em.h"

#include <math.h>
#include <string.h>

enum { QUORUM = 3, EXTENDING_STEPS = 8 };
static const double POOLED = 0.01, EXTENDED = 1e-4; /* a share, and nats */
static const double STEPS_LEFT = 10; /* times L-BFGS's decrement, for what is left along kinks */
static const nce_stopping ROUGH = {1e-2, 1e-3, 600}, VERY_ROUGH = {0.3, 0.3, 100};

/* Keeping a share of each noise changes ν, which comes to the same as a change in every c. */
static nce_status thin_noise(nce_context *context, const nce_problem *problem,
                             nce_objective *objective, double *share)
{
    const nce_contrast *contrast = problem->contrast;
    const double rows = (double)problem->data->rows;
    const double enough =
        fmax(fmax(5000, fmin(10 * rows, fmax(5e4, rows))), 50 * (double)objective->model->size);
    *share = contrast->is_whole ? 1 : fmin(1, enough / contrast->noise_rows);
    nce_source *sources;
    NCE_NEW(context, sources, contrast->count);
    objective->sources = memcpy(sources, contrast->sources, contrast->count * sizeof *sources);
    for (size_t s = 1; s < contrast->count && !sources[s].is_grid; s++)
        NCE_TRY(nce_source_head(context, &sources[s],
                                (size_t)ceil(*share * (double)sources[s].rows), &sources[s]));
    return NCE_OK;
}

typedef struct exponential_family {
    nce_model component;
    double *spare, *blend;
    const double *pooled; /* if not NULL, the means of all rows, which keep a component off ties */
} exponential_family;

static void statistics(const void *family, const nce_block *block, double *out)
{
    const nce_model *component = &((const exponential_family *)family)->component;
    component->family->scores(component, block, NULL, out);
}

static double maximize(const void *family, const double *means, double *theta)
{
    const exponential_family *self = family;
    for (size_t j = 0; j < self->component.size; j++)
        self->blend[j] = means[j] + (self->pooled ? POOLED * (self->pooled[j] - means[j]) : 0);
    return self->component.family->match(&self->component, self->blend, theta, self->spare);
}

/* For one component; `family` is kept, not copied. */
static nce_status new_em(nce_context *context, const nce_model *part, exponential_family *family,
                         nce_em *em)
{
    *family = (exponential_family){*part};
    family->component.sets = 1;
    NCE_NEW(context, family->spare, nce_sampler_size(part));
    NCE_NEW(context, family->blend, part->size);
    *em = (nce_em){1, part->size + 1, family, statistics, maximize, 1e-6, 400};
    return NCE_OK;
}

/* An iteration costs a tenth of a Hessian, and is all that components which lie apart need. */
nce_status nce_extend_start(nce_context *context, const nce_problem *problem, double *theta)
{
    const nce_density *density = problem->density;
    const nce_model *part = &density->component;
    const nce_source *rows = problem->contrast->sources;
    if (problem->k == 1 || !part->family->match || rows->rows <= NCE_START_ROWS ||
        problem->method != &nce_methods[NCE_BY_CLOSED_FORM] || problem->ridge > 0 ||
        density->limits.count)
        return NCE_OK;
    exponential_family family;
    nce_em em;
    NCE_TRY(new_em(context, part, &family, &em));
    em.k = problem->k;
    em.iterations = EXTENDING_STEPS;
    em.settled = EXTENDED / nce_total_weight(rows, 1);
    nce_shift_normalizers(part, theta, em.k, -density->coordinates.log_determinant);
    NCE_TRY(nce_em_improve(context, &em, rows, theta));
    nce_shift_normalizers(part, theta, em.k, density->coordinates.log_determinant);
    return NCE_OK;
}

static nce_status start_by_em(nce_context *context, const nce_problem *problem, size_t starts,
                              double *theta, double *values)
{
    const nce_model *part = &problem->density->component;
    const size_t k = problem->k;
    exponential_family family;
    nce_em em;
    NCE_TRY(new_em(context, part, &family, &em));
    nce_source rows = *problem->contrast->sources;
    size_t *labels;
    nce_em_fits fits;
    NCE_NEW(context, labels, rows.rows * (k == 1 ? starts : 1));
    if (k > 1 && problem->ridge > 0) {
        NCE_TRY(nce_em_fit(context, &em, &rows, labels, 1, &fits));
        family.pooled = fits.means;
    }
    if ((em.k = k) > 1) {
        NCE_TRY(nce_source_thin(context, problem->contrast->sources, NCE_START_ROWS, &rows));
        NCE_TRY(
            nce_partition(context, &problem->density->space, problem->data, k, starts, &labels));
    }
    em.quorum = QUORUM;
    NCE_TRY(nce_em_fit(context, &em, &rows, labels, starts, &fits));
    memcpy(theta, fits.natural, starts * k * em.width * sizeof *theta);
    nce_shift_normalizers(part, theta, starts * k, problem->density->coordinates.log_determinant);
    for (size_t s = 0; s < starts; s++)
        values[s] = -fits.log_likelihood[s];
    return NCE_OK;
}

/* The rows of other groups keep a little weight, so that no component starts out collapsed. */
static nce_status fit_groups(nce_context *context, const nce_problem *problem, nce_objective single,
                             size_t starts, const double *common, double *theta)
{
    const nce_contrast *contrast = problem->contrast;
    const nce_model *part = &problem->density->component;
    size_t *labels;
    nce_source *sources;
    NCE_NEW(context, sources, contrast->count);
    single.sources = memcpy(sources, single.sources, contrast->count * sizeof *sources);
    NCE_TRY(nce_partition(context, &problem->density->space, problem->data, problem->k, starts,
                          &labels));
    NCE_TRY(nce_source_thin(context, contrast->sources, NCE_START_ROWS, sources));
    const double *counts = sources->counts;
    NCE_NEW(context, sources->counts, sources->stride);
    for (size_t c = 0; c < starts * problem->k; c++, theta += part->size + 1) {
        const size_t *groups = labels + c / problem->k * sources->rows;
        for (size_t i = 0; i < sources->rows; i++)
            sources->counts[i] =
                (counts ? counts[i] : 1) * (groups[i] == c % problem->k ? 1 : 0.003);
        memcpy(theta, common, (part->size + 1) * sizeof *theta);
        theta[part->size] -= log((double)problem->k);
        nce_minimum minimum;
        NCE_TRY(nce_objective_minimize(context, &single, theta, 1, VERY_ROUGH, &minimum));
    }
    return NCE_OK;
}

static nce_status start_by_fitting(nce_context *context, const nce_problem *problem, size_t starts,
                                   const nce_objective *thin, double share, double *theta)
{
    const size_t width = problem->density->component.size + 1;
    const size_t singles = problem->k == 1 ? starts : problem->density->component.convex ? 1 : 2;
    nce_objective single;
    nce_minimum common;
    double *guesses = theta;
    if (problem->k > 1)
        NCE_NEW(context, guesses, singles * width);
    NCE_TRY(nce_objective_of(context, problem, 1, 2, &single));
    single.sources = thin->sources;
    single.estimator = thin->estimator;
    NCE_TRY(nce_guess_starts(context, problem, &single, singles,
                             share * problem->contrast->noise_rows /
                                 nce_total_weight(problem->contrast->sources, 1),
                             guesses));
    if (problem->k > 1) {
        NCE_TRY(nce_objective_minimize(context, &single, guesses, singles, ROUGH, &common));
        NCE_TRY(fit_groups(context, problem, single, starts, common.theta, theta));
    }
    for (size_t j = 0; j < problem->k * width; j++)
        thin->scales[j] = single.scales[j % width];
    return NCE_OK;
}

nce_status nce_explore(nce_context *context, const nce_problem *problem, nce_objective thin,
                       size_t starts, double *theta, double *values)
{
    const nce_model *part = &problem->density->component;
    const size_t components = starts * problem->k;
    double share;
    NCE_TRY(thin_noise(context, problem, &thin, &share));
    /* Importance weights overflow far from the answer, and only models with a closed form start
     * near it. */
    if (problem->method->takes_noise && !nce_density_is_exact(problem->density))
        thin.estimator = &nce_contrastive;
    /* EM ranks its fits by a likelihood with no noise in it, if not quite that of the model. */
    if (part->family->match && thin.normalizer.kind != NCE_NO_Z) {
        NCE_TRY(start_by_em(context, problem, starts, theta, values));
        if (problem->k > 1 || (nce_density_is_whole(problem->density) && problem->ridge == 0))
            return NCE_OK;
        if (isinf(*values)) /* a collapsed start begins again, flat */
            memset(theta, 0, thin.model->size * sizeof *theta);
        nce_shift_normalizers(part, theta, components, -log(share));
    } else {
        NCE_TRY(start_by_fitting(context, problem, starts, &thin, share, theta));
    }
    nce_minimum minimum;
    const double gain = thin.precision / STEPS_LEFT;
    const nce_stopping stopping = {fmax(ROUGH.rough, gain), fmax(ROUGH.fine, gain),
                                   ROUGH.evaluations};
    NCE_TRY(nce_objective_minimize(context, &thin, theta, starts, stopping, &minimum));
    memcpy(values, minimum.values, starts * sizeof *values);
    nce_shift_normalizers(part, theta, components, log(share));
    return NCE_OK;
}

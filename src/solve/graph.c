/* An Ising model too wide for one noise: a site-wise fit, then NCE against that fit's own samples,
 * and a bridge for log Z. Both fits see centred spins, which frees the fields from the couplings.
 */
#include "core/linalg.h"
#include "estimators/sitewise.h"
#include "mcmc/spins.h"
#include "models/quadratic.h"
#include "solve/steps.h"

#include <math.h>
#include <string.h>

enum { FIRST_SWEEPS = 30, SWEEPS_BETWEEN = 3, LEAST_COPIES = 8, NOISE_FOR_EACH = 30 };
static const nce_stopping ROUGH = {1, 1, 300}, FINE = {0.005, 0.005, 3000};
/* The first keeps the field of a constant column finite. The second is in nats. */
static const double FIELD_RIDGE = 0.1, MOST_ERROR = 0.5;

typedef struct graph {
    const nce_problem *problem;
    const nce_model *ising;
    nce_source spins, centred;
    double *means, rows;
} graph;

/* θ is for centred spins, and ends with c. */
typedef struct estimate {
    double *theta;
    nce_minimum minimum;
    nce_bridge bridge;
    double log_likelihood;
} estimate;

nce_status nce_graph_check(nce_context *context, const nce_density *density, const nce_source *data)
{
    (void)data;
    if (density->component.family == &nce_ising && !density->space.inside)
        return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_USAGE,
                    "the method graph needs --model ising, with no region");
}

static nce_status centre(nce_context *context, const graph *self, const nce_source *spins,
                         nce_source *centred)
{
    NCE_TRY(nce_source_copy(context, spins, 0, centred));
    for (size_t a = 0; a < spins->cols; a++)
        context->kernels->shift(nce_source_column(centred, a), -self->means[a],
                                nce_padded(spins->rows));
    return NCE_OK;
}

static nce_status begin(nce_context *context, const nce_problem *problem, graph *self)
{
    const nce_source *spins = problem->contrast->sources;
    *self =
        (graph){problem, &problem->density->component, *spins, .rows = nce_total_weight(spins, 1)};
    NCE_NEW(context, self->means, spins->cols);
    for (size_t a = 0; a < spins->cols; a++) {
        for (size_t i = 0; i < spins->rows; i++)
            self->means[a] +=
                nce_source_column(spins, a)[i] * (spins->counts ? spins->counts[i] : 1);
        self->means[a] *= spins->weight / self->rows;
    }
    return centre(context, self, spins, &self->centred);
}

/* Adds `sign` times what centring adds to the fields. */
static void shift_fields(const graph *self, double sign, double *theta)
{
    for (size_t a = 0; a < self->ising->cols; a++)
        for (size_t b = 0; b < a; b++) {
            const double coupling = sign * theta[nce_quadratic_index(self->ising, a, b)];
            theta[a] += coupling * self->means[b];
            theta[b] += coupling * self->means[a];
        }
}

static nce_status spin_model_of(nce_context *context, const graph *self, const double *theta,
                                nce_spin_model *model)
{
    const size_t d = self->ising->cols;
    double *plain, *couplings;
    NCE_NEW(context, plain, self->ising->size);
    NCE_NEW(context, couplings, d * d);
    shift_fields(self, -1, memcpy(plain, theta, self->ising->size * sizeof *theta));
    nce_unfold_couplings(self->ising, theta, couplings);
    *model = (nce_spin_model){d, plain, couplings};
    return NCE_OK;
}

/* A loss meets each coupling `times` over, in each row. */
static nce_status minimize(nce_context *context, const graph *self, nce_objective objective,
                           double times, estimate *found)
{
    const size_t m = self->ising->size + 1;
    double *ridge;
    NCE_NEW(context, ridge, m);
    NCE_NEW(context, objective.scales, m);
    for (size_t a = 0; a < self->ising->cols; a++) {
        const double variance = 1 - pow(self->means[a], 2);
        ridge[a] = FIELD_RIDGE;
        objective.scales[a] = 1 / (self->rows * variance + 1);
        for (size_t b = 0, j = nce_quadratic_index(self->ising, a, 0); b < a; b++, j++) {
            ridge[j] = self->problem->ridge * times / 2;
            const double both = variance * (1 - pow(self->means[b], 2));
            objective.scales[j] = both > 0 ? 1 / (times * self->rows * both + 2 * ridge[j] + 1) : 0;
        }
    }
    objective.scales[m - 1] = objective.count > 1 ? 1 / self->rows : 0;
    objective.ridge = ridge;
    return nce_objective_minimize(context, &objective, found->theta, 1,
                                  self->problem->settings.rough ? ROUGH : FINE, &found->minimum);
}

static nce_status fit_sitewise(nce_context *context, const graph *self, estimate *found)
{
    nce_model sitewise;
    NCE_TRY(nce_sitewise_new(context, self->ising, self->means, &sitewise));
    nce_model model = nce_mixture_of(&sitewise, 1);
    return minimize(context, self, (nce_objective){&model, &nce_log_loss, &self->centred, 1}, 2,
                    found);
}

static void offset_block(const void *model, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_model *self = model;
    self->family->forward(self, block, block->scratch, block->source->offset + block->first);
}

/* Chains start at the data. Their Z is unknown, and goes into c. */
static nce_status fit_against_own_samples(nce_context *context, const graph *self, nce_model *model,
                                          const estimate *first, estimate *found)
{
    const size_t copies =
        nce_max(LEAST_COPIES, NOISE_FOR_EACH * self->ising->size / self->spins.rows + 1);
    nce_source *sources, chains = self->spins;
    nce_spin_model spins;
    NCE_NEW(context, sources, 1 + copies);
    NCE_TRY(spin_model_of(context, self, first->theta, &spins));
    nce_model_load(model, first->theta, 1, model->size);
    sources[0] = self->centred;
    for (size_t s = 0; s <= copies; s++) {
        NCE_TRY(nce_context_progress(context, "drawing noise", (double)s / (double)(copies + 1)));
        if (s) {
            const nce_source before = chains;
            NCE_TRY(nce_run_spins(context, &spins, &before, s > 1 ? SWEEPS_BETWEEN : FIRST_SWEEPS,
                                  s, &chains));
            NCE_TRY(centre(context, self, &chains, sources + s));
        }
        sources[s].is_data = s == 0;
        NCE_NEW(context, sources[s].offset, sources[s].stride);
        const nce_job job = {offset_block, model, .scratch = model->work,
                             .outputs = {nce_into_offsets(sources + s)}};
        NCE_TRY(nce_run(context, &job, sources + s, 1, NULL));
        context->kernels->shift(sources[s].offset, log((double)copies),
                                nce_padded(sources[s].rows));
    }
    NCE_NEW(context, found->theta, model->size);
    memcpy(found->theta, first->theta, model->size * sizeof *found->theta);
    return minimize(context, self, (nce_objective){model, &nce_contrastive, sources, 1 + copies}, 1,
                    found);
}

/* Leaves θ for plain spins, with c = −log Z. */
static nce_status normalize(nce_context *context, const graph *self, nce_model *model,
                            estimate *found)
{
    nce_spin_model spins;
    NCE_TRY(spin_model_of(context, self, found->theta, &spins));
    NCE_TRY(nce_bridge_spins(context, &spins, self->means, &self->spins, &found->bridge));
    shift_fields(self, -1, found->theta);
    found->theta[self->ising->size] = -found->bridge.log_z;
    NCE_TRY(nce_objective_value(context, &(nce_objective){model, &nce_log_loss, &self->spins, 1},
                                found->theta, &found->log_likelihood));
    found->log_likelihood *= -1;
    return NCE_OK;
}

/* Conditionals do not see how distant modes share the mass. A fit that gets that far wrong does
 * worse than independent spins. */
static nce_status check_modes(nce_context *context, const graph *self, const estimate *found)
{
    double independent = 0;
    for (size_t a = 0; a < 2 * self->ising->cols; a++) {
        const double share = (1 + (a % 2 ? 1 : -1) * self->means[a / 2]) / 2;
        independent += share > 0 ? self->rows * share * log(share) : 0;
    }
    if (found->bridge.error < MOST_ERROR &&
        found->log_likelihood > independent - self->rows * MOST_ERROR - (double)self->ising->cols)
        return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "the rows fall into distant modes, whose shares the method graph cannot find; "
                    "the two ways to its log Z give %.2f and %.2f. Try a larger --ridge, or "
                    "--method nce",
                    found->bridge.lower, found->bridge.upper);
}

/* With fewer rows than parameters, the second fit would learn its noise. It must also gain. */
nce_status nce_graph_finish(nce_context *context, const nce_problem *problem,
                            nce_solution *solution)
{
    nce_model *model = solution->objective.model;
    estimate best = {solution->minimum.theta}, second = {0};
    graph self;
    NCE_TRY(begin(context, problem, &self));
    shift_fields(&self, 1, best.theta);
    NCE_TRY(fit_sitewise(context, &self, &best));
    if (problem->settings.rough) {
        shift_fields(&self, -1, best.theta);
        return NCE_OK;
    }
    if (self.spins.rows >= self.ising->size) {
        NCE_TRY(fit_against_own_samples(context, &self, model, &best, &second));
        NCE_TRY(normalize(context, &self, model, &second));
    }
    NCE_TRY(normalize(context, &self, model, &best));
    if (second.theta && second.bridge.error < MOST_ERROR &&
        second.log_likelihood > best.log_likelihood)
        best = second;
    NCE_TRY(check_modes(context, &self, &best));
    solution->minimum = best.minimum;
    solution->totals.log_likelihood = best.log_likelihood;
    solution->converged = best.minimum.decrement < NCE_CONVERGED;
    solution->normalizer = "annealing";
    solution->log_z_error = best.bridge.error;
    return NCE_OK;
}

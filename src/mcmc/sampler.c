/* A sampler's units, its model and its cost. */
#include "core/linalg.h"
#include "mcmc/chains.h"
#include "mcmc/gibbs.h"

#include <string.h>

/* In multiplications for each row: one vector operation, what a column's step takes beside the
 * model, and a guess at what a user's function takes for each column. */
static const double OPERATION = 5, COLUMN_STEP = 80, FUNCTION_COLUMN = 200;
enum { SIZING_WALKS = 6 };

/* Chains run in the model's coordinates where its space stays as simple there. */
static nce_status begin(nce_context *context, const nce_density *density, bool scaled,
                        nce_sampler *self)
{
    const nce_scaling scaling = density->component.family->scaling;
    const nce_coordinates *units = &density->coordinates;
    const size_t cols = density->space.cols;
    *self = (nce_sampler){density->space,
                          density->space.domains,
                          *units,
                          scaled && scaling != NCE_RAW,
                          !scaled && scaling != NCE_RAW,
                          nce_is_regression(density)};
    self->log_volume = self->is_scaled && scaling != NCE_SPINS ? -units->log_determinant : 0;
    NCE_NEW(context, self->space.domains, cols);
    memcpy(self->space.domains, density->space.domains, cols * sizeof(nce_domain));
    for (size_t j = 0; self->is_scaled && scaling == NCE_SPINS && j < cols; j++)
        self->space.domains[j] = (nce_domain){NCE_BINARY, -1, 1};
    NCE_NEW(context, self->sizes, cols + NCE_OTHER_MOVES);
    NCE_NEW(context, self->tallies, 2 * (cols + NCE_OTHER_MOVES));
    return NCE_OK;
}

static nce_status begin_general(nce_context *context, const nce_density *density, bool scaled,
                                nce_sampler *self)
{
    NCE_TRY(begin(context, density, scaled, self));
    for (size_t j = 0; j < nce_responses(&self->space); j++)
        self->is_mapped |=
            nce_has_ends(&self->space.domains[j]) || nce_is_surface(self->space.domains);
    NCE_TRY(nce_density_model(context, density, 1, &self->model));
    NCE_TRY(self->model->family->allow_changes(context, self->model));
    NCE_NEW(context, self->theta, self->model->size);
    self->model->order = 0;
    if (density->theta)
        nce_sampler_load(self, density->theta);
    return NCE_OK;
}

nce_status nce_sampler_new(nce_context *context, const nce_density *density, nce_sampler *self)
{
    return begin_general(context, density, nce_density_is_whole(density), self);
}

nce_status nce_sampler_of_gaps(nce_context *context, const nce_density *density,
                               const nce_source *typical, nce_sampler *self)
{
    nce_source chains;
    NCE_TRY(begin_general(context, density, false, self));
    self->reference.is_independent = true;
    NCE_TRY(nce_start_chains(context, self, typical, NCE_TRIAL_CHAINS, &chains));
    NCE_TRY(nce_sampler_measure(context, self, &chains));
    for (size_t walk = 0; walk < SIZING_WALKS; walk++)
        NCE_TRY(nce_advance(context, self, 2, &chains));
    return NCE_OK;
}

nce_status nce_sampler_of_pairs(nce_context *context, const nce_density *density,
                                const double *base, nce_sampler *self)
{
    NCE_TRY(begin(context, density, true, self));
    NCE_TRY(nce_gibbs_new(context, density, base, &self->gibbs));
    const nce_pairwise *graph = &self->gibbs->graph;
    self->theta = density->theta;
    if (!self->theta || graph->kind->has_square)
        NCE_NEW(context, self->theta, graph->size + 1);
    if (density->theta) {
        nce_pairwise_from_family(graph, density->theta, self->theta);
        nce_sampler_load(self, self->theta);
    }
    return NCE_OK;
}

void nce_sampler_load(nce_sampler *self, const double *theta)
{
    if (self->gibbs)
        nce_gibbs_load(self->gibbs, theta);
    else
        nce_model_load(self->model, memmove(self->theta, theta, self->model->size * sizeof *theta),
                       1, self->model->size);
}

double nce_sampler_cost(const nce_sampler *self)
{
    if (self->gibbs)
        return nce_gibbs_cost(self->gibbs);
    const nce_model *model = self->model, *part = nce_mixture_component(model);
    const double d = (double)nce_responses(&self->space), k = (double)nce_mixture_count(model);
    const double evaluation =
        OPERATION * (double)nce_space_work(&self->space) + self->transforms * d * d +
        (part->definition.function ? k * FUNCTION_COLUMN * d
         : nce_is_built_in(part)
             ? 2 * (double)model->size + OPERATION * (double)model->work
             : OPERATION * k *
                   (part->value_cost > 0 ? part->value_cost + 3 : (double)part->work / 2));
    const double sweep = COLUMN_STEP * d + (model->change_work && !self->transforms
                                                ? 2 * OPERATION * model->change_cost
                                                : d * evaluation);
    const double scores = part->definition.differences ? (double)part->size * evaluation : 0;
    return scores + (sweep + 2 * evaluation) * (double)(1 + self->leapfrogs);
}

nce_status nce_sampler_enter(nce_context *context, const nce_sampler *self, const nce_source *rows)
{
    return self->is_scaled ? nce_coordinates_apply(context, &self->coordinates, rows) : NCE_OK;
}

void nce_sampler_leave(const nce_sampler *self, const nce_source *rows)
{
    const nce_coordinates *units = &self->coordinates;
    const size_t n = nce_padded(rows->rows);
    for (size_t j = rows->cols; self->is_scaled && j-- > 0;) {
        const double *line = units->inverse + j * rows->cols;
        double *x = nce_source_column(rows, j);
        for (size_t i = 0; i < n; i++)
            x[i] = units->centre[j] + line[j] * x[i];
        for (size_t l = 0; l < j; l++)
            if (line[l] != 0)
                nce_add_scaled(x, line[l], nce_source_column(rows, l), n);
        const nce_domain *domain = &self->domains[j];
        for (size_t i = 0; nce_is_binary(domain) && i < n; i++)
            x[i] = x[i] > units->centre[j] ? domain->high : domain->low;
    }
}

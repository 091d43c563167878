/* A network's density, and its Z. */
#include "tasks/network/network.h"

enum { DRAWS = 1 << 16, MOST_BATCHES = 16, FIRST_STREAM = 1 << 12 };
static const double DEEPEST = 50; /* nats under the cap, so that the density is nowhere zero */
static const double PRECISE = 0.002;

nce_status nce_network_new(nce_context *context, nce_definition definition, nce_network *self)
{
    nce_model *function;
    definition.family = &nce_function;
    definition.has_no_scores = true;
    NCE_NEW(context, function, 1);
    NCE_TRY(nce_model_new(context, &definition, 1, function));
    *self = (nce_network){nce_mixture_of(function, 1)};
    NCE_NEW(context, self->theta, self->model.size);
    return NCE_OK;
}

nce_status nce_run_network(nce_context *context, nce_network *self, const nce_source *rows,
                           double **outputs)
{
    nce_model function = *nce_mixture_component(&self->model);
    nce_source stored;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows->rows, 1, &stored));
    *outputs = stored.values;
    nce_model_load(&function, self->theta, 1, function.size);
    return nce_store_outputs(context, &function, rows, &stored);
}

nce_status nce_probe_network(nce_context *context, nce_network *self, double **outputs)
{
    nce_source rows;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, NCE_PROBES, self->model.cols, &rows));
    for (size_t j = 0; j < rows.cols; j++)
        for (size_t i = 0; i < NCE_PROBES; i++)
            nce_source_column(&rows, j)[i] = 2 * sin((double)((i + 1) * (i + 2 * j + 1)));
    NCE_TRY(nce_run_network(context, self, &rows, outputs));
    for (size_t i = 0; i < NCE_PROBES; i++)
        (*outputs)[i] = isfinite((*outputs)[i]) ? (*outputs)[i] : 0;
    return NCE_OK;
}

double nce_tilt_of(const nce_network *self, double output)
{
    return self->share * (fmax(fmin(output, self->cap), self->cap - DEEPEST) - self->cap);
}

nce_status nce_propose(nce_context *context, nce_network *self, size_t rows, uint64_t stream,
                       nce_source *drawn)
{
    NCE_TRY(nce_noise_draw(context, &self->base, rows, stream, drawn));
    NCE_TRY(nce_source_fetch(context, drawn, rows, drawn));
    double *outputs;
    NCE_TRY(nce_run_network(context, self, drawn, &outputs));
    drawn->offset = outputs;
    return NCE_OK;
}

nce_status nce_normalize_network(nce_context *context, nce_network *self, double *error)
{
    double total = 0, squares = 0, count = 0;
    *error = INFINITY;
    for (size_t batch = 0; batch<MOST_BATCHES && * error> PRECISE; batch++) {
        nce_allocation *mark = nce_memory_mark(context);
        nce_source drawn;
        NCE_TRY(nce_propose(context, self, DRAWS, FIRST_STREAM + batch, &drawn));
        for (size_t i = 0; i < DRAWS; i++) {
            const double weight = exp(nce_tilt_of(self, drawn.offset[i]));
            total += weight;
            squares += weight * weight;
        }
        count += DRAWS;
        *error = sqrt(fmax(0, squares / (total * total) - 1 / count));
        nce_memory_release(context, mark);
    }
    self->log_z = log(total / count);
    return NCE_OK;
}

nce_status nce_network_density(nce_context *context, nce_network *self, const nce_source *rows,
                               double **values)
{
    NCE_TRY(nce_run_network(context, self, rows, values));
    for (size_t i = 0; i < rows->rows; i++)
        (*values)[i] = nce_tilt_of(self, (*values)[i]) - self->log_z;
    return nce_add_log_density(context, &self->base, rows, *values);
}

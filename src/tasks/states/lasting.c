/* Expectation-maximization for states that last. The chain's visits are better segments than equal
 * ones, so each round learns the states' filters from them. Last, a softmax of the
 * network's components and of what the filters say learns the posterior. It does so once: in a loop
 * it would steepen until each swell of a rhythm was a visit. */
#include "tasks/states/lasting.h"
#include "core/linalg.h"

#include <math.h>
#include <string.h>

enum { FITTED_ROWS = 40000, VERDICTS = 2 };
static const double FIRST_POWER = 0.3, RIDGE = 0.5, DOUBTFUL = 0.2;
/* In rows. Residuals hold the brief visits that were missed, and a power that allowed for those
 * would miss more. The posterior is softened afterwards instead. */
static const double BRIEF = 500;
static const double POINTS_A_VISIT = 50;
static const double SETTLED = 0.02; /* nats that a better rule gains */
static const double STEADY = 1e-3;  /* the change in a round of the log-likelihood, for each row */

nce_status nce_lasting_new(nce_context *context, const nce_excerpt *like, size_t k,
                           nce_lasting *self)
{
    const size_t own = like->components.cols, width = own + VERDICTS * k + 1;
    const double *centre = nce_result_values(context->result, nce_key_centre);
    *self = (nce_lasting){.scale = (float)nce_result_number(context->result, nce_key_scale),
                          .rule = {NCE_SOFTMAXES, k, 1}};
    NCE_NEW(context, self->centre, width);
    NCE_NEW(context, self->rule.lines, k * width);
    for (size_t j = 0; j < own; j++)
        self->centre[j] = (float)centre[j];
    for (size_t c = 0; c < k; c++)
        self->rule.lines[c * width + own + c] = 1;
    NCE_TRY(nce_filters_new(context, like, k, &self->filters));
    return nce_chain_new(context, k, &self->chain);
}

/* The filters' verdict is the log of their posterior, and the posterior itself, which an artefact
 * cannot make large. The scale is undone in advance. `spare` holds a posterior. */
nce_status nce_make_features(nce_context *context, const nce_filters *filters, double scale,
                             const nce_excerpt *data, double *spare, nce_table *features)
{
    const size_t own = data->components.cols, k = filters->k;
    NCE_TRY(nce_apply_filters(context, filters, &data->rows, spare, &(double){0}));
    NCE_TRY(nce_table_of_floats(context, data->rows.name, data->rows.rows, own + VERDICTS * k,
                                features));
    for (size_t i = 0; i < features->rows; i++, spare += k) {
        float *row = nce_row_of_floats(features, i);
        memcpy(row, nce_row_of_floats(&data->components, i), own * sizeof *row);
        for (size_t c = 0; c < k; c++) {
            row[own + c] = logf((float)fmax(spare[c], NCE_LEAST_CHANCE)) / (float)scale;
            row[own + k + c] = (float)(spare[c] / scale);
        }
    }
    return NCE_OK;
}

nce_status nce_weigh_evidence(nce_context *context, const nce_lasting *self,
                              const nce_excerpt *data, const nce_passage *passage)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_table features;
    NCE_TRY(nce_make_features(context, &self->filters, self->scale, data, passage->evidence,
                              &features));
    const nce_source rows = nce_source_of_table(&features, NCE_FEATURES, self->centre, self->scale);
    NCE_TRY(nce_clusters_posterior(context, &self->rule, &rows, passage->evidence, NULL));
    nce_take_evidence(passage);
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* The softmax learns the chain's posterior on some of the rows. */
static nce_status fit_rule(nce_context *context, nce_source sample, const double *posterior,
                           const nce_clusters *rule)
{
    const size_t k = rule->k, width = sample.cols + 1;
    nce_source targets;
    nce_model linear;
    nce_minimum minimum;
    double *ridge, *scales;
    NCE_TRY(nce_source_sample(context, &sample, FITTED_ROWS, 3));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, sample.rows, k, &targets));
    sample.weight = 1;
    sample.targets = &targets;
    for (size_t i = 0; i < sample.rows; i++)
        for (size_t c = 0; c < k; c++)
            nce_source_column(&targets, c)[i] = posterior[nce_source_table_row(&sample, i) * k + c];
    NCE_TRY(nce_model_new(context, &(nce_definition){&nce_linear, width - 1}, k, &linear));
    nce_model logits = nce_logits_of(&linear, k);
    NCE_NEW(context, ridge, k * width);
    NCE_NEW(context, scales, k * width);
    for (size_t j = 0; j < k * width; j++) {
        ridge[j] = j % width < width - 1 ? RIDGE : 0;
        scales[j] = 1;
    }
    const nce_objective loss = {&logits, &nce_multinomial, &sample, 1, ridge, scales};
    return nce_objective_minimize(context, &loss, rule->lines, 1,
                                  (nce_stopping){SETTLED, SETTLED, 100}, &minimum);
}

double nce_most_power(double dwell)
{
    return fmin(1, POINTS_A_VISIT / dwell);
}

nce_status nce_advance_chain(nce_context *context, const nce_passage *passage, double dwell,
                             double *log_likelihood)
{
    nce_chain *chain = passage->chain;
    double power;
    nce_set_shares(passage);
    nce_take_evidence(passage);
    if (chain->power == 0) {
        chain->power = fmin(FIRST_POWER, nce_most_power(dwell));
        nce_start_transitions(passage, dwell);
    } else {
        nce_set_transitions(passage, dwell);
        NCE_TRY(nce_measure_power(context, passage, BRIEF, &power));
        chain->power = fmin(sqrt(chain->power * power), nce_most_power(dwell));
    }
    *log_likelihood =
        nce_pass(passage, chain->power) / (double)passage->signals->rows / chain->power;
    return NCE_OK;
}

nce_status nce_learn_lasting(nce_context *context, const nce_excerpt *data, double dwell,
                             size_t rounds, const nce_passage *passage, nce_lasting *self)
{
    nce_allocation *mark = nce_memory_mark(context);
    double before = INFINITY, now = 0, power;
    nce_table features;
    for (size_t round = 0; round < rounds && fabs(now - before) > STEADY; round++) {
        before = now;
        const double visit =
            self->chain.power > 0 ? nce_markov_dwell(&self->chain.markov) : INFINITY;
        NCE_TRY(nce_fit_filters(context, data, passage->posterior, visit, &self->filters));
        NCE_TRY(nce_apply_filters(context, &self->filters, &data->rows, passage->evidence,
                                  &(double){0}));
        NCE_TRY(nce_advance_chain(context, passage, dwell, &now));
    }
    NCE_TRY(nce_make_features(context, &self->filters, self->scale, data, passage->evidence,
                              &features));
    const nce_source rows = nce_source_of_table(&features, NCE_FEATURES, self->centre, self->scale);
    NCE_TRY(fit_rule(context, rows, passage->posterior, &self->rule));
    NCE_TRY(nce_clusters_posterior(context, &self->rule, &rows, passage->evidence, NULL));
    NCE_TRY(nce_advance_chain(context, passage, dwell, &now));
    NCE_TRY(nce_measure_power(context, passage, 0, &power));
    self->alike = 1 / fmin(power, self->chain.power);
    self->chain.softening = pow(fmin(1, power / self->chain.power), 0.7);
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* The largest state goes first. */
nce_status nce_save_lasting(nce_context *context, const nce_excerpt *data,
                            const nce_passage *passage, nce_lasting *self)
{
    const size_t k = self->rule.k, rows = data->rows.rows,
                 cols = data->components.cols + VERDICTS * k;
    double *sizes, *centre, errors = 0;
    size_t *order;
    NCE_NEW(context, sizes, k);
    NCE_NEW(context, order, k);
    NCE_NEW(context, centre, cols);
    nce_soften(passage);
    for (const double *row = passage->posterior; row < passage->posterior + rows * k; row += k) {
        sizes[nce_argmax(row, k)] += 1;
        errors += (1 - row[nce_argmax(row, k)]) / (double)rows;
    }
    nce_order_descending(sizes, k, order);
    if (sizes[order[k - 1]] == 0 || errors > DOUBTFUL)
        NCE_TRY(nce_warn(context,
                         "the states are unclear: %.0f%% of the samples are likely wrong, and the "
                         "smallest has %.1f%% of the time. There may be fewer",
                         100 * errors, 100 * sizes[order[k - 1]] / (double)rows));
    for (size_t j = 0; j < cols; j++)
        centre[j] = self->centre[j];
    NCE_TRY(nce_clusters_reorder(context, &self->rule, cols, 0, order));
    NCE_TRY(nce_put_vector(context, nce_key_centre, centre, cols));
    NCE_TRY(nce_put_matrix(context, nce_key_lines, self->rule.lines, k, cols + 1));
    NCE_TRY(nce_save_filters(context, &self->filters, data->rows.cols));
    return nce_save_chain(context, &self->chain, order);
}

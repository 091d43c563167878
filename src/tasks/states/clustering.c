/* From components to states. The recording is its own reference, and the network's last layer is
 * the head. */
#include "core/linalg.h"
#include "tasks/states/learning.h"

#include <math.h>
#include <stdlib.h>

enum { CLUSTERED_ROWS = 40000 };
static const double RIDGE = 1;
static const double APART = 3; /* times the points that are alike */

typedef struct search {
    nce_cluster_options options;
    nce_learned rows;
    double dwell;
} search;

static nce_status fit_lasting(nce_context *context, search self, size_t k, nce_chain_doubts *doubts)
{
    self.options.k.least = self.options.k.most = k;
    self.options.is_start = true;
    NCE_TRY(nce_cluster_rows(context, &self.options, self.rows.components));
    return k > 1 ? nce_learn_chain(context, self.rows, self.dwell, doubts) : NCE_OK;
}

static nce_status fit_each(nce_context *context, const search *self, size_t count,
                           nce_result **fits, nce_chain_doubts *doubts)
{
    nce_result *outer = context->result;
    for (size_t i = 0; i < count; i++) {
        nce_allocation *mark = nce_memory_mark(context);
        NCE_TRY(nce_result_new(context, fits + i));
        context->result = fits[i];
        const nce_status status =
            fit_lasting(context, *self, self->options.k.least + i, doubts + i);
        context->result = outer;
        NCE_TRY(status);
        nce_memory_release(context, mark);
    }
    return NCE_OK;
}

/* Half a BIC, in which points that are alike count as one. Each chain sees only points that lie
 * apart, or it would gain by a state for every swell of a rhythm. */
static nce_status judge_each(nce_context *context, const search *self, size_t count,
                             nce_result *const *fits, const nce_chain_doubts *doubts, double *table)
{
    const size_t first = self->options.k.least == 1;
    double *alike;
    NCE_NEW(context, alike, count);
    for (size_t i = first; i < count; i++)
        alike[i] = doubts[i].alike;
    qsort(alike, count, sizeof *alike, nce_compare_doubles);
    const double usual = alike[(first + count) / 2],
                 points = (double)self->rows.signals->rows / usual;
    for (size_t i = 0; i < count; i++) {
        nce_allocation *mark = nce_memory_mark(context);
        const double k = table[2 * i] = (double)(self->options.k.least + i);
        double gain = 0;
        if (i >= first)
            NCE_TRY(nce_score_chain(context, fits[i], self->rows.signals, self->rows.components,
                                    (size_t)ceil(APART * usual), &gain));
        table[2 * i + 1] =
            (k - 1) * ((double)self->rows.components->cols + 1 + k) * log(points) / 2 -
            points * gain * pow(doubts[i].genuine, 2);
        nce_memory_release(context, mark);
    }
    return NCE_OK;
}

static nce_status choose_k(nce_context *context, const search *self, size_t *k)
{
    const size_t count = self->options.k.most - self->options.k.least + 1;
    nce_result **fits = nce_allocate(context, count, sizeof(nce_result *));
    double *table;
    nce_chain_doubts *doubts;
    size_t best = 0;
    NCE_NEW(context, doubts, count);
    NCE_NEW(context, table, 2 * count);
    nce_status status = fits ? fit_each(context, self, count, fits, doubts) : NCE_ERROR_MEMORY;
    status = status == NCE_OK ? judge_each(context, self, count, fits, doubts, table) : status;
    for (size_t i = 0; fits && i < count; i++) {
        nce_result_free(fits[i]);
        best = table[2 * i + 1] < table[2 * best + 1] ? i : best;
    }
    NCE_TRY(status);
    *k = self->options.k.least + best;
    if (best + 1 == count)
        NCE_TRY(
            nce_warn(context, "the best number of states, %zu, is the largest that was tried", *k));
    return nce_put_matrix(context, nce_key_choices, table, count, 2);
}

nce_status nce_find_states(nce_context *context, const nce_states_options *options, bool lasting,
                           nce_learned rows, nce_table head)
{
    search self = {options->clustering, rows, options->dwell};
    nce_table bias = head;
    size_t k = self.options.k.most;
    bias.values = nce_table_cell(&head, 0, head.cols);
    bias.cols = 1;
    nce_cluster_set_head(&self.options, &head, &bias);
    nce_cluster_set_reference(&self.options, rows.components, NULL);
    self.options.novel_classes = false;
    self.options.fitted_rows = CLUSTERED_ROWS;
    self.options.ridge = isnan(self.options.ridge) ? RIDGE : self.options.ridge;
    if (!lasting)
        return nce_cluster_rows(context, &self.options, rows.components);
    if (self.options.k.least < k)
        NCE_TRY(choose_k(context, &self, &k));
    return fit_lasting(context, self, k, &(nce_chain_doubts){0});
}

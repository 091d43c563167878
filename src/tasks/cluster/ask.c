/* Which rows to label. Each in turn is the one that most lowers the variance of the classes' scores
 * (Cohn, Ghahramani and Jordan 1996), summed over the rows, with more weight on doubtful ones. */
#include "core/linalg.h"
#include "tasks/cluster/clustering.h"

#include <math.h>
#include <string.h>

enum { CANDIDATES = 2000 };
/* Of a row that the vote is sure of, since the vote may be wrong. */
static const double LEAST_WEIGHT = 0.1;

/* A random choice among the rows of the sample that have no label. */
static nce_status list_candidates(nce_context *context, const nce_clustering *self, size_t **rows,
                                  size_t *count)
{
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SUBSET, 7);
    NCE_NEW(context, *rows, self->views.rows);
    nce_random_permutation(&random, self->views.rows, *rows);
    for (size_t i = *count = 0; i < self->views.rows && *count < CANDIDATES; i++)
        if (!nce_is_labelled(self, (*rows)[i]))
            (*rows)[(*count)++] = (*rows)[i];
    return NCE_OK;
}

/* Takes from the candidates' covariance what the labels so far explain. */
static nce_status condition(nce_context *context, const nce_clustering *self, const size_t *rows,
                            size_t count, double *covariance)
{
    size_t *labelled, known;
    double *inverse, *cross, *weights, *explained;
    NCE_TRY(nce_invert_labelled(context, self, &labelled, &known, &inverse));
    NCE_NEW(context, cross, count * known);
    NCE_NEW(context, weights, count * known);
    NCE_NEW(context, explained, count * count);
    NCE_TRY(nce_vote_kernel(context, &self->vote, rows, count, labelled, known, cross));
    nce_multiply(weights, cross, inverse, count, known, known);
    nce_multiply_bt(explained, weights, cross, count, known, count);
    nce_add_scaled(covariance, -1, explained, count * count);
    return NCE_OK;
}

typedef struct asking {
    size_t count;
    double *covariance, *weights, *gains;
    double *newest; /* the covariance with the row that was asked last, over that row's deviation */
} asking;

/* Conditions on the newest row, and finds what each would gain next. */
static void gain_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const asking *self = arguments;
    for (size_t i = block->first; i < block->first + block->rows; i++) {
        double *line = self->covariance + i * self->count, gain = 0;
#pragma omp simd reduction(+ : gain)
        for (size_t j = 0; j < self->count; j++) {
            line[j] -= self->newest[i] * self->newest[j];
            gain += self->weights[j] * line[j] * line[j];
        }
        self->gains[i] = self->gains[i] < 0 ? -1 : gain / (line[i] + NCE_LABEL_NOISE);
    }
}

nce_status nce_ask_for_labels(nce_context *context, const nce_clustering *self,
                              const double *posterior)
{
    const size_t k = self->vote.k;
    asking pass;
    size_t *rows;
    double *asked;
    NCE_TRY(nce_context_progress(context, "choosing rows to ask about", 0));
    NCE_TRY(list_candidates(context, self, &rows, &pass.count));
    const size_t count = pass.count, wanted = nce_min(self->options->ask, count);
    if (wanted < self->options->ask)
        NCE_TRY(nce_warn_of_input(context, "only %zu distinct rows are left to ask about", count));
    if (count == 0)
        return NCE_OK;
    NCE_NEW(context, asked, wanted);
    NCE_NEW(context, pass.covariance, count * count);
    NCE_NEW(context, pass.weights, count);
    NCE_NEW(context, pass.gains, count);
    NCE_NEW(context, pass.newest, count);
    NCE_TRY(nce_vote_kernel(context, &self->vote, rows, count, rows, count, pass.covariance));
    if (self->given.rows)
        NCE_TRY(condition(context, self, rows, count, pass.covariance));
    for (size_t i = 0; i < count; i++) {
        const double *own = posterior + rows[i] * k;
        pass.weights[i] = 1 + LEAST_WEIGHT - own[nce_argmax(own, k)];
    }
    const nce_job job = {gain_block, &pass, .has_side_effects = true};
    for (size_t a = 0; a < wanted; a++) {
        NCE_TRY(nce_run(context, &job, &(nce_source){count}, 1, NULL));
        const size_t best = nce_argmax(pass.gains, count);
        pass.gains[best] = -1;
        memcpy(pass.newest, pass.covariance + best * count, count * sizeof *pass.newest);
        nce_scale(pass.newest, 1 / sqrt(pass.newest[best] + NCE_LABEL_NOISE), count);
        asked[a] =
            (double)nce_users_row(self, nce_source_table_row(&self->sample.rows, rows[best]));
    }
    return nce_put_vector(context, nce_key_ask, asked, wanted);
}

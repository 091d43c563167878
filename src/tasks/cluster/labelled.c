/* A few labels. Each class has a score, which is a Gaussian process over the rows (Rasmussen and
 * Williams 2006). Its prior mean is the vote for the cluster that matches the class. */
#include "core/linalg.h"
#include "tasks/cluster/clustering.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MOST_USED = 2000, ROWS_AT_ONCE = 512 };
/* The share of a score that the vote predicts before any label is seen. */
static const double TRUST = 0.5;

/* An array of integers has no empty cells, so there −1 stands for one, as in scikit-learn. */
static void drop_minus_one(nce_given_labels *self)
{
    nce_labels *read = &self->read;
    if (read->sizes[read->count] > 0 || nce_table_is_text(&self->table, 0) || *read->values != -1)
        return;
    read->values++;
    read->sizes++;
    read->count--;
    for (size_t i = 0; i < self->table.rows; i++)
        read->classes[i] = read->classes[i] ? read->classes[i] - 1 : read->count;
}

/* What people type for a row that they cannot label. Most of these can name a class too, but then
 * not that of most rows. */
static bool is_placeholder(const char *word, bool is_usual)
{
    static const char *const WORDS[] = {"?",    "-1",      "-",         "none",
                                        "<na>", "unknown", "unlabeled", "unlabelled"};
    for (size_t w = 0; w < (is_usual ? NCE_LENGTH(WORDS) : 2); w++)
        if (strcasecmp(word, WORDS[w]) == 0)
            return true;
    return false;
}

/* A placeholder would become a class, and so would each of a column of identifiers. */
static nce_status check_classes(nce_context *context, const nce_given_labels *self)
{
    const nce_table *table = &self->table;
    for (size_t i = 0; i < table->rows; i++) {
        const size_t label = self->read.classes[i];
        const bool is_usual =
            label < self->read.count && 2 * self->read.sizes[label] > (double)table->rows;
        const char *word = nce_table_text(table, i, 0);
        word = !word && is_usual && self->read.values[label] == -1 ? "-1" : word;
        if (word && is_placeholder(word, is_usual))
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s gives row %zu the label '%s'. Where the class is not known, leave "
                            "the cell empty",
                            table->name, i + 1, word);
    }
    if (self->read.count == table->rows && table->rows > 2)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s gives every row a different label, as a column of identifiers would",
                        table->name);
    return NCE_OK;
}

nce_status nce_read_given_labels(nce_context *context, const nce_table *features, size_t rows,
                                 nce_clustering *self)
{
    nce_given_labels *given = &self->given;
    NCE_TRY(nce_labels_by_row(context, self->options->labels, features, self->options->letter_case,
                              &given->table));
    NCE_TRY(nce_labels_read(context, &given->table, features->rows, features->name, false,
                            &given->read));
    drop_minus_one(given);
    NCE_TRY(check_classes(context, given));
    for (size_t i = 0; i < rows; i++) {
        given->read.classes[i] = given->read.classes[nce_users_row(self, i)];
        given->rows += given->read.classes[i] < given->read.count;
    }
    return given->rows
               ? NCE_OK
               : NCE_FAIL(context, NCE_ERROR_INPUT, "%s gives no row a label", given->table.name);
}

static size_t class_of(const nce_clustering *self, size_t row)
{
    return self->given.read.classes[nce_source_table_row(&self->sample.rows, row)];
}

bool nce_is_labelled(const nce_clustering *self, size_t row)
{
    return self->given.rows && class_of(self, row) < self->given.read.count;
}

/* Of too many labels, it wants a random share, and the first of each class. */
static nce_status pick_labelled(nce_context *context, const nce_clustering *self,
                                const nce_source *among, size_t count, bool *wanted)
{
    const nce_labels *read = &self->given.read;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SUBSET, 6);
    bool *seen;
    NCE_NEW(context, seen, read->count);
    for (size_t i = 0; i < among->rows; i++) {
        const size_t label = read->classes[nce_source_table_row(among, i)];
        if (label == read->count)
            continue;
        wanted[i] |= nce_random_uniform(&random) * (double)count < MOST_USED || !seen[label];
        seen[label] = true;
    }
    return NCE_OK;
}

nce_status nce_sample_labelled_rows(nce_context *context, nce_clustering *self)
{
    nce_source *sample = &self->sample.rows;
    bool *wanted;
    if (!self->given.rows || sample->rows == self->all.rows)
        return NCE_OK;
    NCE_NEW(context, wanted, self->all.rows);
    for (size_t i = 0; i < sample->rows; i++)
        wanted[nce_source_table_row(sample, i)] = true;
    NCE_TRY(pick_labelled(context, self, &self->all, self->given.rows, wanted));
    sample->subset = NULL;
    sample->rows = self->all.rows;
    return nce_source_select(context, sample, wanted);
}

nce_status nce_invert_labelled(nce_context *context, const nce_clustering *self, size_t **rows,
                               size_t *count, double **inverse)
{
    size_t labelled = 0;
    bool *wanted;
    NCE_NEW(context, wanted, self->views.rows);
    for (size_t i = 0; i < self->views.rows; i++)
        labelled += nce_is_labelled(self, i);
    NCE_NEW(context, *rows, labelled);
    NCE_TRY(pick_labelled(context, self, &self->sample.rows, labelled, wanted));
    for (size_t i = *count = 0; i < self->views.rows; i++)
        if (wanted[i])
            (*rows)[(*count)++] = i;
    NCE_NEW(context, *inverse, *count * *count);
    NCE_TRY(nce_vote_kernel(context, &self->vote, *rows, *count, *rows, *count, *inverse));
    for (size_t i = 0; i < *count; i++)
        (*inverse)[i * (*count + 1)] += NCE_LABEL_NOISE;
    if (nce_cholesky(*inverse, *count, 1e-9) < *count)
        return NCE_FAIL(context, NCE_ERROR_NUMERIC, "the labelled rows' kernel is singular");
    nce_cholesky_invert(*inverse, *count);
    return NCE_OK;
}

typedef struct regression {
    const nce_clustering *clustering;
    size_t k, count, *rows;
    double *agreement; /* classes × clusters: the votes of the labelled rows */
    size_t *match;     /* each label's cluster; past the classes, those that are left over */
    double *inverse;
    double *of_labels, *of_votes; /* count × k: the inverse times the classes, and the votes */
} regression;

static const double *vote_of(const regression *self, size_t row)
{
    return self->clustering->vote.posterior + row * self->k;
}

static nce_status regress(nce_context *context, regression *self)
{
    const size_t k = self->k;
    double *classes, *votes;
    NCE_TRY(
        nce_invert_labelled(context, self->clustering, &self->rows, &self->count, &self->inverse));
    double **matrices[] = {&classes, &votes, &self->of_labels, &self->of_votes};
    for (size_t m = 0; m < NCE_LENGTH(matrices); m++)
        NCE_NEW(context, *matrices[m], self->count * k);
    NCE_NEW(context, self->agreement, k * k);
    NCE_NEW(context, self->match, k);
    for (size_t i = 0; i < self->count; i++) {
        classes[i * k + class_of(self->clustering, self->rows[i])] = 1;
        memcpy(votes + i * k, vote_of(self, self->rows[i]), k * sizeof *votes);
    }
    nce_multiply_at(self->agreement, classes, votes, k, self->count, k);
    nce_multiply(self->of_labels, self->inverse, classes, self->count, self->count, k);
    nce_multiply(self->of_votes, self->inverse, votes, self->count, self->count, k);
    return nce_match(context, self->agreement, k, self->match);
}

/* The matching without one row of that class. It stands if the class and its cluster are still
 * each other's best. */
static nce_status match_without(nce_context *context, const regression *self, const double *vote,
                                size_t label, size_t *match)
{
    const size_t k = self->k, own = self->match[label];
    double *line = self->agreement + label * k;
    nce_allocation *mark = nce_memory_mark(context);
    bool stands = true;
    nce_add_scaled(line, -1, vote, k);
    for (size_t c = 0; c < k; c++)
        stands &= (c == own || line[c] < line[own]) &&
                  (c == label || self->agreement[c * k + own] < line[own]);
    memcpy(match, self->match, k * sizeof *match);
    NCE_TRY(stands ? NCE_OK : nce_match(context, self->agreement, k, match));
    nce_add_scaled(line, 1, vote, k);
    nce_memory_release(context, mark);
    return nce_poll(context, 0);
}

/* The scores of each labelled row from the others alone, by Rasmussen and Williams' (5.12). Those
 * of a row that is alone in its class are NaN, since nothing could have named that. */
static nce_status leave_one_out(nce_context *context, const regression *self, double *scores,
                                nce_label_check *check)
{
    const size_t k = self->k;
    size_t *match, *sizes;
    NCE_NEW(context, match, k);
    NCE_NEW(context, sizes, k);
    *check = (nce_label_check){self->count};
    for (size_t i = 0; i < self->count; i++)
        sizes[class_of(self->clustering, self->rows[i])]++;
    for (size_t i = 0; i < self->count; i++, scores += k) {
        const size_t label = class_of(self->clustering, self->rows[i]);
        NCE_TRY(match_without(context, self, vote_of(self, self->rows[i]), label, match));
        for (size_t c = 0; c < k; c++)
            scores[c] = (c == label) -
                        (self->of_labels[i * k + c] - TRUST * self->of_votes[i * k + match[c]]) /
                            self->inverse[i * (self->count + 1)];
        const size_t best = nce_argmax(scores, k);
        if (sizes[label] == 1 && (best == label || !sizes[best]))
            check->unsure++;
        else
            check->wrong += best != label;
        *scores = sizes[label] == 1 ? NAN : *scores;
    }
    return NCE_OK;
}

/* The posterior is a softmax of the scores times a factor. This is the one under which the held-out
 * labels are likeliest, with a log-normal prior for when they are few. */
static double fit_factor(const regression *self, const double *scores, double *spare)
{
    const size_t k = self->k;
    double best = 0, most = -INFINITY;
    for (int step = -30; step <= 30; step++) {
        const double factor = (4 + 2 * log((double)k)) * exp(step / 20.0);
        double gain = -pow(step / 20.0, 2);
        for (size_t i = 0; i < self->count; i++) {
            if (isnan(scores[i * k]))
                continue;
            for (size_t c = 0; c < k; c++)
                spare[c] = factor * scores[i * k + c];
            gain += spare[class_of(self->clustering, self->rows[i])];
            gain -= nce_softmax(spare, k);
        }
        best = gain > most ? factor : best;
        most = fmax(gain, most);
    }
    return best;
}

/* Where the labels bear the vote out, it keeps the say of one label beside those in its cluster.
 * Else a row far from any label would be less sure than with none. */
static void lean_on_vote(const regression *self, const double *vote, const double *counts,
                         double *own)
{
    const size_t cluster = self->match[nce_argmax(own, self->k)];
    const double share = cluster == nce_argmax(vote, self->k) ? 1 / (1 + counts[cluster]) : 0;
    for (size_t c = 0; c < self->k; c++)
        own[c] += share * (vote[self->match[c]] - own[c]);
}

static nce_status revise(nce_context *context, const regression *self, double factor)
{
    const nce_vote *vote = &self->clustering->vote;
    const size_t k = self->k;
    size_t rows[ROWS_AT_ONCE];
    double *kernel, *scores, *counts, *weights = self->of_labels;
    NCE_NEW(context, kernel, ROWS_AT_ONCE * self->count);
    NCE_NEW(context, scores, ROWS_AT_ONCE * k);
    NCE_NEW(context, counts, k);
    for (size_t i = 0; i < self->count; i++) {
        counts[nce_argmax(vote_of(self, self->rows[i]), k)] += 1;
        for (size_t c = 0; c < k; c++)
            weights[i * k + c] -= TRUST * self->of_votes[i * k + self->match[c]];
    }
    for (size_t first = 0; first < vote->views->rows; first += ROWS_AT_ONCE) {
        const size_t count = nce_min(ROWS_AT_ONCE, vote->views->rows - first);
        for (size_t i = 0; i < count; i++)
            rows[i] = first + i;
        NCE_TRY(nce_vote_kernel(context, vote, rows, count, self->rows, self->count, kernel));
        nce_multiply(scores, kernel, weights, count, self->count, k);
        for (size_t i = 0; i < count; i++) {
            double *own = scores + i * k, *posterior = vote->posterior + rows[i] * k;
            for (size_t c = 0; c < k; c++)
                own[c] = factor * (own[c] + TRUST * posterior[self->match[c]]);
            nce_softmax(own, k);
            lean_on_vote(self, posterior, counts, own);
            const bool is_known = nce_is_labelled(self->clustering, rows[i]);
            for (size_t c = 0; c < k; c++)
                posterior[c] = is_known ? c == class_of(self->clustering, rows[i]) : own[c];
        }
    }
    return NCE_OK;
}

nce_status nce_use_labels(nce_context *context, nce_clustering *self)
{
    nce_allocation *mark = nce_memory_mark(context);
    regression fit = {self, self->vote.k};
    nce_label_check check;
    double *scores, *spare;
    NCE_TRY(nce_context_progress(context, "learning from the labels", 0));
    NCE_TRY(regress(context, &fit));
    NCE_NEW(context, scores, fit.count * fit.k);
    NCE_NEW(context, spare, fit.k);
    NCE_TRY(leave_one_out(context, &fit, scores, &check));
    NCE_TRY(nce_save_label_check(context, self, fit.rows, check));
    NCE_TRY(revise(context, &fit, fit_factor(&fit, scores, spare)));
    nce_memory_release(context, mark);
    self->vote.is_revised = true;
    return nce_label_copies(context, self);
}

static nce_status keep_labels(nce_context *context, const nce_result *fit)
{
    const nce_result *prediction = context->result;
    const double *pairs = nce_result_values(fit, nce_key_labelled);
    double *posterior = (double *)nce_result_values(prediction, nce_key_posterior);
    const size_t rows = nce_result_rows(prediction, nce_key_posterior),
                 k = nce_result_columns(prediction, nce_key_posterior),
                 count = nce_result_rows(fit, nce_key_labelled) *
                         nce_result_columns(fit, nce_key_labelled) / 2;
    for (const double *pair = pairs; count && pair < pairs + 2 * count; pair += 2) {
        if (!(pair[0] >= 0 && pair[0] < (double)rows && pair[1] >= 0 && pair[1] < (double)k))
            return NCE_FAIL(context, NCE_ERROR_USAGE,
                            "labels can be kept only in the prediction of the fitted rows");
        for (size_t c = 0; c < k; c++)
            posterior[(size_t)pair[0] * k + c] = c == (size_t)pair[1];
    }
    return count ? nce_set_clusters(context, fit, posterior, rows, k) : NCE_OK;
}

nce_status nce_keep_labels(nce_context *context, const nce_result *fit, nce_result *prediction)
{
    NCE_TRY(nce_amend_begin(context, prediction));
    return nce_amend_end(context, keep_labels(context, fit));
}

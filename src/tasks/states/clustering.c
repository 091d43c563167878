/* From components to states. The recording is its own reference, and the network's last layer is
 * the head. */
#include "core/linalg.h"
#include "tasks/states/lasting.h"

#include <math.h>
#include <stdlib.h>

enum { CLUSTERED_ROWS = 40000, LAST_ROUNDS = 60 };
static const double RIDGE = 1;
static const double APART = 3; /* times the points that are alike */

static nce_status fit_mixture(nce_context *context, nce_cluster_options options, size_t k)
{
    options.k.least = options.k.most = k;
    options.is_start = true;
    NCE_TRY(nce_put_text(context, nce_key_nearest_classes, "")); /* which a list replaces */
    return nce_cluster_rows(context, &options, options.reference);
}

static nce_status try_k(nce_context *context, const nce_cluster_options *options,
                        const nce_search *search, size_t k, nce_found *found)
{
    NCE_TRY(fit_mixture(context, *options, k));
    return nce_search_states(context, search, found);
}

/* The mixtures' results and warnings are thrown away. */
static nce_status try_each(nce_context *context, const nce_cluster_options *options,
                           const nce_search *search, size_t count, nce_found *found)
{
    nce_result *outer = context->result, *inner;
    for (size_t i = options->k.least == 1; i < count; i++) {
        NCE_TRY(nce_result_new(context, &inner));
        context->result = inner;
        const nce_status status = try_k(context, options, search, options->k.least + i, found + i);
        context->result = outer;
        nce_result_free(inner);
        NCE_TRY(status);
    }
    return NCE_OK;
}

/* Half a BIC, in which points that are alike count as one. Each chain sees only unseen points that
 * lie apart, or it would gain by a state for every swell of a rhythm. */
static nce_status judge_each(nce_context *context, const nce_search *search, size_t least,
                             size_t count, nce_found *found, double *table)
{
    const size_t first = least == 1;
    double *alike;
    NCE_NEW(context, alike, count);
    for (size_t i = first; i < count; i++)
        alike[i] = found[i].states.alike;
    qsort(alike, count, sizeof *alike, nce_compare_doubles);
    const double usual = alike[(first + count) / 2],
                 points = (double)search->whole->rows.rows / usual;
    for (size_t i = 0; i < count; i++) {
        const double k = table[2 * i] = (double)(least + i);
        nce_lasting *states = &found[i].states;
        nce_passage passage;
        double gain = 0;
        if (found[i].is_real) {
            NCE_TRY(nce_passage_new(context, &search->unseen.signals, &states->chain, &passage));
            NCE_TRY(nce_weigh_evidence(context, states, &search->unseen, &passage));
            NCE_TRY(nce_score_apart(context, &passage, (size_t)ceil(APART * usual), &gain));
        }
        table[2 * i + 1] =
            (k - 1) * ((double)search->whole->components.cols + 1 + k) * log(points) / 2 -
            points * gain;
    }
    return NCE_OK;
}

/* States that are not real lose to any that are. */
static nce_status choose_k(nce_context *context, const nce_cluster_options *options,
                           const nce_search *search, nce_found *chosen)
{
    const size_t least = options->k.least, count = options->k.most - least + 1;
    nce_found *found;
    double *table;
    size_t best = 0;
    NCE_NEW(context, found, count);
    NCE_NEW(context, table, 2 * count);
    NCE_TRY(try_each(context, options, search, count, found));
    NCE_TRY(judge_each(context, search, least, count, found, table));
    for (size_t i = 1; i < count; i++)
        if (found[i].is_real &&
            (table[2 * i + 1] < table[2 * best + 1] || !(found[best].is_real || least == 1)))
            best = i;
    *chosen = found[least + best == 1 ? 1 : best];
    chosen->is_real &= least + best > 1;
    if (best + 1 == count && chosen->is_real)
        NCE_TRY(nce_warn(context, "the best number of states, %zu, is the largest that was tried",
                         least + best));
    NCE_TRY(nce_put_matrix(context, nce_key_choices, table, count, 2));
    return chosen->is_real ? fit_mixture(context, *options, least + best) : NCE_OK;
}

/* The states that were judged learn from all of the time. */
static nce_status finish(nce_context *context, const nce_search *search, nce_lasting *states)
{
    const nce_excerpt all = {*search->whole->signals, search->whole->rows,
                             search->whole->components};
    nce_passage passage;
    NCE_TRY(nce_context_progress(context, "refining the states", 0));
    NCE_TRY(nce_passage_new(context, &all.signals, &states->chain, &passage));
    NCE_TRY(nce_weigh_evidence(context, states, &all, &passage));
    nce_pass(&passage, states->chain.power);
    NCE_TRY(nce_learn_lasting(context, &all, search->dwell, LAST_ROUNDS, &passage, states));
    return nce_save_lasting(context, &all, &passage, states);
}

static nce_status find_lasting(nce_context *context, const nce_cluster_options *options,
                               const nce_learned *learned, double dwell)
{
    nce_search search;
    nce_found found;
    NCE_TRY(nce_search_open(context, learned, dwell, &search));
    NCE_TRY(options->k.least < options->k.most
                ? choose_k(context, options, &search, &found)
                : try_k(context, options, &search, options->k.most, &found));
    NCE_TRY(nce_put_number(context, nce_key_carry_over, found.carry_over));
    if (found.is_real)
        return finish(context, &search, &found.states);
    NCE_TRY(nce_warn(
        context,
        "there are no states: on stretches that the fit did not see, those that were found are "
        "no clearer than in noise with the same spectra. All of the time is given as state 0"));
    NCE_TRY(fit_mixture(context, *options, 1));
    return nce_put_number(context, nce_key_estimated_errors, NAN);
}

nce_status nce_find_states(nce_context *context, const nce_states_options *options, bool lasting,
                           const nce_learned *learned, nce_table head)
{
    nce_cluster_options own = options->clustering;
    nce_table bias = head;
    bias.values = nce_table_cell(&head, 0, head.cols);
    bias.cols = 1;
    nce_cluster_set_head(&own, &head, &bias);
    nce_cluster_set_reference(&own, &learned->components, NULL);
    own.novel_classes = false;
    own.fitted_rows = CLUSTERED_ROWS;
    own.ridge = isnan(own.ridge) ? RIDGE : own.ridge;
    return lasting ? find_lasting(context, &own, learned, options->dwell * learned->signals->rate)
                   : nce_cluster_rows(context, &own, &learned->components);
}

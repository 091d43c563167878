/* From components to states. The recording is its own reference, and the network's last layer is
 * the head. */
#include "core/linalg.h"
#include "tasks/states/lasting.h"

#include <math.h>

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

/* The mixture's result and its warnings are thrown away. */
static nce_status try_apart(nce_context *context, const nce_cluster_options *options,
                            const nce_search *search, size_t k, nce_found *found)
{
    nce_result *outer = context->result, *inner;
    NCE_TRY(nce_result_new(context, &inner));
    context->result = inner;
    const nce_status status = try_k(context, options, search, k, found);
    context->result = outer;
    nce_result_free(inner);
    return status;
}

/* Half a BIC, in which `alike` points count as one. The chain sees only unseen points that lie
 * apart, or it would gain by a state for every swell of a rhythm. */
static nce_status find_criterion(nce_context *context, const nce_search *search, double alike,
                                 nce_lasting *states, double *criterion)
{
    const double k = (double)states->rule.k, points = (double)search->whole->rows.rows / alike;
    nce_passage passage;
    double gain;
    NCE_TRY(nce_passage_new(context, &search->unseen.signals, &states->chain, &passage));
    NCE_TRY(nce_weigh_evidence(context, states, &search->unseen, &passage));
    NCE_TRY(nce_score_apart(context, &passage, (size_t)ceil(APART * alike), &gain));
    *criterion = (k - 1) * ((double)search->whole->components.cols + 1 + k) * log(points) / 2 -
                 points * gain;
    return NCE_OK;
}

/* The choice is among the states that are real. All count points as the fewest of those do. */
static nce_status choose_k(nce_context *context, const nce_cluster_options *options,
                           const nce_search *search, nce_found *chosen)
{
    const size_t least = nce_max(2, options->k.least), count = options->k.most - least + 1;
    nce_found *found;
    double *table, alike = 0, lowest = INFINITY;
    size_t listed = 0;
    NCE_NEW(context, found, count);
    NCE_NEW(context, table, 2 * count);
    for (size_t i = 0; i < count; i++)
        NCE_TRY(try_apart(context, options, search, least + i, found + i));
    *chosen = *found;
    for (nce_found *one = found; one < found + count; one++) {
        if (!one->is_real)
            continue;
        double *line = table + 2 * listed++;
        alike = alike > 0 ? alike : one->states.alike;
        line[0] = (double)one->states.rule.k;
        NCE_TRY(find_criterion(context, search, alike, &one->states, line + 1));
        *chosen = line[1] < lowest ? *one : *chosen;
        lowest = fmin(lowest, line[1]);
    }
    if (!listed)
        return NCE_OK;
    const size_t k = chosen->states.rule.k;
    if (k == options->k.most)
        NCE_TRY(
            nce_warn(context, "the best number of states, %zu, is the largest that was tried", k));
    NCE_TRY(nce_put_matrix(context, nce_key_choices, table, listed, 2));
    return fit_mixture(context, *options, k);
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

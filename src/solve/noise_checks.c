/* Whether a noise served. */
#include "solve/steps.h"

enum { FRESH_ROWS = 30000 };
static const double MOST_MASS = 20;

static nce_status check_importance(nce_context *context, const nce_contrast *contrast,
                                   size_t parameters, double rows)
{
    if (!(rows > fmax(nce_total_weight(contrast->sources, 1) / 20, 10 * (double)parameters)))
        NCE_TRY(nce_warn(context,
                         "the importance weights are so uneven that %.0f noise rows count as %.0f. "
                         "The estimates, log Z and their errors may be wrong: try "
                         "--noise=auto, more noise, or the method nce",
                         contrast->noise_rows, rows));
    return nce_put_number(context, nce_key_effective_sample_size, rows);
}

/* A flexible formula may put mass between the rows of the noise that it was fitted against. */
static nce_status check_on_fresh_noise(nce_context *context, const nce_solution *solution)
{
    const nce_problem *problem = &solution->problem;
    nce_source sources[2];
    nce_importance fresh;
    NCE_TRY(nce_contrast_redraw(context, &solution->density, problem->data,
                                &problem->contrast->automatic, FRESH_ROWS, sources));
    NCE_TRY(nce_total_importance(context, solution->objective.model, solution->density.theta,
                                 sources + 1, 1, &fresh));
    const double mass = fresh.total / nce_total_weight(problem->data, 1);
    if (!(mass > MOST_MASS))
        return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "on fresh noise, the best fit that was found has a mass of %.3g, and not "
                    "1, so it is no estimate. "
                    "Try a larger --nu, bounds, a narrower --domain, or the default method",
                    mass);
}

nce_status nce_check_noise(nce_context *context, const nce_solution *solution,
                           nce_importance importance)
{
    const nce_problem *problem = &solution->problem;
    const nce_contrast *contrast = problem->contrast;
    if (!problem->method->takes_noise)
        return NCE_OK;
    if (!nce_is_built_in(&problem->density->component) && contrast->automatic.family &&
        problem->data->cols > 2)
        NCE_TRY(check_on_fresh_noise(context, solution));
    if (contrast->ends_with_data)
        NCE_TRY(nce_warn(
            context, "uniform noise ends at the data's extremes, so the model is fitted as if it "
                     "ended there too. Give --domain its ends, or use --noise=auto"));
    if (problem->method->estimator != &nce_contrastive)
        return check_importance(context, contrast, solution->objective.model->size,
                                importance.rows);
    const double data = nce_total_weight(problem->data, 1), noise = contrast->noise_rows;
    const char *advice = contrast->automatic.family
                             ? "the default method, a larger --nu, or a ridge"
                             : "--noise=auto, or more noise";
    if (solution->minimum.loss < 0.05 * nce_chance_loss(data, noise))
        return nce_warn(
            context, "the data and the noise are separable, so the estimates mean little: try %s",
            advice);
    if (solution->totals.uninformative > 0.02 * data ||
        solution->totals.information < 0.3 * data * noise / (data + noise))
        return nce_warn(
            context,
            "the noise misses the data: it is so thin around them that only %.0f%% of their "
            "information is used, and log Z may be wrong. Try %s",
            100 * solution->totals.information / data, advice);
    return NCE_OK;
}

/* The method for a model, from what the model can do and from its size. */
#include "estimators/offload.h"
#include "noise/grid.h"
#include "quadrature/integral.h"
#include "solve/steps.h"

#include <string.h>

/* One noise serves up to WIDE columns. */
enum { WIDE = 10, MOST_STEPS = 1000 };
/* For site-wise methods, they are those of 1,000 spins, and of an alignment of 500 columns. */
enum { MOST_SITEWISE = 500501, MOST_CATEGORIES = 10500, MOST_SITES = 500 };

const char *nce_method_name(const nce_method *method)
{
    return method->name;
}

bool nce_method_is_sitewise(const nce_method *method)
{
    return method->is_sitewise;
}

bool nce_method_integrates(const nce_method *method)
{
    return method->integrates;
}

bool nce_takes_short_tables(const nce_method *method, size_t k)
{
    return k == 1 && !method->takes_noise && method != &nce_methods[NCE_BY_GRID];
}

bool nce_suits_one_noise(const nce_density *density)
{
    return density->space.cols <= WIDE && !nce_is_regression(density) &&
           density->space.domains->kind != NCE_SIMPLEX &&
           !nce_takes_categories(density->component.family);
}

/* Few columns on a grid; but its nodes see a region's edge, a kink or large counts poorly. */
static bool is_cheap_on_grid(const nce_density *density)
{
    bool smooth = !density->space.inside && !density->component.kinked_in_rows &&
                  density->space.cols <= 2 + (density->space.domains->kind == NCE_SPHERE);
    for (size_t j = 0; j < density->space.cols; j++)
        smooth &= density->space.domains[j].kind != NCE_COUNT;
    return nce_count_states(&density->space) <= NCE_FEW_STATES ||
           (smooth && nce_is_built_in(&density->component) &&
            density->space.domains->kind != NCE_SIMPLEX);
}

static size_t exact_method(const nce_density *density, size_t k)
{
    if (k == 1 && nce_is_jointly_integrable(density) &&
        (nce_is_regression(density) || density->space.cols <= 2))
        return NCE_BY_INTEGRATION;
    return nce_density_is_exact(density) ? NCE_BY_CLOSED_FORM : NCE_BY_GRID;
}

static bool is_plain_normal(const nce_settings *settings, const nce_density *density)
{
    return nce_is_normal(density) && !density->limits.count && !settings->has_ridge;
}

static bool is_pairwise(const nce_settings *settings, const nce_density *density)
{
    return density->component.family->sites && !density->space.inside && settings->most_k == 1 &&
           !density->limits.count;
}

static size_t method_for_gaps(const nce_settings *settings, const nce_density *density)
{
    if (is_plain_normal(settings, density) && settings->lasso == 0)
        return settings->most_k > 1 ? NCE_BY_EM : NCE_BY_NORMAL_WITH_GAPS;
    if (settings->lasso != 0 || (is_pairwise(settings, density) && !settings->by_theorem_3))
        return NCE_BY_GRAPH;
    return settings->lists_gaps ? NCE_BY_GRID : NCE_BY_OWN_SAMPLES;
}

bool nce_can_use_gaps(const nce_context *context, const nce_settings *settings,
                      const nce_density *density)
{
    const char *name = settings->method ? settings->method : "auto";
    const bool is_exact =
        is_plain_normal(settings, density) || nce_count_states(&density->space) <= NCE_FEW_STATES;
    return !context->device && !settings->sets_noise && nce_has_marginals(density) &&
           (strcmp(name, "auto") == 0 || strcmp(name, "graph") == 0 || strcmp(name, "mcmle") == 0 ||
            (strcmp(name, "mle") == 0 && is_exact));
}

/* Options of the noise ask for NCE, and so does a GPU, which runs nothing else but a graph of
 * discrete sites. A lasso asks for a graph, which also suits a constant column. */
static size_t automatic_method(const nce_context *context, const nce_settings *settings,
                               const nce_density *density)
{
    const nce_family *family = density->component.family;
    const bool pairwise = is_pairwise(settings, density);
    const size_t exact = exact_method(density, settings->most_k);
    /* Only a graph centres its intervals on estimates that the ridge has not shrunk. */
    const bool will_shrink =
        settings->best_ridge ||
        (family->shrunk && settings->rows > 0 &&
         settings->rows <= NCE_ROWS_A_PARAMETER * (double)density->component.size &&
         !settings->by_theorem_3);
    if (settings->has_gaps)
        return method_for_gaps(settings, density);
    if (settings->sets_noise || (context->device && !(pairwise && nce_has_discrete_sites(density))))
        return NCE_BY_NOISE;
    if (settings->lasso != 0 || nce_takes_categories(family) ||
        (pairwise &&
         (settings->has_constant || will_shrink || settings->compares || context->device)))
        return NCE_BY_GRAPH;
    if (exact != NCE_BY_GRID)
        return exact;
    if (pairwise && density->space.cols > WIDE && !settings->by_theorem_3)
        return NCE_BY_GRAPH;
    return !nce_is_regression(density) && is_cheap_on_grid(density) ? NCE_BY_GRID
                                                                    : NCE_BY_OWN_SAMPLES;
}

/* The form of a named method that suits the model. */
static size_t form_of(size_t named, const nce_settings *settings, const nce_density *density)
{
    const nce_family *family = density->component.family;
    if (named == NCE_BY_CONDITIONALS && family->sites)
        return NCE_BY_SITES;
    if (named == NCE_BY_NOISE && family == &nce_rbm && density->space.cols > WIDE)
        return NCE_BY_NOISE_AND_ANNEALING;
    if (named == NCE_BY_GRAPH && is_plain_normal(settings, density))
        return NCE_BY_NORMAL_GRAPH;
    if (named != NCE_BY_CLOSED_FORM)
        return named;
    return settings->has_gaps && settings->lasso == 0 ? method_for_gaps(settings, density)
                                                      : exact_method(density, settings->most_k);
}

static const char *what_is_wrong(const nce_method *method, const nce_settings *settings,
                                 const nce_density *density)
{
    if (nce_is_regression(density) && !method->is_conditional)
        return method == &nce_methods[NCE_BY_GRID]
                   ? "cannot integrate over so many responses at once; mcmle and pl can fit them"
                   : "has one Z for all rows, so it cannot fit a regression. Leave out the method "
                     "and the noise";
    for (size_t j = 0; j < density->space.cols && method->takes_noise; j++)
        if (density->space.domains[j].kind == NCE_COUNT && density->space.domains[j].low < 0)
            return "needs counts that begin at 0 or above";
    if (density->space.domains->kind == NCE_SIMPLEX &&
        (method != &nce_methods[NCE_BY_OWN_SAMPLES] || settings->most_k > 1))
        return "cannot fit this on a simplex, which needs mcmle and one component";
    if (!method->takes_noise && settings->sets_noise)
        return "takes no noise or noise ratio; nce and is do";
    if (!method->is_sitewise &&
        (settings->lasso != 0 || nce_takes_categories(density->component.family)))
        return "takes neither a lasso nor categories; graph and pl do, for a pairwise model";
    if (density->limits.count && (method->is_sitewise || !method->estimator))
        return "takes no fixed values or bounds for a built-in model";
    if (density->limits.count &&
        settings->most_k * (density->component.size + 1) > NCE_MOST_FOR_HESSIAN)
        return "takes fixed values and bounds only with up to 2000 parameters";
    if (settings->compares && !method->is_sitewise)
        return "cannot compare groups: --by needs mixed, ising, potts, torus or gaussian, with one "
               "component and the method graph or pl";
    if (method->is_sitewise && settings->most_k > 1)
        return "cannot fit a mixture";
    if (method->normalizer == NCE_NO_Z && settings->most_k > 1)
        return "cannot fit a mixture: it has no Z, and so cannot weigh components that lie apart. "
               "Use mcmle, nce, mle or is";
    if (method->estimator && (settings->chain_steps || settings->leapfrogs))
        return "takes no steps or leapfrogs, which are for cd";
    if (settings->chain_steps > MOST_STEPS || settings->leapfrogs > MOST_STEPS)
        return "takes at most 1000 steps, and as many leapfrogs";
    if (!method->estimator && settings->restarts > 1)
        return "has no objective by which to choose among restarts";
    if (!method->has_theorem_3 && settings->by_theorem_3)
        return "has no standard errors by Theorem 3; nce, mle and mcmle do";
    return NULL;
}

static nce_status check_size(nce_context *context, const nce_method *method, const nce_model *part,
                             size_t k)
{
    const size_t parameters = k * (part->size + 1), most = method->is_sitewise &&
                                                                   part->family->sites &&
                                                                   !part->family->sites->has_square
                                                               ? MOST_SITEWISE
                                                               : NCE_MOST_PARAMETERS + 1;
    const bool is_potts = part->family == &nce_potts;
    size_t categories = 0;
    if (!is_potts && parameters > most)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "this model of %zu columns is too large, with %zu parameters; the limit is %zu",
            part->cols, parameters, most);
    for (size_t j = 0; is_potts && j < part->cols; j++)
        categories += part->definition.categories[j].count;
    if (categories > MOST_CATEGORIES)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "this model of %zu columns is too large, with %zu categories in all; the "
                        "limit is %d, as in %d columns of amino acids",
                        part->cols, categories, MOST_CATEGORIES, MOST_SITES);
    return NCE_OK;
}

nce_status nce_choose_method(nce_context *context, const nce_settings *settings,
                             const nce_density *density, const nce_method **method)
{
    const char *name = settings->method;
    size_t chosen = 0;
    while (name && chosen < NCE_NAMED_METHODS && strcmp(nce_methods[chosen].name, name) != 0)
        chosen++;
    if (!name || strcmp(name, "auto") == 0)
        chosen = automatic_method(context, settings, density);
    else if (chosen == NCE_NAMED_METHODS)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "there is no method '%s'; the methods are auto, nce, mle, mcmle, pl, graph, "
            "is, cd and sm",
            name);
    *method = &nce_methods[form_of(chosen, settings, density)];
    const char *problem = what_is_wrong(*method, settings, density);
    if (problem)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "the method %s %s", (*method)->name, problem);
    if (!(*method)->is_sitewise || !nce_has_discrete_sites(density))
        NCE_TRY(
            nce_offload_check(context, &density->component, (*method)->estimator, (*method)->name));
    return check_size(context, *method, &density->component, settings->most_k);
}

/* A site-wise method needs columns that are not mixed. A binary column's values become −1 and 1. */
nce_status nce_place_density(nce_context *context, const nce_method *method, const nce_source *data,
                             nce_density *density)
{
    const nce_space *space = &density->space;
    nce_coordinates *units = &density->coordinates;
    const nce_scaling scaling =
        nce_is_surface(space->domains) ? NCE_RAW : density->component.family->scaling;
    NCE_TRY(nce_coordinates_fit(
        context, data, scaling >= NCE_WHITENED && method->is_sitewise ? NCE_STANDARDIZED : scaling,
        units));
    for (size_t j = 0; scaling == NCE_SPINS && j < space->cols; j++) {
        units->centre[j] = (space->domains[j].low + space->domains[j].high) / 2;
        units->inverse[j * units->cols + j] = (space->domains[j].high - space->domains[j].low) / 2;
    }
    const bool is_mixed = density->component.family == &nce_mixed;
    for (size_t j = 0; is_mixed && j < space->cols; j++)
        if (!nce_is_linear(&space->domains[j])) {
            units->centre[j] = 0;
            units->inverse[j * units->cols + j] = 1;
        }
    if (scaling == NCE_SPINS || is_mixed)
        nce_coordinates_invert(units, units->inverse, units->matrix);
    density->component.definition.is_confined =
        ((method->normalize || method->finish) && method->normalizer != NCE_NO_Z) ||
        nce_space_is_all(space, nce_is_bounded);
    return NCE_OK;
}

nce_status nce_check_method(nce_context *context, const nce_method *method,
                            const nce_density *density, const nce_source *data)
{
    return method->check ? method->check(context, density, data) : NCE_OK;
}

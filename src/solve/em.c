/* A mixture of normals whose rows have gaps, by EM from the fit of the filled rows. */
#include "core/linalg.h"
#include "solve/steps.h"

#include <stdlib.h>
#include <string.h>

static const double ARRIVED = 1e-8; /* nats */

/* Its gains fall geometrically, so that tells what is still to come. */
bool nce_em_has_converged(double gain, double before)
{
    return gain < ARRIVED * fmax(0, 1 - gain / before);
}

/* Sets a component's θ. `room` holds a square, its moments and a sampler. */
static bool store(const nce_density *density, const double *mean, const double *covariance,
                  double weight, double *room, double *theta)
{
    const nce_coordinates *units = &density->coordinates;
    const nce_model *part = &density->component;
    const size_t d = units->cols;
    double *moments = room + d * d, *spare = moments + part->size;
    nce_multiply(spare, units->matrix, covariance, d, d, d);
    nce_multiply_bt(room, spare, units->matrix, d, d, d);
    for (size_t a = 0, next = d; a < d; a++) {
        const double *line = units->matrix + a * d;
        moments[a] = nce_dot(line, mean, d) - nce_dot(line, units->centre, d);
        for (size_t b = 0; b <= a; b++)
            moments[next++] = room[a * d + b] + moments[a] * moments[b];
    }
    theta[part->size] =
        log(weight) + units->log_determinant - part->family->match(part, moments, theta, spare);
    return isfinite(theta[part->size]);
}

/* It leaves no θ if a component collapses. */
static nce_status iterate(nce_context *context, const nce_problem *problem, nce_solution *solution)
{
    nce_density *density = &solution->density;
    const size_t d = density->space.cols, k = density->k, width = density->component.size + 1;
    const double total = nce_total_weight(problem->data, 1);
    double *covariances, *room, last = -INFINITY, gain = INFINITY, now;
    NCE_NEW(context, covariances, k * d * d);
    NCE_NEW(context, room, d * d + width + nce_sampler_size(&density->component));
    solution->converged = false;
    for (size_t c = 0; c < k; c++)
        density->weights[c] = solution->totals.rows[c] / total;
    for (size_t step = 0; step < NCE_MOST_EM_STEPS && !solution->converged; step++) {
        nce_allocation *mark = nce_memory_mark(context);
        nce_normals normals;
        NCE_TRY(nce_normals_of(context, density, &normals));
        NCE_TRY(nce_expect_moments(context, &normals, problem->data, problem->gaps, &now,
                                   solution->totals.rows, covariances));
        for (size_t c = 0; c < k; c++) {
            density->weights[c] = solution->totals.rows[c] / total;
            if (!store(density, normals.means + c * d, covariances + c * d * d, density->weights[c],
                       room, density->theta + c * width))
                solution->minimum.theta = NULL;
        }
        nce_memory_release(context, mark);
        solution->converged = !solution->minimum.theta || nce_em_has_converged(now - last, gain);
        gain = now - last;
        last = now;
    }
    return NCE_OK;
}

nce_status nce_expect_and_maximize(nce_context *context, const nce_problem *problem,
                                   nce_solution *solution)
{
    nce_density *density = &solution->density;
    nce_source *completed;
    nce_normals normals;
    double *weights;
    density->theta = solution->minimum.theta;
    NCE_TRY(iterate(context, problem, solution));
    if (!solution->minimum.theta)
        return NCE_OK;
    NCE_NEW(context, completed, 1);
    NCE_NEW(context, weights, density->k);
    NCE_TRY(nce_normals_of(context, density, &normals));
    NCE_TRY(nce_draw_normal_gaps(context, problem, &normals, problem->data, completed,
                                 &solution->objective));
    NCE_TRY(nce_coordinates_apply(context, &density->coordinates, completed));
    solution->objective.sources = completed;
    memcpy(weights, solution->totals.rows, density->k * sizeof *weights);
    NCE_TRY(nce_sort_components(context, solution, &(bool){0}));
    NCE_TRY(nce_add_up(context, problem, solution));
    qsort(weights, density->k, sizeof *weights, nce_compare_doubles);
    for (size_t c = 0; c < density->k; c++)
        solution->totals.rows[c] = weights[density->k - 1 - c];
    return solution->curvature.size ? nce_measure_curvature(context, solution) : NCE_OK;
}

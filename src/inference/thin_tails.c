/* A regression written as a density, such as −(y − b x)², is as high far along its line as on the
 * data. Climbers search a distant shell for such a place, each by random steps whose length follows
 * their success. */
#include "core/linalg.h"
#include "inference/tails.h"

#include <math.h>

enum { CLIMBERS = 32, STEPS = 400, MOST_COLUMNS = 12 };
static const double RADIUS = 100, DROP = 4; /* in ranges of the data, and in nats */

typedef struct climbing {
    const nce_density *density;
    nce_model *mixture;
    const double *ranges;
    uint64_t seed;
} climbing;

static bool is_free(const nce_domain *domain)
{
    return nce_is_linear(domain) && !nce_is_bounded(domain);
}

/* Steps from row i of `here` to row i of `there`, on the shell. */
static void propose(const climbing *self, const double *here, double *there, size_t n,
                    double length, nce_random *random)
{
    const nce_space *space = &self->density->space;
    double u[MOST_COLUMNS] = {0};
    for (size_t j = 0; j < space->cols; j++) {
        const double low = self->ranges[2 * j], width = self->ranges[2 * j + 1] - low;
        if (is_free(&space->domains[j]))
            u[j] = (here[j * n] - low) / width + length * nce_random_normal(random);
    }
    nce_scale(u, RADIUS / sqrt(nce_dot(u, u, space->cols)), space->cols);
    for (size_t j = 0; j < space->cols; j++) {
        const double low = self->ranges[2 * j], width = self->ranges[2 * j + 1] - low;
        there[j * n] = is_free(&space->domains[j]) ? low + width * u[j] : here[j * n];
    }
}

/* The sums are the highest log density at the starts, that on the shell, and its place. */
static void climb_block(const void *arguments, const nce_block *block, double *sums)
{
    const climbing *self = arguments;
    const size_t n = block->padded, cols = block->cols;
    double *heights = block->scratch, *lengths = heights + n, *trials = lengths + n;
    double *here = trials + n, *there = here + cols * n, *work = there + cols * n;
    nce_random random = nce_random_stream(self->seed, NCE_RANDOM_PROBE, UINT32_MAX);
    const nce_block proposed = nce_block_of_vectors(block, there, cols);
    nce_density_forward(self->density, self->mixture, block, work, heights);
    sums[0] = heights[nce_argmax(heights, n)];
    nce_block_copy(block, here);
    for (size_t i = 0; i < n; i++) {
        heights[i] = -INFINITY;
        lengths[i] = RADIUS;
    }
    for (size_t step = 0; step < STEPS; step++) {
        for (size_t i = 0; i < n; i++)
            propose(self, here + i, there + i, n, lengths[i], &random);
        nce_density_forward(self->density, self->mixture, &proposed, work, trials);
        for (size_t i = 0; i < n; i++) {
            const bool higher = trials[i] > heights[i] && trials[i] < INFINITY;
            lengths[i] = fmin(RADIUS, lengths[i] * (higher || isinf(heights[i]) ? 1.5 : 0.88));
            heights[i] = higher ? trials[i] : heights[i];
            for (size_t j = 0; higher && j < cols; j++)
                here[j * n + i] = there[j * n + i];
        }
    }
    const size_t best = nce_argmax(heights, n);
    sums[1] = heights[best];
    for (size_t j = 0; j < cols; j++)
        sums[2 + j] = here[j * n + best];
}

nce_status nce_find_crest(nce_context *context, const nce_density *density, const nce_source *data,
                          const double *ranges, size_t *column, double *end)
{
    const size_t cols = data->cols;
    size_t free_columns = 0, origins[CLIMBERS];
    for (size_t j = 0; j < cols; j++)
        free_columns += is_free(&density->space.domains[j]);
    if (free_columns < 2 || cols > MOST_COLUMNS || nce_is_regression(density) ||
        density->component.family->exact)
        return NCE_OK;
    for (size_t i = 0; i < CLIMBERS; i++)
        origins[i] = i * data->rows / CLIMBERS;
    climbing pass = {density, NULL, ranges, context->seed};
    nce_source starts;
    double sums[2 + MOST_COLUMNS], farthest = 0;
    NCE_TRY(nce_source_gather(context, data, origins, CLIMBERS, &starts));
    NCE_TRY(nce_density_model(context, density, 1, &pass.mixture));
    const nce_job job = {climb_block, &pass, 2 + cols,
                         3 + 2 * cols + nce_density_work(density, pass.mixture),
                         .has_side_effects = true};
    NCE_TRY(nce_run(context, &job, &starts, 1, sums));
    for (size_t j = 0; sums[1] > sums[0] - DROP && j < cols; j++) {
        const double distance = (sums[2 + j] - ranges[2 * j]) / (ranges[2 * j + 1] - ranges[2 * j]);
        if (fabs(distance) > farthest) {
            farthest = fabs(distance);
            *column = j;
            *end = copysign(INFINITY, distance);
        }
    }
    return NCE_OK;
}

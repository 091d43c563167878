/* Start values such as m=0 and s=1 may be far from data in their own units. This tries many
 * guesses, in which a parameter keeps its start or takes a location, a scale or a shape that suits
 * the data.
 *
 * The best guess often lies towards a limit of the family, from which there is no way back. So most
 * streams charge for each parameter that leaves its start, and more if it changes its sign. */
#include "core/linalg.h"
#include "solve/steps.h"
#include "stats/moments.h"

#include <math.h>
#include <string.h>

enum { LOCATIONS = 12, SCALES = 16, BY_COLUMN = LOCATIONS + SCALES };
enum { HALVINGS = 50, SORTED_ROWS = 1000, MOST_COLUMNS = 20, TRIES_FOR_EACH = 12 };
static const double SHAPES[] = {0, 0.1, -0.1, 0.3, -0.3, 0.7, 1, -1, 1.5, 2.5, -2.5, 5, -5, 20};
static const double FACTORS[] = {1e-3, 0.03, 0.3, 0.7, 1.4, 3, 30, 1e3, -1};
static const double CHARGES[] = {4, 1, 0, 15, 0.3}; /* in nats, for each stream in turn */

typedef struct screen {
    const nce_screening *task;
    const nce_parameters *given;
    size_t width, cols, evaluations;
    double *menu; /* for each column, its locations and then its scales */
    double *trial, *best;
    double lowest, charge, sign_charge;
} screen;

static nce_status fill_menu(nce_context *context, const nce_source *data, size_t column,
                            double *menu)
{
    double *x, least, most, sums[4] = {0};
    size_t n = SORTED_ROWS;
    NCE_TRY(nce_sort_column(context, data, column, &x, &n));
    nce_source_range(data, column, &least, &most);
    const double median = x[n / 2], range = most - least, middle = log(fabs(median));
    for (size_t i = 0; i < n; i++) {
        const double terms[] = {x[i] - median, pow(x[i] - median, 2), log(x[i]) - middle,
                                pow(log(x[i]) - middle, 2)};
        nce_add_scaled(sums, 1 / (double)n, terms, 4);
    }
    const double mean = median + sums[0], deviation = sqrt(sums[1] - sums[0] * sums[0]),
                 of_logs = sqrt(sums[3] - sums[2] * sums[2]);
    const double s = x[3 * n / 4] > x[n / 4] ? (x[3 * n / 4] - x[n / 4]) / 1.35 : deviation;
    const double values[BY_COLUMN] = {median,
                                      mean,
                                      x[n / 6],
                                      x[5 * n / 6],
                                      least - s / 50,
                                      least - s / 2,
                                      least - 3 * s,
                                      most + s / 50,
                                      most + s,
                                      least * 0.95,
                                      middle,
                                      -middle,
                                      s,
                                      s / 3,
                                      3 * s,
                                      deviation,
                                      1.1 * range,
                                      2.5 * range,
                                      1.1 * fmax(-least, most),
                                      s * s,
                                      median * median,
                                      1 / s,
                                      1 / fabs(median),
                                      1 / (s * s),
                                      median / (s * s),
                                      pow(mean / deviation, 2),
                                      of_logs,
                                      1 / of_logs};
    memcpy(menu, values, sizeof values);
    return NCE_OK;
}

static nce_status try_guess(nce_context *context, screen *self)
{
    const nce_parameters *given = self->given;
    double loss, charges = 0;
    for (size_t j = 0; j < given->count; j++) {
        const double value = self->trial[j] =
            nce_is_fixed(given, j) ? given->start[j] : self->trial[j];
        if (!(isfinite(value) && value >= given->lower[j] && value <= given->upper[j]))
            return NCE_OK;
        charges += (value != given->start[j]) * self->charge +
                   (value * given->start[j] < 0) * self->sign_charge;
    }
    NCE_TRY(self->task->loss(context, self->task->arguments, self->trial, &loss));
    self->evaluations += isfinite(loss) != 0;
    if (loss + charges < self->lowest) {
        self->lowest = loss + charges;
        memcpy(self->best, self->trial, self->width * sizeof *self->best);
    }
    return NCE_OK;
}

static double pick(nce_random *random, const double *values, size_t count)
{
    return values[(size_t)(nce_random_uniform(random) * (double)count)];
}

static void guess(const screen *self, nce_random *random)
{
    const double keeps = 0.15 + 0.6 * nce_random_uniform(random);
    const size_t responses =
        nce_min(self->cols, nce_responses(&self->task->problem->density->space));
    for (size_t j = 0; j < self->given->count; j++) {
        if (self->given->is_slope[j] || nce_random_uniform(random) < keeps)
            continue;
        const size_t cols = nce_random_uniform(random) < 0.6 ? responses : self->cols;
        const double *menu =
            self->menu + BY_COLUMN * (size_t)(nce_random_uniform(random) * (double)cols);
        const double kind = nce_random_uniform(random),
                     sign = self->given->start[j] < 0 || nce_random_uniform(random) < 0.1 ? -1 : 1;
        self->trial[j] = kind < 0.35   ? pick(random, menu, LOCATIONS)
                         : kind < 0.75 ? sign * pick(random, menu + LOCATIONS, SCALES)
                                       : pick(random, SHAPES, NCE_LENGTH(SHAPES));
    }
}

/* Gives each parameter in turn the best of the menu, while there is effort left. */
static nce_status sweep(nce_context *context, screen *self)
{
    const size_t listed = BY_COLUMN * nce_min(self->cols, 2), plain = listed + NCE_LENGTH(SHAPES);
    for (size_t j = 0; j < self->given->count && self->evaluations < self->task->effort; j++)
        for (size_t v = 0; !self->given->is_slope[j] && !nce_is_fixed(self->given, j) &&
                           v <= plain + NCE_LENGTH(FACTORS);
             v++) {
            memcpy(self->trial, self->best, self->width * sizeof *self->trial);
            self->trial[j] = v < listed   ? self->menu[v]
                             : v < plain  ? SHAPES[v - listed]
                             : v == plain ? self->given->start[j]
                                          : self->best[j] * FACTORS[v - plain - 1];
            NCE_TRY(try_guess(context, self));
        }
    return NCE_OK;
}

/* Where log p̃ is linear in θ, a start is most likely too steep. */
static nce_status make_guesses(nce_context *context, screen *self, const double *from)
{
    const size_t halvings = self->task->problem->density->component.convex ? HALVINGS : 1,
                 effort = self->task->effort;
    for (size_t g = 0;
         g < halvings || (self->evaluations < effort / 2 && g < TRIES_FOR_EACH * effort); g++) {
        nce_random random =
            nce_random_stream(context->seed, NCE_RANDOM_START, (self->task->stream + 1) << 32 | g);
        for (size_t j = 0; j < self->width; j++)
            self->trial[j] = ldexp(from[j], g < halvings ? -(int)g : 0);
        if (g >= halvings)
            guess(self, &random);
        NCE_TRY(try_guess(context, self));
    }
    return NCE_OK;
}

nce_status nce_screen(nce_context *context, const nce_screening *task, double *theta)
{
    const nce_model *part = &task->problem->density->component;
    screen self = {task,           &part->definition.parameters,
                   part->size + 1, nce_min(part->cols, MOST_COLUMNS),
                   .best = theta,  INFINITY};
    nce_allocation *mark = nce_memory_mark(context);
    double *from;
    self.charge = part->convex ? 0 : CHARGES[task->stream % NCE_LENGTH(CHARGES)];
    self.sign_charge = part->convex || task->stream % 3 == 2 ? 0 : 30;
    NCE_NEW(context, self.menu, self.cols * BY_COLUMN);
    NCE_NEW(context, self.trial, self.width);
    NCE_NEW(context, from, self.width);
    memcpy(from, theta, self.width * sizeof *from);
    for (size_t j = 0; j < self.cols; j++)
        NCE_TRY(fill_menu(context, task->problem->data, j, self.menu + j * BY_COLUMN));
    NCE_TRY(make_guesses(context, &self, from));
    for (double before = INFINITY; self.lowest < before - 1 && self.evaluations < task->effort;) {
        before = self.lowest;
        NCE_TRY(sweep(context, &self));
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* Start values such as m=0 and s=1 may be far from data in their own units. This tries many
 * guesses, in which a parameter keeps its start or takes a location, a scale or a shape that suits
 * the data. An array takes one kind of guess, and each element that of its own column.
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
enum { MANY = 500 }; /* parameters, with which guesses are dear */
/* The items of the menu that arrays mostly want: the median, and powers of the spread. */
enum {
    MEDIAN,
    SPREAD = LOCATIONS,
    SQUARED = SPREAD + 7,
    INVERSE = SQUARED + 2,
    PRECISION = INVERSE + 2
};
static const size_t OF_VECTORS[] = {MEDIAN, MEDIAN, SPREAD, INVERSE, PRECISION},
                    OF_MATRICES[] = {PRECISION, PRECISION, INVERSE, SQUARED};
static const double SHAPES[] = {0, 0.1, -0.1, 0.3, -0.3, 0.7, 1, -1, 1.5, 2.5, -2.5, 5, -5, 20};
static const double FACTORS[] = {1e-3, 0.03, 0.3, 0.7, 1.4, 3, 30, 1e3, -1};
static const double CHARGES[] = {4, 1, 0, 15, 0.3}; /* in nats, for each stream in turn */

typedef struct screen {
    const nce_screening *task;
    const nce_parameters *given;
    size_t width, cols, effort, evaluations;
    const double *menu; /* for each column, its locations and then its scales */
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

static size_t count_columns(const nce_model *part)
{
    return nce_has_arrays(&part->definition.parameters) ? part->cols
                                                        : nce_min(part->cols, MOST_COLUMNS);
}

nce_status nce_make_menu(nce_context *context, const nce_problem *problem, const double **menu)
{
    const size_t cols = count_columns(&problem->density->component);
    double *values;
    NCE_NEW(context, values, cols * BY_COLUMN);
    for (size_t j = 0; j < cols; j++)
        NCE_TRY(fill_menu(context, problem->data, j, values + j * BY_COLUMN));
    *menu = values;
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
        if (!given->arrays[j] || !j || given->arrays[j] != given->arrays[j - 1])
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

/* The column that an element belongs to; or else `other`. */
static size_t column_of(const nce_parameters *given, size_t j, size_t other)
{
    const nce_array *array = given->arrays[j];
    for (size_t r = 0; array && r < array->rank; r++)
        if (array->axes[r].columns && !array->axes[r].is_categorical)
            other = array->axes[r].columns[nce_place_along(array, given->places[j], r)];
    return other;
}

/* Gives a parameter, or the array that it begins, a multiple of an item of the menu; or past the
 * menu, that multiple itself. A square matrix gets it on its diagonal. Another gets it at random,
 * since equal rows would stay equal. */
static void set_trial(const screen *self, size_t first, size_t column, size_t item, double times)
{
    const nce_parameters *given = self->given;
    const nce_array *array = given->arrays[first];
    nce_random random = nce_random_stream(first, NCE_RANDOM_START, self->evaluations);
    const bool is_matrix = array && array->rank > 1,
               is_square = is_matrix && strcmp(array->axes->name, array->axes[1].name) == 0;
    for (size_t j = first, end = nce_end_of_array(given, first); j < end; j++) {
        self->trial[j] =
            times *
            (item < BY_COLUMN ? self->menu[column_of(given, j, column) * BY_COLUMN + item] : 1);
        if (is_matrix)
            self->trial[j] *= is_square ? nce_is_on_diagonal(array, given->places[j])
                                        : nce_random_normal(&random) / sqrt((double)self->cols);
    }
}

static bool is_held(const screen *self, size_t j)
{
    return self->given->is_slope[j] || (self->task->only_arrays && !self->given->arrays[j]);
}

static void guess(const screen *self, nce_random *random)
{
    const double keeps = 0.15 + 0.6 * nce_random_uniform(random);
    const size_t some = nce_min(self->cols, MOST_COLUMNS),
                 responses = nce_min(some, nce_responses(&self->task->problem->density->space));
    for (size_t j = 0; j < self->given->count; j = nce_end_of_array(self->given, j)) {
        if (is_held(self, j) || nce_random_uniform(random) < keeps)
            continue;
        const size_t column =
            nce_random_below(random, nce_random_uniform(random) < 0.6 ? responses : some);
        const double kind = nce_random_uniform(random),
                     sign = self->given->start[j] < 0 || nce_random_uniform(random) < 0.1 ? -1 : 1;
        const nce_array *array = self->given->arrays[j];
        if (array && column_of(self->given, j, SIZE_MAX) != SIZE_MAX &&
            nce_random_uniform(random) < 0.7)
            set_trial(self, j, column,
                      array->rank == 1
                          ? OF_VECTORS[nce_random_below(random, NCE_LENGTH(OF_VECTORS))]
                          : OF_MATRICES[nce_random_below(random, NCE_LENGTH(OF_MATRICES))],
                      1);
        else if (kind < 0.35)
            set_trial(self, j, column, nce_random_below(random, LOCATIONS), 1);
        else if (kind < 0.75)
            set_trial(self, j, column, LOCATIONS + nce_random_below(random, SCALES), sign);
        else
            set_trial(self, j, column, BY_COLUMN,
                      SHAPES[nce_random_below(random, NCE_LENGTH(SHAPES))]);
    }
}

/* Gives each parameter in turn the best of the menu, while there is effort left. */
static nce_status sweep(nce_context *context, screen *self)
{
    const nce_parameters *given = self->given;
    const size_t listed = BY_COLUMN * nce_min(self->cols, 2), plain = listed + NCE_LENGTH(SHAPES);
    for (size_t j = 0, end; j < given->count && self->evaluations < self->effort; j = end) {
        end = nce_end_of_array(given, j);
        for (size_t v = column_of(given, j, SIZE_MAX) == SIZE_MAX ? 0 : listed - BY_COLUMN;
             !is_held(self, j) && (given->arrays[j] || !nce_is_fixed(given, j)) &&
             v <= plain + NCE_LENGTH(FACTORS);
             v++) {
            memcpy(self->trial, self->best, self->width * sizeof *self->trial);
            if (v < plain)
                set_trial(self, j, v / BY_COLUMN, v < listed ? v % BY_COLUMN : BY_COLUMN,
                          v < listed ? 1 : SHAPES[v - listed]);
            for (size_t e = j; v >= plain && e < end; e++)
                self->trial[e] =
                    v == plain ? given->start[e] : self->best[e] * FACTORS[v - plain - 1];
            NCE_TRY(try_guess(context, self));
        }
    }
    return NCE_OK;
}

/* Where log p̃ is linear in θ, a start is most likely too steep. */
static nce_status make_guesses(nce_context *context, screen *self, const double *from)
{
    const size_t halvings = self->task->problem->density->component.convex ? HALVINGS : 1,
                 effort = self->effort;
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
    screen self = {task,
                   &part->definition.parameters,
                   part->size + 1,
                   count_columns(part),
                   task->effort / (1 + part->size / MANY),
                   .best = theta,
                   INFINITY};
    nce_allocation *mark = nce_memory_mark(context);
    double *from;
    self.charge = part->convex ? 0 : CHARGES[task->stream % NCE_LENGTH(CHARGES)];
    self.sign_charge = part->convex || task->stream % 3 == 2 ? 0 : 30;
    NCE_NEW(context, self.trial, self.width);
    NCE_NEW(context, from, self.width);
    memcpy(from, theta, self.width * sizeof *from);
    if (!(self.menu = task->menu))
        NCE_TRY(nce_make_menu(context, task->problem, &self.menu));
    NCE_TRY(make_guesses(context, &self, from));
    for (double before = INFINITY; self.lowest < before - 1 && self.evaluations < self.effort;) {
        before = self.lowest;
        NCE_TRY(sweep(context, &self));
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

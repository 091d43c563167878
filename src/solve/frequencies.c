/* A parameter that multiplies a covariate within a sine or a cosine gives the likelihood many
 * maxima, about a radian over the covariate's spread apart. This goes through them, as a
 * periodogram does. */
#include "core/linalg.h"
#include "solve/candidate.h"

#include <stdlib.h>
#include <string.h>

enum {
    SCANNED_ROWS = 500,
    MOST_STEPS = 100,
    MOST_POINTS = 1700,
    PHASES = 4,
    PEAKS = 4,
    MOST_ROUNDS = 3
};
/* In nats: the same maximum; and a lead that the highest of many chance peaks has once in twenty.
 */
static const double SAME = 0.05, CLEAR = 3;

/* How a parameter moves the angles of the rows, for each of its units. */
typedef struct rate {
    double mean, spread;
    double least_gap; /* between two rows, which sets the highest frequency that they can show */
} rate;

typedef struct scan {
    nce_objective few; /* the loss of some rows */
    nce_source rows;
    size_t size, phase; /* a parameter that turns all rows alike, or else `size` */
    rate *rates;
    const double *start;
    const nce_objective *all;
    nce_candidate *best;
    double rival; /* the loss at the next best maximum */
    bool
        is_linear; /* so are the angles in θ, and no maximum is likelier for being near the start */
} scan;

/* The points of some parameters, each at so many steps to either side. */
typedef struct lattice {
    const size_t *parameters;
    size_t count, reach;
} lattice;

static void score_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_model *model = arguments;
    double *out = block->scratch + model->size * block->padded;
    model->family->forward(model, block, out + block->padded, out);
    model->family->scores(model, block, out + block->padded, block->scratch);
}

static rate rate_of(double *x, size_t n)
{
    rate self = {.least_gap = INFINITY};
    size_t gaps = 0;
    qsort(x, n, sizeof *x, nce_compare_doubles);
    for (size_t i = 0; i < n; i++)
        self.mean += x[i] / (double)n;
    for (size_t i = 0; i < n; i++) {
        const bool apart = i && x[i] - x[i - 1] > 1e-9 * fabs(x[i]);
        self.spread += pow(x[i] - self.mean, 2) / (double)n;
        self.least_gap = apart ? fmin(self.least_gap, x[i] - x[i - 1]) : self.least_gap;
        gaps += apart;
    }
    self.spread = gaps > 1 ? sqrt(self.spread) : 0;
    self.mean *= gaps == 0;
    return self;
}

/* The rates are the scores of the formula that is just this angle. */
static nce_status add_angle(nce_context *context, nce_definition definition, size_t node,
                            scan *self)
{
    const nce_definition *parts = definition.parts;
    nce_model model;
    nce_source scores;
    NCE_NEW(context, definition.parts, definition.predictors + 1);
    for (size_t l = 0; definition.predictors && l <= definition.predictors; l++)
        definition.parts[l] = parts[l];
    definition.root = definition.parts[definition.predictors].root = node;
    NCE_TRY(nce_model_new(context, &definition, 1, &model));
    nce_model_load(&model, definition.parameters.start, 1, model.size);
    self->is_linear &= model.convex;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, self->rows.rows, model.size, &scores));
    const nce_job job = {score_block, &model, .scratch = model.size + 1 + model.work,
                         .target = &scores};
    NCE_TRY(nce_run(context, &job, &self->rows, 1, NULL));
    for (size_t j = 0; j < self->size; j++) {
        const rate own = rate_of(nce_source_column(&scores, j), scores.rows);
        if (nce_is_fixed(&definition.parameters, j))
            continue;
        self->phase = self->phase == self->size && own.mean != 0 ? j : self->phase;
        if (own.spread > self->rates[j].spread ||
            self->rates[j].spread + fabs(self->rates[j].mean) == 0)
            self->rates[j] = own;
    }
    return NCE_OK;
}

static size_t count_steps(const scan *self, lattice grid, size_t axis)
{
    const rate *own = &self->rates[grid.parameters[axis]];
    return 1 + 2 * (size_t)fmin((double)grid.reach, M_PI * own->spread / own->least_gap);
}

/* Sets `theta` to a point with one of its phases. The steps go to either side in turn. */
static void place(const scan *self, lattice grid, size_t point, double *theta)
{
    if (self->phase < self->size)
        theta[self->phase] =
            2 * M_PI / PHASES * (double)(point % PHASES) / self->rates[self->phase].mean;
    point /= PHASES;
    for (size_t a = 0; a < grid.count; point /= count_steps(self, grid, a++)) {
        const size_t j = grid.parameters[a], step = point % count_steps(self, grid, a),
                     distance = (step + 1) / 2;
        theta[j] = self->start[j] + (step % 2 ? 1 : -1) * (double)distance / self->rates[j].spread;
    }
    nce_bounds_clamp(self->few.bounds, theta, self->size);
}

static nce_status descend(nce_context *context, const nce_objective *objective, const double *theta,
                          nce_candidate *one)
{
    const size_t size = objective->model->size;
    *one = (nce_candidate){.starts = 2};
    NCE_NEW(context, one->minimum.theta, size);
    NCE_NEW(context, one->irregular, size);
    memcpy(one->minimum.theta, theta, size * sizeof *theta);
    return nce_improve(context, objective, true, one);
}

/* Follows a peak to its maximum, which may be the best or its rival. */
static nce_status climb(nce_context *context, scan *self, const double *theta, double known)
{
    nce_candidate found;
    NCE_TRY(descend(context, &self->few, theta, &found));
    if (!(found.value < known + CLEAR) || fabs(found.value - known) < SAME)
        return NCE_OK;
    NCE_TRY(descend(context, self->all, found.minimum.theta, &found));
    if (found.value < self->best->value - SAME) {
        self->rival = self->best->converged ? self->best->value : self->rival;
        *self->best = found;
    } else if (found.value > self->best->value + SAME && found.converged) {
        self->rival = fmin(self->rival, found.value);
    }
    return NCE_OK;
}

static nce_status scan_lattice(nce_context *context, scan *self, lattice grid)
{
    size_t count = PHASES;
    double *theta, *gains, known;
    for (size_t a = 0; a < grid.count; a++)
        count *= count_steps(self, grid, a);
    NCE_NEW(context, theta, self->size + 1);
    NCE_NEW(context, gains, count);
    memcpy(theta, self->best->minimum.theta, self->size * sizeof *theta);
    NCE_TRY(nce_objective_value(context, &self->few, theta, &known));
    for (size_t t = 0; t < count; t++) {
        place(self, grid, t, theta);
        gains[t] = INFINITY;
        if (self->phase < self->size || t % PHASES == 0)
            NCE_TRY(nce_objective_value(context, &self->few, theta, &gains[t]));
        gains[t] = known - gains[t];
    }
    for (size_t peak = 0; peak < PEAKS; peak++) {
        const size_t t = nce_argmax(gains, count);
        place(self, grid, t, theta);
        for (size_t other = t - t % PHASES; other < t - t % PHASES + PHASES; other++)
            gains[other] = -INFINITY;
        NCE_TRY(climb(context, self, theta, known));
    }
    return NCE_OK;
}

/* All the slopes together, as far as that can be borne; and then each alone, and farther. */
static nce_status scan_slopes(nce_context *context, scan *self, const size_t *slopes, size_t count)
{
    const size_t reach = (size_t)((pow(MOST_POINTS, 1 / (double)count) - 1) / 2);
    double before = INFINITY;
    if (count > 1 && reach)
        NCE_TRY(scan_lattice(context, self, (lattice){slopes, count, reach}));
    for (size_t round = 0; round < MOST_ROUNDS && self->best->value < before; round++) {
        before = self->best->value;
        for (size_t a = 0; a < count; a++)
            NCE_TRY(scan_lattice(context, self, (lattice){slopes + a, 1, MOST_STEPS}));
    }
    return NCE_OK;
}

nce_status nce_try_frequencies(nce_context *context, const nce_problem *problem,
                               const nce_objective *objective, nce_candidate *best)
{
    const nce_definition *definition = &problem->density->component.definition,
                         *inner = nce_inner_of(definition);
    const nce_parameters *given = &definition->parameters;
    scan self = {*objective,   .size = given->count,
                 given->count, NULL,
                 given->start, objective,
                 best,         INFINITY,
                 true};
    size_t *slopes, count = 0;
    if (!inner->expression || !nce_is_regression(problem->density))
        return NCE_OK;
    NCE_NEW(context, self.rates, self.size);
    NCE_NEW(context, slopes, self.size);
    NCE_TRY(nce_source_thin(context, problem->data, SCANNED_ROWS, &self.rows));
    self.few.sources = &self.rows;
    self.few.watch = NULL;
    self.few.precision = 0.01;
    for (size_t at = 0; at <= inner->root; at++) {
        const nce_node node = inner->expression->nodes[at];
        if (node.kind == NCE_OPERATION && node.on_parameters &&
            (node.operation == NCE_SIN || node.operation == NCE_COS || node.operation == NCE_TAN))
            NCE_TRY(add_angle(context, *definition, node.a, &self));
    }
    for (size_t j = 0; j < self.size; j++)
        if (self.rates[j].spread > 0)
            slopes[count++] = j;
    const double first = best->value;
    if (count)
        NCE_TRY(scan_slopes(context, &self, slopes, count));
    if (self.is_linear && self.rival < best->value + CLEAR && !problem->neighbour)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "the likelihood has several maxima of about one height, far apart in a slope "
            "within a sine or a cosine, such as '%s'. The rows may have no such rhythm; "
            "or give the slope --bounds, or a start near the answer",
            given->names[*slopes]);
    if (best->value == first)
        return NCE_OK;
    NCE_TRY(nce_tidy(context, problem, &self.few, best->minimum.theta));
    NCE_TRY(nce_improve(context, objective, false, best));
    return nce_verify(context, problem, objective, best);
}

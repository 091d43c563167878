/* A user's C function as a model. Its second derivatives are differences of its scores, and those
 * may be differences too. Unless they come with every value, they are found only when they are
 * needed. */
#include "models/function.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

enum { MOST_TRIES = 5, CHECKED_ROWS = 1000 };
/* Relative steps. A difference of differences needs wider ones, or rounding would drown it. */
static const double FOR_SCORES = 1e-4, FOR_CURVATURE = 1e-5, FOR_BOTH = 1e-3;

/* What follows the scores of all sets in the work. */
typedef struct spare {
    double *centre, *out, *scores, *theta; /* of a call at another θ */
    double *ends, *unused, *moved;         /* of the two calls of a straddle */
} spare;

static spare spare_of(const nce_model *self, const nce_block *block, double *work)
{
    const size_t n = block->padded, all = self->size * n;
    double *a = work + self->sets * all, *b = a + 2 * n + 2 * all;
    return (spare){a, a + n, a + 2 * n, a + 2 * n + all, b, b + 2 * n, b + 2 * n + all};
}

static nce_status create(nce_context *context, nce_model *self)
{
    (void)context;
    self->size = self->definition.parameters.count;
    self->work = self->definition.has_no_scores ? 0 : 5 * self->size + 4;
    return NCE_OK;
}

static bool is_lazy(const nce_model *self)
{
    return self->definition.gradient || self->definition.differences ||
           self->definition.has_no_scores;
}

static void evaluate(const nce_model *self, const nce_block *block, const double *theta,
                     double *out, double *scores)
{
    self->definition.function(self->definition.user, theta, block->values, block->stride,
                              block->padded, out, self->definition.differences ? NULL : scores);
    nce_block_map_with(block, NCE_WHERE, out, out, 1);
}

/* How far the values at the centre lie from the chord between the ends, at most 1 for a row. */
static double mean_bend(const nce_block *block, const double *centre, const double *ends,
                        double share)
{
    double total = 0;
    for (size_t i = 0; i < block->rows; i++)
        if (isfinite(centre[i]))
            total +=
                fmin(1, fabs(ends[i] + share * (ends[block->padded + i] - ends[i]) - centre[i]));
    return total / (double)block->rows;
}

/* Two values of parameter j round its own and within its bounds, and log p̃ at both. The step is
 * relative, but shrinks while log p̃ bends over it, as it does for a location far from 0. A bend
 * that does not shrink with it is rounding. */
static void straddle(const nce_model *self, const nce_block *block, const double *theta, size_t j,
                     double step, const double *centre, const spare *room, double at[2])
{
    const nce_parameters *given = &self->definition.parameters;
    double width = step * fmax(fabs(theta[j]), 1e-2), wider = width, last = INFINITY;
    memcpy(room->moved, theta, self->size * sizeof *theta);
    for (size_t tries = 1;; tries++) {
        at[0] = fmax(theta[j] - width, given->lower[j]);
        at[1] = fmin(theta[j] + width, given->upper[j]);
        for (size_t end = 0; end < 2; end++) {
            room->moved[j] = at[end];
            evaluate(self, block, room->moved, room->ends + end * block->padded,
                     is_lazy(self) ? NULL : room->unused);
        }
        const double bend =
            mean_bend(block, centre, room->ends, (theta[j] - at[0]) / (at[1] - at[0]));
        if (bend < 50 * step * step || tries >= MOST_TRIES || at[0] == at[1])
            return;
        if (bend > last / 2 && bend < 0.5) {
            width = wider;
            tries = MOST_TRIES;
        } else {
            wider = width;
            last = bend;
            width = fmax(width * step / sqrt(bend), 1e-14 * fabs(theta[j]));
        }
    }
}

static void difference(const nce_model *self, const nce_block *block, const double *theta,
                       const double *centre, const spare *room, double *scores)
{
    const size_t n = block->padded;
    for (size_t j = 0; j < self->size; j++) {
        double at[2];
        straddle(self, block, theta, j, FOR_SCORES, centre, room, at);
        for (size_t i = 0; i < n; i++)
            scores[j * n + i] = (room->ends[n + i] - room->ends[i]) / (at[1] - at[0]);
    }
}

static void call(const nce_model *self, const nce_block *block, const double *theta, double *work,
                 double *out, double *scores)
{
    const size_t n = block->padded;
    const spare room = spare_of(self, block, work);
    evaluate(self, block, theta, out, scores);
    if (!self->order)
        return;
    if (self->definition.differences)
        difference(self, block, theta, out, &room, scores);
    for (size_t j = 0; j < self->size; j++)
        nce_block_map(block, NCE_FINITE, scores + j * n, scores + j * n);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    for (size_t s = 0; s < self->sets; s++, out += block->padded)
        if (is_lazy(self))
            evaluate(self, block, self->theta + s * self->stride, out, NULL);
        else
            call(self, block, self->theta + s * self->stride, work, out,
                 work + s * self->size * block->padded);
}

/* Leaves a set's scores where `forward` would. */
static const double *find_scores(const nce_model *self, const nce_block *block, double *work,
                                 size_t set)
{
    double *scores = work + set * self->size * block->padded;
    if (is_lazy(self))
        call(self, block, self->theta + set * self->stride, work,
             spare_of(self, block, work).centre, scores);
    return scores;
}

static void add_weighted(const nce_model *self, const nce_block *block, const double *scores,
                         const double *weights, double *sums)
{
    for (size_t j = 0; j < self->size; j++)
        sums[j] += block->kernels->dot(scores + j * block->padded, weights, block->padded);
}

/* A row with no density can spoil the user's gradient, but not the scores of the others. */
static bool add_own_gradient(const nce_model *self, const nce_block *block, double *work,
                             size_t set, const double *weights, double *gradient)
{
    const nce_definition *own = &self->definition;
    double *sums = own->has_no_scores
                       ? gradient
                       : memset(spare_of(self, block, work).moved, 0, self->size * sizeof *sums);
    own->gradient(own->user, self->theta + set * self->stride, block->values, block->stride,
                  block->padded, weights, sums);
    if (!own->has_no_scores && !isfinite(nce_dot(sums, sums, self->size)))
        return false;
    if (sums != gradient)
        nce_add_scaled(gradient, 1, sums, self->size);
    return true;
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    for (size_t s = 0; s < self->sets; s++, weights += block->padded, gradient += self->stride)
        if (!self->definition.gradient ||
            !add_own_gradient(self, block, work, s, weights, gradient))
            add_weighted(self, block, find_scores(self, block, work, s), weights, gradient);
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const size_t length = self->size * block->padded;
    for (size_t s = 0; s < self->sets; s++)
        memcpy(scores + s * self->stride * block->padded, find_scores(self, block, work, s),
               length * sizeof *work);
}

/* Leaves in the room's scores their derivative in parameter j. Its centre must hold log p̃. */
static void differentiate_scores(const nce_model *self, const nce_block *block, const double *theta,
                                 size_t j, double *work)
{
    const size_t length = self->size * block->padded;
    const spare room = spare_of(self, block, work);
    double at[2];
    straddle(self, block, theta, j, self->definition.differences ? FOR_BOTH : FOR_CURVATURE,
             room.centre, &room, at);
    memcpy(room.theta, theta, self->size * sizeof *theta);
    for (size_t end = 0; end < 2; end++) {
        room.theta[j] = at[end];
        call(self, block, room.theta, work, room.out, end ? room.unused : room.scores);
    }
    for (size_t i = 0; i < length; i++)
        room.scores[i] = at[0] < at[1] ? (room.unused[i] - room.scores[i]) / (at[1] - at[0]) : 0;
}

static void curvature(const nce_model *self, const nce_block *block, double *work,
                      const double *weights, double *hessian)
{
    const size_t side = self->sets * self->stride;
    const spare room = spare_of(self, block, work);
    for (size_t s = 0; s < self->sets; s++, hessian += self->stride * (side + 1)) {
        const double *theta = self->theta + s * self->stride;
        evaluate(self, block, theta, room.centre, room.unused);
        for (size_t j = 0; j < self->size; j++) {
            differentiate_scores(self, block, theta, j, work);
            add_weighted(self, block, room.scores, weights + s * block->padded, hessian + j * side);
        }
    }
}

static void value(const nce_model *self, const nce_block *block, double *work, double *out)
{
    evaluate(self, block, self->theta, out, is_lazy(self) ? NULL : work);
}

static void second_scores(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const spare room = spare_of(self, block, work);
    evaluate(self, block, self->theta, room.centre, room.unused);
    for (size_t j = 0; j < self->size; out += ++j * block->padded) {
        differentiate_scores(self, block, self->theta, j, work);
        memcpy(out, room.scores, (j + 1) * block->padded * sizeof *out);
    }
}

/* For each parameter: the rows at which its score is far from the difference; or all, if its
 * gradient is. */
static void count_wrong(const void *arguments, const nce_block *block, double *sums)
{
    const nce_model *self = arguments;
    const size_t n = block->padded;
    const spare room = spare_of(self, block, block->scratch);
    call(self, block, self->theta, block->scratch, room.centre, block->scratch);
    difference(self, block, self->theta, room.centre, &room, room.scores);
    for (size_t j = 0; j < self->size; j++) {
        const double *given = block->scratch + j * n, *found = room.scores + j * n;
        const double usual = sqrt(block->kernels->dot(given, given, n) / (double)n);
        for (size_t i = 0; i < block->rows; i++)
            sums[j] += fabs(given[i] - found[i]) > 0.02 * (fabs(found[i]) + usual) + 1e-8;
    }
    if (!self->definition.gradient)
        return;
    double *weights = room.out, *pulled = memset(room.theta, 0, self->size * sizeof *pulled);
    evaluate(self, block, self->theta, room.centre, NULL);
    for (size_t i = 0; i < n; i++)
        weights[i] = i < block->rows ? 1 + (double)(i % 3) : 0;
    const bool is_finite = add_own_gradient(self, block, block->scratch, 0, weights, pulled);
    for (size_t j = 0; is_finite && j < self->size; j++) {
        const double *found = room.scores + j * n,
                     size = sqrt((double)n * block->kernels->dot(found, found, n));
        if (fabs(pulled[j] - block->kernels->dot(found, weights, n)) > 0.02 * size + 1e-8)
            sums[j] += (double)block->rows;
    }
}

nce_status nce_find_wrong_score(nce_context *context, nce_model model, const double *theta,
                                const nce_source *rows, size_t *wrong)
{
    const nce_job job = {count_wrong, &model, model.size, model.work};
    nce_source few;
    double *counts;
    NCE_NEW(context, counts, model.size);
    NCE_TRY(nce_source_thin(context, rows, CHECKED_ROWS, &few));
    nce_model_load(&model, theta, 1, model.size);
    NCE_TRY(nce_run(context, &job, &few, 1, counts));
    *wrong = 0;
    while (*wrong < model.size && counts[*wrong] < 0.1 * (double)few.rows)
        ++*wrong;
    return NCE_OK;
}

const nce_family nce_function = {
    .name = "function",
    .blocks = {{NCE_USERS}},
    .create = create,
    .forward = forward,
    .gradient = gradient,
    .scores = scores,
    .curvature = curvature,
    .value = value,
    .second_scores = second_scores,
    .start = nce_start_near_given,
};

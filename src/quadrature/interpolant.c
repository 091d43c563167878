#include "quadrature/interpolant.h"

#include "core/linalg.h"

#include <string.h>

enum { FIRST_DEGREE = 4, FINEST = 64, FINEST_OF_TWO = 32, SPARED = 2 };
enum { STRETCHES = 32, ANCHORS = 256, FEWEST_ROWS = 2 * (FIRST_DEGREE + 1) + 8 };
enum { SCANNED = 60, STENCIL = 5, ROWS_FOR_A_PROBE = 16, PROBES = 64, ROUGH_PROBES = 8 };
static const double NEGLIGIBLE = 1e-3; /* of the tolerance */

static size_t finest(const nce_interpolant *self)
{
    return self->model->count == 1 ? FINEST : FINEST_OF_TWO;
}

static size_t count_nodes(const nce_interpolant *self)
{
    return (finest(self) + 1) * (self->model->count == 1 ? 1 : finest(self) + 1);
}

static size_t first_predictor(const nce_interpolant *self)
{
    return self->model->inner->cols - self->model->count;
}

nce_status nce_interpolants_new(nce_context *context, const nce_integrator *integrator,
                                size_t most_vectors, nce_interpolant **each)
{
    const nce_predictors *model = &integrator->model;
    bool serves = model->count >= 1 && model->count <= NCE_MOST_PREDICTORS &&
                  nce_responses(&integrator->space) == 1;
    for (size_t j = 1; j + model->count < model->inner->cols; j++)
        serves &= !integrator->is_read[j];
    *each = NULL;
    if (!serves)
        return NCE_OK;
    NCE_NEW(context, *each, context->threads);
    double *cosines;
    NCE_NEW(context, cosines, 2 * (size_t)FINEST);
    for (size_t t = 0; t < 2 * (size_t)FINEST; t++)
        cosines[t] = cos(M_PI * (double)t / FINEST);
    for (nce_interpolant *self = *each; self < *each + context->threads; self++) {
        *self = (nce_interpolant){model, context->kernels, .cosines = cosines};
        NCE_NEW(context, self->tolerances, most_vectors);
        NCE_NEW(context, self->theta, model->size);
        NCE_NEW(context, self->anchors,
                (1 + NCE_MOST_PREDICTORS) * (size_t)(ANCHORS + 2 * NCE_MOST_PREDICTORS));
        NCE_NEW(context, self->at_nodes, most_vectors * count_nodes(self));
        NCE_NEW(context, self->coefficients, (most_vectors + 1) * count_nodes(self));
        NCE_NEW(context, self->probes, 2 * (model->inner->cols + most_vectors) * NCE_AT_ONCE);
        NCE_NEW(context, self->batch, model->inner->cols * NCE_AT_ONCE);
        NCE_NEW(context, self->spare,
                (nce_max(model->work, 2 * FINEST + 4) + 2 * most_vectors) * NCE_AT_ONCE);
    }
    return NCE_OK;
}

static bool follow_theta(nce_interpolant *self)
{
    const nce_predictors *model = self->model;
    double *kept = self->theta;
    bool is_same = true;
    for (const nce_model *part = model->each; part <= model->inner; part++) {
        const size_t skipped = part == model->inner ? model->count : 0,
                     count = part->size - skipped;
        is_same &= memcmp(kept, part->theta + skipped, count * sizeof *kept) == 0;
        kept = (double *)memcpy(kept, part->theta + skipped, count * sizeof *kept) + count;
    }
    return is_same;
}

/* The first anchors are the rows with the least and the greatest of each predictor. */
static void meet_rows(nce_interpolant *self, const nce_block *rows, size_t every)
{
    const size_t count = self->model->count, width = 1 + count;
    for (size_t i = 0; i < rows->rows; i++) {
        double own[1 + NCE_MOST_PREDICTORS] = {nce_block_column(rows, 0)[i]};
        for (size_t a = 0; a < count; a++)
            own[1 + a] = nce_block_column(rows, first_predictor(self) + a)[i];
        for (size_t e = 0; e < 2 * count; e++) {
            double *extreme = self->anchors + e * width;
            if (e % 2 ? own[1 + e / 2] > extreme[1 + e / 2] : own[1 + e / 2] < extreme[1 + e / 2])
                memcpy(extreme, own, width * sizeof *own);
        }
        if (i % every == 0 && self->anchor_count < ANCHORS)
            memcpy(self->anchors + self->anchor_count++ * width, own, width * sizeof *own);
    }
}

/* The ranges are those of some stretches of rows, with the first and the last. */
bool nce_interpolant_renew(nce_interpolant *self, const nce_block *block, size_t purpose)
{
    const nce_source *source = block->source;
    const size_t count = self->model->count;
    if (follow_theta(self) && source->values == self->values && source->rows == self->rows &&
        purpose == self->purpose)
        return false;
    self->values = source->values;
    self->rows = source->rows;
    self->purpose = purpose;
    self->is_usable = false;
    self->half[0] = NAN;
    if (!source->values || source->layout != NCE_COLUMNS || source->only_for_jobs ||
        source->rows < FEWEST_ROWS)
        return false;
    const size_t whole = (source->rows + NCE_AT_ONCE - 1) / NCE_AT_ONCE,
                 stretches = nce_min(whole, STRETCHES);
    self->anchor_count = 2 * count;
    for (size_t e = 0; e < 2 * count; e++)
        self->anchors[e * (1 + count) + 1 + e / 2] = e % 2 ? -INFINITY : INFINITY;
    for (size_t s = 0; s < stretches; s++) {
        const size_t first = s * (whole - 1) / nce_max(1, stretches - 1) * NCE_AT_ONCE,
                     rows = nce_min(NCE_AT_ONCE, source->rows - first);
        const nce_block stretch = {source,
                                   self->kernels,
                                   first,
                                   rows,
                                   nce_padded(rows),
                                   first_predictor(self),
                                   .values = nce_source_column(source, 0) + first,
                                   source->stride};
        const nce_block inner = nce_predictors_apply(self->model, &stretch, self->spare);
        meet_rows(self, &inner, (stretches + 1) / 2);
    }
    bool is_finite = true;
    for (size_t a = 0; a < count; a++) {
        const double low = self->anchors[2 * a * (1 + count) + 1 + a],
                     high = self->anchors[(2 * a + 1) * (1 + count) + 1 + a];
        self->half[a] = (high - low) / 2;
        self->centre[a] = low + self->half[a];
        is_finite = is_finite && isfinite(self->half[a]);
    }
    return is_finite;
}

/* A node takes the response of the nearest anchor, where its quadrature will begin. */
static void put_node(const nce_interpolant *self, size_t at, const double *places)
{
    const size_t count = nce_min(self->model->count, NCE_MOST_PREDICTORS);
    double least = INFINITY;
    for (size_t a = 0; a < count; a++)
        self->batch[(first_predictor(self) + a) * NCE_AT_ONCE + at] =
            self->centre[a] + self->half[a] * places[a];
    self->batch[at] = NAN;
    for (const double *anchor = self->anchors;
         anchor < self->anchors + self->anchor_count * (1 + count); anchor += 1 + count) {
        double distance = 0;
        for (size_t a = 0; a < count; a++)
            distance += fabs(anchor[1 + a] - self->centre[a] - self->half[a] * places[a]) *
                        (count > 1 ? self->half[1 - a] + 1e-300 : 1);
        self->batch[at] = distance < least ? *anchor : self->batch[at];
        least = distance < least ? distance : least;
    }
}

static nce_rows close_batch(const nce_interpolant *self, size_t count)
{
    for (double *x = self->batch; x < self->batch + self->model->inner->cols * NCE_AT_ONCE;
         x += NCE_AT_ONCE)
        for (size_t i = count; i < nce_padded(count); i++)
            x[i] = x[count - 1];
    return (nce_rows){self->batch, count, NCE_AT_ONCE};
}

nce_rows nce_interpolant_corners(const nce_interpolant *self)
{
    for (size_t c = 0; c < 2 * self->model->count; c++)
        put_node(self, c, (double[]){c % 2 ? 1 : -1, c / 2 ? 1 : -1});
    return close_batch(self, 2 * self->model->count);
}

nce_rows nce_gather_nodes(const nce_interpolant *self, nce_rows rows, const size_t *which,
                          size_t count)
{
    for (size_t j = 0; j < self->model->inner->cols; j = j ? j + 1 : first_predictor(self))
        for (size_t t = 0; t < count; t++)
            self->batch[j * NCE_AT_ONCE + t] = rows.values[j * rows.stride + which[t]];
    return close_batch(self, count);
}

/* The steps between an axis's nodes, on the finest grid. A constant predictor has one node. */
static size_t step_of(const nce_interpolant *self, size_t degree)
{
    return degree ? finest(self) / degree : finest(self) + 1;
}

/* Finds the values at the nodes that `before` lacked. False if one is not finite. */
static bool add_nodes(nce_interpolant *self, const size_t *before, const nce_nodes *nodes)
{
    const size_t side = finest(self) + 1, total = count_nodes(self);
    size_t numbers[NCE_AT_ONCE], count = 0;
    bool are_finite = true;
    for (size_t node = 0; node < total && are_finite; node++) {
        const size_t places[] = {node % side, node / side};
        if (places[0] % step_of(self, self->degrees[0]) == 0 &&
            places[1] % step_of(self, self->degrees[1]) == 0 &&
            (!before || places[0] % step_of(self, before[0]) ||
             places[1] % step_of(self, before[1]))) {
            put_node(self, count,
                     (double[]){self->cosines[places[0] * FINEST / finest(self)],
                                self->cosines[places[1] * FINEST / finest(self)]});
            numbers[count++] = node;
        }
        if (!count || (count < NCE_AT_ONCE && node + 1 < total))
            continue;
        nodes->find(nodes, close_batch(self, count), self->spare, NCE_AT_ONCE);
        for (size_t v = 0; v < self->vectors; v++)
            for (size_t t = 0; t < count; t++)
                are_finite = isfinite(self->at_nodes[v * total + numbers[t]] =
                                          self->spare[v * NCE_AT_ONCE + t]) &&
                             are_finite;
        count = 0;
    }
    return are_finite;
}

/* The discrete cosine transform of the first kind, from values that lie so far apart. */
static void transform(const nce_interpolant *self, size_t degree, const double *values,
                      size_t apart, double *out, size_t out_apart)
{
    for (size_t k = 0; k <= degree; k++) {
        double total = degree ? (*values + values[degree * apart] * (k % 2 ? -1 : 1)) / 2 : *values;
        for (size_t i = 1, turn = degree ? k * FINEST / degree : 0; i < degree; i++)
            total += values[i * apart] * self->cosines[i * turn % (2 * (size_t)FINEST)];
        out[k * out_apart] = degree ? total * (k % degree ? 2 : 1) / (double)degree : total;
    }
}

/* Sets the coefficients and the terms that matter, and tells of each axis whether it needs more. */
static void expand(nce_interpolant *self, bool *lacks)
{
    const size_t side = finest(self) + 1, *degrees = self->degrees, apart = self->vectors * side;
    double *halfway = self->spare;
    for (size_t a = 0; a < NCE_MOST_PREDICTORS; a++) {
        lacks[a] = false;
        self->terms[a] = 1;
    }
    for (size_t v = 0; v < self->vectors; v++) {
        double *own = self->coefficients + v * side;
        for (size_t j = 0; j <= degrees[1]; j++)
            transform(self, degrees[0],
                      self->at_nodes + v * count_nodes(self) + j * step_of(self, degrees[1]) * side,
                      step_of(self, degrees[0]), halfway + j * side, 1);
        for (size_t k = 0; k <= degrees[0]; k++)
            transform(self, degrees[1], halfway + k, side, own + k, apart);
        for (size_t t = 0; t < (degrees[0] + 1) * (degrees[1] + 1); t++) {
            const size_t places[] = {t % (degrees[0] + 1), t / (degrees[0] + 1)};
            const double size = fabs(own[places[1] * apart + places[0]]);
            for (size_t a = 0;
                 a < NCE_MOST_PREDICTORS && !(size <= NEGLIGIBLE * self->tolerances[v]); a++) {
                lacks[a] |=
                    degrees[a] && places[a] + 2 > degrees[a] && !(size <= self->tolerances[v]);
                self->terms[a] = nce_max(self->terms[a], places[a] + 1);
            }
        }
    }
}

/* Where log p̃ is roughest in one of so many cells of the predictors' range, by its fourth
 * differences at the two responses in `ends`. Two predictors move together. */
static double roughest_place(const nce_interpolant *self, const nce_nodes *nodes,
                             const double *ends, size_t cell, size_t cells)
{
    const size_t length = SCANNED + STENCIL - 1;
    const double step = 2 / (double)(cells * SCANNED),
                 first = -1 + ((double)(cell * SCANNED) - 1.5) * step;
    for (size_t i = 0; i < 2 * length; i++) {
        self->batch[i] = ends[i / length];
        for (size_t a = 0; a < self->model->count; a++)
            self->batch[(first_predictor(self) + a) * NCE_AT_ONCE + i] =
                self->centre[a] + self->half[a] * (first + (double)(i % length) * step);
    }
    nce_integrate(nodes->integrator, nodes->thread, (nce_path){0}, close_batch(self, 2 * length), 0,
                  self->spare, NCE_AT_ONCE);
    double most = 0;
    size_t roughest = SCANNED / 2;
    for (size_t i = 0; i < 2 * (size_t)SCANNED; i++) {
        const double *f = self->spare + i / SCANNED * length + i % SCANNED,
                     size = fabs(f[0] - 4 * f[1] + 6 * f[2] - 4 * f[3] + f[4]);
        if (size > most && isfinite(size)) {
            most = size;
            roughest = i % SCANNED;
        }
    }
    return first + (double)(roughest + 2) * step;
}

static double *probes_of(const nce_interpolant *self, size_t set)
{
    return self->probes + set * (self->model->inner->cols + self->vectors) * NCE_AT_ONCE;
}

/* A peak may lie between the nodes. So the values are also found at two sets of probes: the
 * roughest place of each cell, and some anchors, which lie where the rows do. */
static void place_probes(const nce_interpolant *self, const nce_nodes *nodes, size_t count)
{
    const size_t width = 1 + self->model->count, size = self->model->inner->cols * NCE_AT_ONCE;
    double ends[2] = {INFINITY, -INFINITY}, places[NCE_AT_ONCE];
    for (size_t t = 0; t < self->anchor_count; t++) {
        ends[0] = fmin(ends[0], self->anchors[t * width]);
        ends[1] = fmax(ends[1], self->anchors[t * width]);
    }
    for (size_t t = 0; t < count; t++)
        places[t] = roughest_place(self, nodes, ends, t, count);
    for (size_t set = 0; set < 2; set++) {
        for (size_t t = 0; set == 0 && t < count; t++)
            put_node(self, t, (double[]){places[t], places[t]});
        for (size_t t = 0; set == 1 && t < count; t++) {
            const double *anchor =
                self->anchors + (2 * t + 1) * self->anchor_count / (2 * count) * width;
            for (size_t j = 0; j < width; j++)
                self->batch[(j ? first_predictor(self) + j - 1 : 0) * NCE_AT_ONCE + t] = anchor[j];
        }
        nodes->find(nodes, close_batch(self, count), probes_of(self, set) + size, NCE_AT_ONCE);
        memcpy(probes_of(self, set), self->batch, size * sizeof *self->batch);
    }
}

static bool meets_probes(const nce_interpolant *self, size_t count, double slack)
{
    bool meets = true, is_within[NCE_AT_ONCE];
    for (size_t set = 0; set < 2 && count; set++) {
        const double *rows = probes_of(self, set),
                     *exact = rows + self->model->inner->cols * NCE_AT_ONCE,
                     *found = nce_sum_series(self, (nce_rows){rows, count, NCE_AT_ONCE}, is_within);
        for (size_t v = 0; v < self->vectors; v++)
            for (size_t at = v * NCE_AT_ONCE; at < v * NCE_AT_ONCE + count; at++)
                meets &= fabs(found[at] - exact[at]) <=
                         slack * self->tolerances[v] + 1e-12 * fabs(exact[at]);
    }
    return meets;
}

void nce_interpolant_fit(nce_interpolant *self, const nce_nodes *nodes)
{
    size_t before[NCE_MOST_PREDICTORS], *degrees = self->degrees, probes = 0;
    bool lacks[NCE_MOST_PREDICTORS];
    for (size_t a = 0; a < NCE_MOST_PREDICTORS; a++)
        degrees[a] = a < self->model->count && self->half[a] > 0 ? FIRST_DEGREE : 0;
    for (const size_t *known = NULL; degrees[0] <= finest(self) && degrees[1] <= finest(self) &&
                                     SPARED * (degrees[0] + 1) * (degrees[1] + 1) <= self->rows &&
                                     add_nodes(self, known, nodes);
         known = before) {
        expand(self, lacks);
        const bool has_converged = !lacks[0] && !lacks[1];
        if (has_converged && !probes && (degrees[0] || degrees[1]))
            place_probes(self, nodes,
                         probes = nce_min(nodes->integrator->is_rough ? ROUGH_PROBES : PROBES,
                                          self->rows / ROWS_FOR_A_PROBE));
        if ((self->is_usable = has_converged && meets_probes(self, probes, nodes->slack)))
            return;
        for (size_t a = 0; a < NCE_MOST_PREDICTORS; a++)
            degrees[a] += (before[a] = degrees[a]) * (lacks[a] || has_converged);
    }
}

/* T₀ = 1, T₁ = x, and T_k = 2 x T_{k−1} − T_{k−2}. */
static void find_polynomials(const nce_interpolant *self, size_t axis, nce_rows rows,
                             double *restrict out, bool *is_within)
{
    const double *eta = rows.values + (first_predictor(self) + axis) * rows.stride,
                 centre = self->centre[axis],
                 scale = self->half[axis] > 0 ? 1 / self->half[axis] : 1e300;
    const size_t n = nce_padded(rows.count);
    double twice[NCE_AT_ONCE];
    for (size_t i = 0; i < n; i++) {
        const double x = (eta[i] - centre) * scale;
        const bool holds = fabs(x) <= 1 + 1e-12;
        is_within[i] = holds & (axis == 0 || is_within[i]);
        out[i] = 1;
        twice[i] = 2 * (out[NCE_AT_ONCE + i] = holds ? x : 0);
    }
    for (double *next = out + 2 * (size_t)NCE_AT_ONCE; next < out + self->terms[axis] * NCE_AT_ONCE;
         next += NCE_AT_ONCE)
        for (size_t i = 0; i < n; i++)
            next[i] = twice[i] * (next - NCE_AT_ONCE)[i] - (next - 2 * (size_t)NCE_AT_ONCE)[i];
}

const double *nce_sum_series(const nce_interpolant *self, nce_rows rows, bool *is_within)
{
    const size_t side = finest(self) + 1, n = nce_padded(rows.count);
    double *out = self->spare, *part = out + self->vectors * NCE_AT_ONCE,
           *first = part + self->vectors * NCE_AT_ONCE, *second = first + (side + 1) * NCE_AT_ONCE;
    for (size_t a = 0; a < self->model->count; a++)
        find_polynomials(self, a, rows, a ? second : first, is_within);
    for (size_t j = 0; j < self->terms[1]; j++) {
        self->kernels->doubles->combine(&(nce_product){
            self->vectors, n, self->terms[0], self->coefficients + j * self->vectors * side, first,
            j ? part : out, side, NCE_AT_ONCE, NCE_AT_ONCE});
        for (size_t v = 0; j && v < self->vectors; v++)
            self->kernels->multiply_add(out + v * NCE_AT_ONCE, part + v * NCE_AT_ONCE,
                                        second + j * NCE_AT_ONCE, n);
    }
    return out;
}

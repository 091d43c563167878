/* The quadratures of a group of rows run side by side, so that the model meets their points in long
 * blocks. */
#include "quadrature/interpolant.h"
#include "quadrature/level.h"

#include <string.h>

enum { USUAL_BLOCK = 256, USUAL_BATCH = 1024, USUAL_GROUP = 16, MOST_GROUP = 128 };
static const double MOST_NODES = 1e5, FAILED = 0.01;

bool nce_is_integrable(const nce_density *density)
{
    const nce_definition *inner = nce_inner_of(&density->component.definition);
    return !nce_is_built_in(&density->component) && !nce_is_surface(density->space.domains) &&
           inner->parameters.count <= NCE_MOST_INTEGRATED;
}

bool nce_is_jointly_integrable(const nce_density *density)
{
    double cost = 1;
    for (const nce_domain *one = density->space.domains;
         one < density->space.domains + nce_responses(&density->space); one++)
        cost *= nce_is_linear(one) ? 300
                : one->kind == NCE_CIRCLE
                    ? 40
                    : fmin(60, nce_is_binary(one) ? 4 : 3 + one->high - one->low);
    return cost <= MOST_NODES && nce_is_integrable(density);
}

static nce_status new_room(nce_context *context, const nce_integrator *self, size_t depth,
                           room *own)
{
    const nce_model *model = self->model.inner;
    const size_t vectors = nce_result_vectors(model->size, 2);
    if (depth == 0) { /* the model's results, and then its work */
        NCE_NEW(context, own->results,
                (vectors + model->work + nce_space_work(&self->space)) * self->block);
        return NCE_OK;
    }
    NCE_NEW(context, own->quadratures, self->group);
    NCE_NEW(context, own->rules, self->group);
    NCE_NEW(context, own->points, model->cols * self->batch);
    NCE_NEW(context, own->results, vectors * self->batch);
    NCE_NEW(context, own->own, vectors * self->batch);
    NCE_NEW(context, own->totals, vectors * self->batch);
    NCE_NEW(context, own->weights, 2 * self->batch);
    NCE_NEW(context, own->places, NCE_MOST_NODES_IN_RULE);
    NCE_NEW(context, own->node_weights, NCE_MOST_NODES_IN_RULE);
    NCE_NEW(context, own->centres, self->group * model->size);
    NCE_NEW(context, own->runs, self->group + 1);
    return NCE_OK;
}

nce_status nce_integrator_new(nce_context *context, const nce_density *density, size_t depth,
                              nce_integrator *self)
{
    const size_t responses = nce_responses(&density->space),
                 batch = nce_max(USUAL_BATCH, context->block_rows);
    *self = (nce_integrator){.space = density->space,
                             .block = context->block_rows ? context->block_rows : USUAL_BLOCK,
                             .batch = batch,
                             .group = batch > USUAL_BATCH ? MOST_GROUP : USUAL_GROUP,
                             .levels = depth + 1};
    NCE_TRY(nce_predictors_new(context, &density->component.definition, &self->model));
    const nce_model *inner = self->model.inner;
    NCE_NEW(context, self->rules, responses);
    NCE_NEW(context, self->is_read, inner->cols);
    NCE_NEW(context, self->rooms, context->threads * self->levels);
    for (size_t j = 0; j < responses; j++)
        self->rules[j] =
            (nce_rule){context->kernels, density->space.domains[j], depth > 1 ? 1e-5 : 1e-6};
    for (size_t j = 0; j < inner->cols; j++)
        self->is_read[j] = j < responses || !inner->definition.expression || self->space.inside;
    if (inner->definition.expression)
        nce_expression_mark_columns(inner->definition.expression, inner->cols, self->is_read);
    for (size_t j = 0; inner->definition.expression && j < responses; j++)
        NCE_TRY(nce_expression_has_period(context, inner->definition.expression, j,
                                          &self->rules[j].is_periodic));
    for (size_t r = 0; r < context->threads * self->levels; r++)
        NCE_TRY(new_room(context, self, r % self->levels, &self->rooms[r]));
    NCE_NEW(context, self->highest, context->threads * NCE_LANES);
    return nce_interpolants_new(context, self, nce_result_vectors(inner->size, 2), &self->series);
}

static level level_of(const nce_integrator *self, size_t thread, nce_path path)
{
    return (level){self,
                   self->model.inner,
                   thread,
                   self->batch,
                   path,
                   self->rules[path.first],
                   &self->rooms[thread * self->levels + path.count]};
}

static void evaluate_block(const level *self, const nce_block *block, int order, double *results)
{
    const nce_model *model = self->model;
    const size_t n = block->padded, q = model->size;
    double *work = results + nce_result_vectors(q, 2) * n, *second = results + (1 + q) * n;
    (order || !model->family->value ? model->family->forward : model->family->value)(model, block,
                                                                                     work, results);
    if (order > 0)
        model->family->scores(model, block, work, results + n);
    if (order > 1)
        model->family->second_scores(model, block, work, second);
    nce_space_cut(&self->integrator->space, block, work, results);
}

static void evaluate(const level *self, nce_rows rows, int order, double *out, size_t stride)
{
    const size_t most = self->integrator->block;
    order = order > 1 && !is_curved(self, 0) ? 1 : order;
    for (size_t first = 0; first < rows.count; first += most) {
        const size_t count = nce_min(most, rows.count - first), n = nce_padded(count);
        const nce_block block = {.kernels = self->rule.kernels,
                                 .rows = count,
                                 .padded = n,
                                 .cols = self->model->cols,
                                 .values = rows.values + first,
                                 .stride = rows.stride};
        evaluate_block(self, &block, order, self->room->results);
        for (size_t v = 0; v < nce_result_vectors(self->model->size, order); v++)
            memcpy(out + v * stride + first, self->room->results + v * n, count * sizeof *out);
    }
}

static void integrate(const level *self, nce_rows rows, int order, double *out, size_t stride);

/* Adds copies of a row to the batch, with these points in the column. */
static void add_points(const level *self, nce_rows rows, size_t row, const double *points,
                       size_t count)
{
    room *own = self->room;
    const nce_domain *domain = &self->rule.domain;
    const bool plain = domain->kind != NCE_BINARY && domain->kind != NCE_CIRCLE;
    for (size_t j = 0; j < self->model->cols; j++) {
        double *to = own->points + j * self->batch + own->used;
        const double value = rows.values[j * rows.stride + row];
        if (j == self->path.first && plain)
            memcpy(to, points, count * sizeof *to);
        else if (j == self->path.first)
            for (size_t i = 0; i < count; i++)
                to[i] = nce_value_of_point(domain, points[i]);
        else if (self->integrator->is_read[j])
            for (size_t i = 0; i < count; i++)
                to[i] = value;
    }
    own->runs[own->run_count++] = (run){row, own->used, count};
    own->used += count;
}

/* The padding repeats the last point. */
void nce_evaluate_batch(const level *self, int order)
{
    room *own = self->room;
    for (double *x = own->points; x < own->points + self->model->cols * self->batch;
         x += self->batch)
        for (size_t i = own->used; i < nce_padded(own->used); i++)
            x[i] = x[i - 1];
    const nce_path inner = {(self->path.first + 1) % nce_responses(&self->integrator->space),
                            self->path.count - 1};
    const level below = level_of(self->integrator, self->thread, inner);
    integrate(&below, (nce_rows){own->points, own->used, self->batch}, order, own->results,
              self->batch);
}

static void run_quadratures(const level *self, nce_rows group)
{
    room *own = self->room;
    for (size_t i = 0; i < group.count; i++) {
        const double value = group.values[self->path.first * group.stride + i];
        if (group.censored) {
            own->rules[i] = self->rule;
            own->rules[i].domain =
                nce_domain_beyond(self->rule.domain, value, (nce_censoring)group.censored[i]);
        }
        nce_quadrature_begin(&own->quadratures[i], group.censored ? &own->rules[i] : &self->rule,
                             value);
    }
    for (;;) {
        own->used = own->run_count = 0;
        for (size_t i = 0; i < group.count; i++) {
            const nce_quadrature *one = &own->quadratures[i];
            if (one->count && own->used + one->count <= self->batch)
                add_points(self, group, i, one->points, one->count);
        }
        if (!own->used)
            return;
        nce_evaluate_batch(self, 0);
        for (const run *part = own->runs; part < own->runs + own->run_count; part++)
            nce_quadrature_absorb(&own->quadratures[part->row], own->results + part->first);
    }
}

/* Scores are taken about those of the row's likeliest node, or rounding would drown their variance.
 */
static void add_moments(const level *self, run part, int order, double *out, size_t stride)
{
    room *own = self->room;
    const size_t q = self->model->size;
    const bool curved = is_curved(self, self->path.count - 1);
    const double *weights = own->weights + part.first;
    double *scores = own->results + self->batch + part.first,
           *centres = own->centres + part.row * q;
    for (size_t a = 0, v = q; a < q; a++) {
        double *score = scores + a * self->batch, total = 0;
        const double centre = centres[a] = *weights == 0 ? *score : centres[a];
#pragma omp simd reduction(+ : total)
        for (size_t i = 0; i < part.count; i++)
            total += weights[i] * (score[i] -= centre);
        out[(1 + a) * stride + part.row] += total;
        for (size_t b = 0; order > 1 && b <= a; b++, v++) {
            const double *other = scores + b * self->batch, *second = scores + v * self->batch;
            total = 0;
#pragma omp simd reduction(+ : total)
            for (size_t i = 0; i < part.count; i++)
                total += weights[i] * (score[i] * other[i] + (curved ? second[i] : 0));
            out[(1 + v) * stride + part.row] += total;
        }
    }
}

static void flush_moments(const level *self, int order, double *out, size_t stride)
{
    room *own = self->room;
    if (own->used)
        nce_evaluate_batch(self, order);
    for (size_t r = 0; r < own->run_count; r++)
        add_moments(self, own->runs[r], order, out, stride);
    own->used = own->run_count = 0;
}

/* ∂ log Z = E s, and ∂² log Z = E ∂s + Cov s. */
void nce_finish_moments(size_t q, int order, size_t count, double *out, size_t stride)
{
    for (size_t a = 0, v = 1 + q; order > 1 && a < q; a++)
        for (size_t b = 0; b <= a; b++, v++)
            for (size_t i = 0; i < count; i++)
                out[v * stride + i] -= out[(1 + a) * stride + i] * out[(1 + b) * stride + i];
}

static void differentiate(const level *self, nce_rows group, int order, double *out, size_t stride)
{
    room *own = self->room;
    const size_t q = self->model->size;
    for (size_t v = 1; v < nce_result_vectors(q, order); v++)
        memset(out + v * stride, 0, group.count * sizeof *out);
    for (size_t i = 0; i < group.count; i++) {
        const size_t count =
            nce_quadrature_nodes(&own->quadratures[i], own->places, own->node_weights);
        for (size_t done = 0, part; done < count; done += part) {
            part = nce_min(count - done, self->batch - own->used);
            memcpy(own->weights + own->used, own->node_weights + done, part * sizeof *out);
            add_points(self, group, i, own->places + done, part);
            if (own->used == self->batch)
                flush_moments(self, order, out, stride);
        }
    }
    flush_moments(self, order, out, stride);
    nce_finish_moments(q, order, group.count, out, stride);
    for (size_t i = 0; i < group.count; i++)
        for (size_t a = 0; a < q; a++)
            out[(1 + a) * stride + i] += isfinite(out[i]) ? own->centres[i * q + a] : 0;
}

static nce_rows group_at(const level *self, nce_rows rows, size_t first)
{
    return (nce_rows){rows.values + first, nce_min(self->integrator->group, rows.count - first),
                      rows.stride, rows.censored ? rows.censored + first : NULL};
}

static void integrate(const level *self, nce_rows rows, int order, double *out, size_t stride)
{
    if (!self->path.count) {
        evaluate(self, rows, order, out, stride);
        return;
    }
    if (16 * rows.count > self->integrator->block && rows.count <= self->batch && !rows.censored &&
        nce_sum_directly(self, rows, order, out, stride))
        return;
    for (size_t first = 0; first < rows.count; first += self->integrator->group) {
        const nce_rows group = group_at(self, rows, first);
        run_quadratures(self, group);
        for (size_t i = 0; i < group.count; i++) {
            const nce_quadrature *one = &self->room->quadratures[i];
            out[first + i] = self->is_outermost && one->error > FAILED ? NAN : one->log_z;
        }
        if (order > 0)
            differentiate(self, group, order, out + first, stride);
    }
}

void nce_integrate(const nce_integrator *self, size_t thread, nce_path path, nce_rows rows,
                   int order, double *out, size_t stride)
{
    level outermost = level_of(self, thread, path);
    outermost.is_outermost = true;
    for (size_t v = 1 + outermost.model->size; v < nce_result_vectors(outermost.model->size, order);
         v++)
        memset(out + v * stride, 0, rows.count * sizeof *out);
    integrate(&outermost, rows, order, out, stride);
}

void nce_visit_quadratures(const nce_integrator *self, size_t thread, nce_path path, nce_rows rows,
                           nce_visitor visitor)
{
    level outermost = level_of(self, thread, path);
    outermost.rule.fine = visitor.fine;
    for (size_t first = 0; first < rows.count; first += self->group) {
        const nce_rows group = group_at(&outermost, rows, first);
        run_quadratures(&outermost, group);
        for (size_t i = 0; i < group.count; i++)
            visitor.visit(visitor.state, first + i, &outermost.room->quadratures[i]);
    }
}

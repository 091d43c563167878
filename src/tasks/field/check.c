/* The check of fit ranks the data among the model's own simulations, by the summary in which each
 * is farthest out. The fit has matched the scores, so what those
 * explain of a summary is taken out first. It also leaves what the plot shows. */
#include "core/linalg.h"
#include "stats/distributions.h"
#include "tasks/field/field.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SIMULATIONS = 200, FEWEST = 24, FEWEST_IF_SMALL = 100, SMALL = 1000 };
static const double WORK = 2e8, SUMMARY_COST = 300; /* nanoseconds; the second for each unit */

/* A grid's first coordinate runs up the page, unless it may be x, col, east or longitude. */
static nce_status find_axes(nce_context *context, const nce_field_task *self, size_t columns[2],
                            size_t *count)
{
    const char **names;
    *count = 0;
    NCE_TRY(self->options.neighbours ? nce_split(context, self->options.neighbours, &names, count)
                                     : NCE_OK);
    for (size_t a = 0; *count == 2 && a < 2; a++)
        NCE_TRY(nce_table_find(context, self->input.table, names[a ^ !strchr("xXcCeElL", **names)],
                               columns + a));
    return NCE_OK;
}

static nce_status put_map(nce_context *context, const nce_field_task *self,
                          const nce_field_chain *chain, const char *key)
{
    const nce_lattice *lattice = (const nce_lattice *)self->solution.field;
    const nce_point_chain *state = (const nce_point_chain *)chain;
    const size_t count = self->is_pattern ? state->count : lattice->rows.rows;
    size_t columns[2], axes;
    double(*map)[3];
    char room[NCE_LABEL_ROOM];
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, map, count);
    NCE_TRY(find_axes(context, self, columns, &axes));
    for (size_t i = 0; self->is_pattern && i < count; i++) {
        const nce_point *point =
            nce_points_of((const nce_pattern *)self->solution.field, state) + i;
        memcpy(map[i], (double[]){point->x, point->y, point->mark}, sizeof *map);
    }
    for (size_t i = 0; !self->is_pattern && i < count; i++)
        map[i][1] = map[i][2] = chain->holds_data && nce_cell_is_gap(lattice, i)
                                    ? NAN
                                    : nce_cell_value(lattice, chain, i);
    for (size_t i = 0; !self->is_pattern && i < count; i++) {
        double seen = 0;
        for (size_t e = lattice->starts[i]; axes != 2 && e < lattice->starts[i + 1]; e++)
            if (!isnan(map[lattice->others[e]][2]))
                map[i][0] += (map[lattice->others[e]][2] - map[i][0]) / ++seen;
        map[i][0] = seen > 0 ? map[i][0] : NAN;
        for (size_t a = 0; axes == 2 && a < 2; a++)
            map[i][a] = nce_table_value(self->input.table, self->rows.kept[i], columns[a]);
    }
    NCE_TRY(nce_put_matrix(context, key, *map, count, 3));
    for (size_t a = 0; chain->holds_data && axes == 2 && a < 2; a++)
        NCE_TRY(nce_append_text(context, nce_key_map_axes,
                                nce_table_label(self->input.table, columns[a], room)));
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_map_field(nce_context *context, const nce_field_task *self)
{
    return put_map(context, self, nce_chain_of(&self->solution.data, 0), nce_key_data_map);
}

static void see(const nce_field *field, const nce_field_chain *chain, double *scratch,
                double *values)
{
    field->kind->score(field, chain, scratch, values);
    field->kind->summarize(field, chain, scratch, values + 1 + field->terms.own.size);
}

/* The simulations' rows, and last the data's. */
typedef struct panel {
    size_t count, width, scores;
    double *rows;
} panel;

static nce_status put_envelope(nce_context *context, const nce_pattern *pattern, const panel *self)
{
    const size_t count = self->count - 1, tail = (count + 1) / 40 - (count >= 39);
    double envelope[NCE_RADII][5], *values;
    NCE_NEW(context, values, self->count);
    for (size_t r = 0; r < NCE_RADII; r++) {
        double mean = 0;
        for (size_t i = 0; i <= count; i++) {
            values[i] = self->rows[i * self->width + 1 + self->scores + r];
            mean += i < count ? values[i] / (double)count : 0;
        }
        qsort(values, count, sizeof *values, nce_compare_doubles);
        memcpy(envelope[r],
               (double[]){nce_summary_radius(pattern) * (double)(r + 1) / NCE_RADII, values[count],
                          values[tail], mean, values[count - 1 - tail]},
               sizeof *envelope);
    }
    return nce_put_matrix(context, nce_key_envelope, *envelope, NCE_RADII, 5);
}

/* Gives a column less its parts along some orthonormal ones, at unit length. False if none is left.
 */
static bool find_rest(const panel *self, size_t column, const double *basis, size_t rank,
                      double *rest)
{
    const size_t n = self->count;
    for (size_t i = 0; i < n; i++)
        rest[i] = self->rows[i * self->width + column] - self->rows[column];
    const double whole = nce_dot(rest, rest, n);
    for (const double *axis = basis; axis < basis + rank * n; axis += n)
        nce_add_scaled(rest, -nce_dot(rest, axis, n), axis, n);
    const double square = nce_dot(rest, rest, n);
    nce_scale(rest, 1 / sqrt(square), n);
    return square > 1e-12 * whole;
}

/* Large data have few simulations and normal summaries, so beyond the last rank a t serves. */
static nce_status rank_data(nce_context *context, const nce_field *field, const panel *self)
{
    const size_t n = self->count, data = n - 1;
    double *basis, *rest, *farthest, *spreads, as_far = 0, own = 0;
    size_t rank = 1, worst = 0;
    NCE_NEW(context, basis, (2 + self->scores) * n);
    NCE_NEW(context, rest, n);
    NCE_NEW(context, farthest, n);
    NCE_NEW(context, spreads, n);
    for (size_t i = 0; i < n; i++)
        basis[i] = 1 / sqrt((double)n);
    for (size_t j = 0; j < self->scores && 4 * self->scores < n; j++)
        rank += find_rest(self, 1 + j, basis, rank, basis + rank * n);
    for (size_t t = 0; t < rank * n; t++)
        spreads[t % n] += 1 / (double)rank - basis[t] * basis[t];
    for (size_t s = 0; s < field->summaries; s++) {
        if (!find_rest(self, 1 + self->scores + s, basis, rank, rest))
            continue;
        for (size_t i = 0; i < n; i++)
            farthest[i] = fmax(farthest[i], spreads[i] > 1e-6 ? rest[i] * rest[i] / spreads[i] : 0);
        worst = fabs(rest[data]) > fabs(own) ? s : worst;
        own = fabs(rest[data]) > fabs(own) ? rest[data] : own;
    }
    for (size_t i = 0; i < n; i++)
        as_far += farthest[i] >= farthest[data] * (1 - 1e-9);
    const double df = (double)(n - rank - 1), share = fmin(farthest[data], 1 - 1e-15),
                 tail = (double)field->summaries * nce_wald_tail(df * share / (1 - share), 1, df);
    const char *remark = field->kind->describe(context, field, worst, own > 0);
    NCE_TRY(remark ? nce_put_text(context, nce_key_check_remark, remark) : NCE_ERROR_MEMORY);
    NCE_TRY(nce_put_number(context, nce_key_simulations, (double)data));
    return nce_put_number(
        context, nce_key_check_p,
        fmin(as_far / (double)n, as_far == 1 && field->units >= SMALL ? tail : 1));
}

nce_status nce_check_field(nce_context *context, const nce_field_task *self)
{
    const nce_field_solution *solution = &self->solution;
    const nce_field *field = solution->field;
    const size_t m = field->terms.own.size, chains = solution->chains.count,
                 every = field->is_exact ? 1 : 2 * solution->relaxation;
    const double affordable =
        WORK / (nce_sweep_cost(field) * (double)every + SUMMARY_COST * (double)field->units);
    const size_t wanted = (size_t)fmax(field->units < SMALL ? FEWEST_IF_SMALL : FEWEST,
                                       fmin(affordable, MOST_SIMULATIONS)),
                 draws = (wanted + chains - 1) / chains;
    panel all = {draws * chains + 1, 1 + m + field->summaries, m};
    nce_field_chains data = solution->data;
    data.count = 1;
    NCE_NEW(context, all.rows, all.count * all.width);
    NCE_TRY(nce_context_progress(context, "checking the fit", 0));
    NCE_TRY(nce_walk_field(context, &solution->chains,
                           (nce_field_walk){0, draws, every, see, all.rows, all.width}));
    NCE_TRY(nce_walk_field(context, &data,
                           (nce_field_walk){0, 1, field->has_gaps ? every : 1, see,
                                            all.rows + (all.count - 1) * all.width, all.width}));
    for (size_t c = 0; c < chains; c++)
        if (nce_chain_of(&solution->chains, c)->ran_off)
            return nce_refuse_field_without_z(context, field);
    NCE_TRY(put_map(context, self, nce_chain_of(&solution->chains, 0), nce_key_simulated_map));
    NCE_TRY(self->is_pattern ? put_envelope(context, (const nce_pattern *)field, &all) : NCE_OK);
    return rank_data(context, field, &all);
}

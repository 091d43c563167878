/* Each point against dummy points, by their conditional intensities. That is NCE, and the logistic
 * likelihood of Baddeley, Coeurjolly, Rubak and Waagepetersen (2014). With no interaction, the
 * pixels take the dummies' place, and it is the likelihood. */
#include "core/linalg.h"
#include "fields/pattern.h"

#include <string.h>

enum { DUMMIES = 2048, FINAL_DUMMIES = 1 << 18, FOR_EACH = 3, FINALLY_FOR_EACH = 16 };
/* The steps of a sequence that fills the square evenly: the plastic number's inverse powers. */
static const double EVEN_STEPS[] = {0.7548776662466927, 0.5698402909980532};

typedef struct pairing {
    const nce_pattern *pattern;
    nce_term_rows rows;
    size_t count, ends[NCE_TERM_ROWS][2];
    double *sums, *of_each;
} pairing;

static void flush(pairing *self)
{
    const size_t width = 1 + self->rows.model->size, fixed = self->pattern->fixed;
    nce_term_evaluate(&self->rows, self->count, true);
    for (size_t t = 0; t < self->count; t++)
        for (size_t j = 0; j < width; j++) {
            const double value = self->rows.values[j * self->rows.stride + t];
            for (size_t side = 0; self->of_each && side < 2; side++)
                if (self->ends[t][side] >= fixed)
                    self->of_each[(self->ends[t][side] - fixed) * width + j] += value;
            if (!self->of_each)
                self->sums[j] += value;
        }
    self->count = 0;
}

/* The data's pairs meet the formula itself, since rounded places put many on the edges of bins. */
static void add_pair(pairing *self, size_t first, size_t second, double square)
{
    const nce_pattern *pattern = self->pattern;
    for (size_t side = 0; side < 2; side++) {
        self->ends[self->count][side] = side ? second : first;
        nce_term_put(&self->rows, self->count, side, &pattern->rows,
                     pattern->data[side ? second : first].mark, NULL);
        self->rows.columns[(side * pattern->rows.cols + pattern->distance) * NCE_TERM_ROWS +
                           self->count] = sqrt(square);
    }
    if (++self->count == NCE_TERM_ROWS)
        flush(self);
}

/* Adds the value and the gradient of what a point adds to the data's others. */
static void add_effect(const nce_pattern *self, const nce_point *point, bool is_own,
                       nce_nearby *nearby, double *sums)
{
    const size_t width = 1 + self->field.terms.own.size;
    const nce_effect effect = nce_weigh_point(self, self->seen, point, is_own, nearby);
    if (effect.statistic != 0)
        nce_add_scaled(sums, effect.statistic, self->pair, width);
    for (size_t t = 0; self->pair_rows > 1 && t < nearby->count; t++)
        nce_add_scaled(sums, 1,
                       self->pair + width * nce_pair_row(self, point, self->data + nearby->found[t],
                                                         nearby->squares[t]),
                       width);
}

nce_status nce_add_data_pairs(nce_context *context, const nce_pattern *self, double *sums,
                              double *of_each)
{
    const nce_field_terms *terms = &self->field.terms;
    const nce_point *points = nce_points_of(self, self->seen);
    const size_t width = 1 + terms->own.size;
    double *scratch;
    for (size_t row = 0; self->bins == 1 && !of_each && row < self->pair_rows; row++)
        if (nce_tallies_of(self->seen)[row] != 0)
            nce_add_scaled(sums, nce_tallies_of(self->seen)[row], self->pair + row * width, width);
    if (self->bins == 1 && !of_each)
        return NCE_OK;
    NCE_NEW(context, scratch, terms->scratch + self->field.scratch);
    pairing pairs = {self, nce_term_rows_in(terms, &terms->pair, scratch), .sums = sums, of_each};
    nce_nearby nearby = nce_nearby_in(self, scratch + terms->scratch);
    for (size_t i = self->fixed; i < self->seen->count; i++) {
        NCE_TRY(i % 1024 ? NCE_OK : nce_poll(context, 0));
        if (self->bins == 1) {
            add_effect(self, points + i, true, &nearby, of_each + (i - self->fixed) * width);
            continue;
        }
        nce_find_nearby(self, self->seen, points + i, self->range, &nearby);
        for (size_t t = 0; t < nearby.count; t++)
            if (nearby.found[t] < i)
                add_pair(&pairs, i, nearby.found[t], nearby.squares[t]);
    }
    if (pairs.count)
        flush(&pairs);
    return NCE_OK;
}

static nce_status begin_rows(nce_context *context, size_t most, size_t cols, nce_source *rows)
{
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, most, cols, rows));
    NCE_NEW(context, rows->offset, nce_padded(most));
    rows->rows = 0;
    return NCE_OK;
}

/* `level` is the log of the dummies' intensity. One that is impossible costs nothing. */
static void add_row(nce_source *rows, const double *effect, double level)
{
    if (*effect == -INFINITY && !rows->is_data)
        return;
    for (size_t j = 0; j < rows->cols; j++)
        nce_source_column(rows, j)[rows->rows] = effect[1 + j];
    rows->offset[rows->rows++] = level - *effect;
}

/* One falls in each of `count` equal parts of the sites' area. */
static nce_status add_dummies(nce_context *context, const nce_pattern *self, size_t count,
                              nce_source *rows, double *level)
{
    const size_t width = 1 + rows->cols;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_NOISE, 0);
    double *scratch, *effect, total = 0, passed = 0,
                              shares[] = {nce_random_uniform(&random), nce_random_uniform(&random)};
    NCE_NEW(context, scratch, self->field.scratch);
    NCE_NEW(context, effect, width);
    nce_nearby nearby = nce_nearby_in(self, scratch);
    for (const nce_pixel *pixel = self->pixels; pixel < self->pixels + self->sites / self->marks;
         pixel++)
        total += pixel->size[0] * pixel->size[1] * (double)self->marks;
    *level = log((double)count / total);
    for (size_t t = 0, site = 0; t < count; t++) {
        const double at = ((double)t + nce_random_uniform(&random)) / (double)count * total;
        const nce_pixel *pixel = self->pixels + site / self->marks;
        for (; site + 1 < self->sites && passed + pixel->size[0] * pixel->size[1] < at;
             pixel = self->pixels + ++site / self->marks)
            passed += pixel->size[0] * pixel->size[1];
        for (size_t axis = 0; axis < 2; axis++)
            shares[axis] += EVEN_STEPS[axis] - (shares[axis] + EVEN_STEPS[axis] >= 1);
        const nce_point dummy = {pixel->low[0] + shares[0] * pixel->size[0],
                                 pixel->low[1] + shares[1] * pixel->size[1],
                                 .mark = (uint32_t)(site % self->marks)};
        NCE_TRY(t % 1024 ? NCE_OK : nce_poll(context, 0));
        if (!nce_region_holds(&self->region, dummy.x, dummy.y))
            continue;
        add_effect(self, &dummy, false, &nearby,
                   memcpy(effect, self->own + site * width, width * sizeof *effect));
        add_row(rows, effect, *level);
    }
    return NCE_OK;
}

nce_status nce_contrast_points(nce_context *context, const nce_field *field, bool is_final,
                               nce_field_contrast *contrast)
{
    const nce_pattern *self = (const nce_pattern *)field;
    const size_t m = field->terms.own.size,
                 count = field->is_exact ? self->sites
                         : is_final      ? nce_max(FINAL_DUMMIES, FINALLY_FOR_EACH * self->observed)
                                    : nce_max(DUMMIES * self->marks, FOR_EACH * self->observed);
    nce_source *data = contrast->sources, *noise = data + 1;
    double *effects, level = 0;
    *contrast =
        (nce_field_contrast){field->is_exact ? &nce_likelihood : &nce_contrastive, .count = 2};
    NCE_TRY(begin_rows(context, self->observed, m, data));
    NCE_TRY(begin_rows(context, count, m, noise));
    NCE_NEW(context, effects, self->observed * (1 + m));
    data->is_data = true;
    for (size_t s = 0; field->is_exact && s < self->sites; s++)
        add_row(noise, self->own + s * (1 + m), -log(self->pixels[s / self->marks].area));
    NCE_TRY(field->is_exact ? NCE_OK : add_dummies(context, self, count, noise, &level));
    memcpy(effects, self->own + self->sites * (1 + m), self->observed * (1 + m) * sizeof *effects);
    NCE_TRY(nce_add_data_pairs(context, self, NULL, effects));
    for (size_t i = 0; i < self->observed; i++)
        add_row(data, effects + i * (1 + m), level);
    return NCE_OK;
}

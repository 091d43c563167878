/* A textbook writes a censored row's likelihood as a tail's probability, which would be normalized
 * into another model. It shows in that, as the response moves, the formula for one value of a
 * column changes by as much as the formula for the other is. A factor that holds no parameter may
 * be missing. */
#include "core/linalg.h"
#include "tasks/fit/fit.h"

#include <string.h>

/* For each value of the column, the response at, just below and just above a row's. */
enum { ROWS = 12, VARIANTS = 6, POINTS = 3 };
static const double SAME = 1e-4, STEP = 1e-4; /* in nats, and in a location */

/* Two kinds of rows, by their values of one column. */
typedef struct contrast {
    size_t response, column;
    size_t rows[2];
} contrast;

/* Whether a column follows from which of the two values the other has, as a flag's complement does.
 */
static bool follows(const nce_source *data, contrast kinds, size_t other)
{
    const double *x = nce_source_column(data, kinds.column), *y = nce_source_column(data, other);
    size_t alike = 0;
    for (size_t t = 0, i = 0; t < 2 * data->rows; i = ++t / 2) {
        if (x[i] == x[kinds.rows[t % 2]] && y[i] != y[kinds.rows[t % 2]])
            return false;
        alike += x[i] == x[kinds.rows[t % 2]];
    }
    return other == kinds.column || 2 * alike > data->rows;
}

/* Gives the formula for all the variants, at each of some points near the start. Their responses
 * are small too, since the start may not suit the data's units. */
static nce_status evaluate(nce_context *context, const nce_fit_input *input, contrast kinds,
                           nce_source out[POINTS])
{
    const size_t response = kinds.response;
    const nce_domain *domain = &input->density.space.domains[response];
    nce_model model = input->density.component;
    size_t picked[ROWS * VARIANTS] = {0};
    nce_source rows;
    double *theta;
    NCE_NEW(context, theta, model.size);
    NCE_TRY(nce_source_gather(context, &input->data, picked, NCE_LENGTH(picked), &rows));
    for (size_t j = 0; j < rows.cols; j++)
        for (size_t i = follows(&input->data, kinds, j) ? 0 : rows.rows; i < rows.rows; i++)
            nce_source_column(&rows, j)[i] =
                nce_source_column(&input->data, j)[kinds.rows[i / 3 % 2]];
    for (size_t i = 0; i < rows.rows; i++) {
        const size_t row = i / VARIANTS;
        const double seen =
                         nce_source_column(&input->data, response)[row * input->data.rows / ROWS],
                     small =
                         domain->kind == NCE_COUNT ? (double)row / 2 + 1 : (double)(row + 1) / ROWS,
                     y = row % 2 ? seen : small,
                     step = domain->kind == NCE_COUNT ? 1 : 1e-5 * fmax(fabs(y), 1e-3);
        nce_source_column(&rows, response)[i] = y + step * (double[]){0, -1, 1}[i % 3];
    }
    const nce_parameters *given = &model.definition.parameters;
    for (size_t p = 0; p < POINTS; p++) {
        for (size_t j = 0; j < model.size; j++)
            theta[j] = given->is_slope[j]
                           ? 0
                           : given->start[j] + (given->start[j] != 0 ? given->start[j] : 1) *
                                                   (double)p / (double)(j % 5 + 5);
        nce_model_load(&model, theta, 1, model.size);
        NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows.rows, 1, &out[p]));
        NCE_TRY(nce_store_outputs(context, &model, &rows, &out[p]));
    }
    return NCE_OK;
}

/* The log ratio of the tail's change between two variants to the other value's density. */
static double find_gap(const nce_source *out, size_t row, size_t tail, size_t from, size_t to)
{
    const double *all = nce_source_column(out, 0) + row * VARIANTS, *own = all + 3 * tail;
    return own[from] + log(fabs(expm1(own[to] - own[from]))) - all[3 - 3 * tail];
}

/* Whether that is the same at every point in several rows, while the two values' formulas differ by
 * more. Returns 1 for an upper tail, −1 for a lower one, and else 0. */
static int find_tail(const nce_source out[POINTS], size_t tail, size_t from, size_t to)
{
    int agreeing = 0, falling = 0;
    for (size_t row = 0; row < ROWS; row++) {
        double change = 0, difference = 0;
        const double *first = nce_source_column(out, 0) + row * VARIANTS;
        for (size_t p = 1; p < POINTS; p++) {
            const double *own = nce_source_column(out + p, 0) + row * VARIANTS;
            change +=
                fabs(find_gap(out + p, row, tail, from, to) - find_gap(out, row, tail, from, to));
            difference += fabs(own[0] - own[3] - (first[0] - first[3]));
        }
        agreeing += change < SAME && difference > 100 * SAME;
        falling += change < SAME ? (first[3 * tail + 2] < first[3 * tail + 1] ? 1 : -1) : 0;
    }
    return agreeing < ROWS / 3 ? 0 : falling > 0 ? 1 : -1;
}

static nce_status check_contrast(nce_context *context, const nce_fit_input *input, contrast kinds)
{
    nce_source out[POINTS];
    NCE_TRY(evaluate(context, input, kinds, out));
    const char *name = input->density.columns[kinds.column];
    const double *x = nce_source_column(&input->data, kinds.column);
    for (size_t t = 0; t < 6; t++) {
        const int side =
            find_tail(out, t % 2, (size_t[]){1, 0, 1}[t / 2], (size_t[]){2, 2, 0}[t / 2]);
        if (side)
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "where '%s' is %g the formula is a density of '%s', and where it is %g, "
                "the probability of that density's tail. Normalizing it would give another "
                "model. Write the density alone, and give --%s-censored='%s==%g' or the like",
                name, x[kinds.rows[1 - t % 2]], input->density.columns[kinds.response],
                x[kinds.rows[t % 2]], side > 0 ? "right" : "left", name, x[kinds.rows[t % 2]]);
    }
    return NCE_OK;
}

/* Its least value is set against its greatest, and against the next. */
static nce_status check_column(nce_context *context, const nce_fit_input *input, size_t response,
                               size_t column)
{
    const double *x = nce_source_column(&input->data, column);
    const size_t greatest = nce_argmax(x, input->data.rows);
    size_t least = greatest, next = greatest;
    for (size_t i = 0; i < input->data.rows; i++) {
        next = x[i] < x[least] ? least : x[i] > x[least] && x[i] < x[next] ? i : next;
        least = x[i] < x[least] ? i : least;
    }
    if (column == response || least == greatest)
        return NCE_OK;
    NCE_TRY(check_contrast(context, input, (contrast){response, column, {least, greatest}}));
    return next == greatest
               ? NCE_OK
               : check_contrast(context, input, (contrast){response, column, {least, next}});
}

/* The log of the point mass's slope in parameter j, over the density beside it. */
static nce_status find_slope(nce_context *context, nce_model *model, const nce_source *rows,
                             size_t j, double at, double *gap)
{
    double *theta, values[3][2];
    nce_source out;
    NCE_NEW(context, theta, model->size);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, 2, 1, &out));
    for (size_t k = 0; k < model->size; k++) /* a missing log(s) does not show at s = 1 */
        theta[k] = 1.3 * model->definition.parameters.start[k];
    for (size_t v = 0; v < 3; v++) {
        theta[j] = at + ((double)v - 1) * STEP;
        nce_model_load(model, theta, 1, model->size);
        NCE_TRY(nce_store_outputs(context, model, rows, &out));
        memcpy(values[v], out.values, sizeof values[v]);
    }
    *gap = values[0][0] + log(fabs(expm1(values[2][0] - values[0][0])) / (2 * STEP)) - values[1][1];
    return NCE_OK;
}

/* Tobit's point mass grows with a location as fast as the density beside it is high. The two add up
 * to 1 only if that density has all its constants, and the domain ends there. */
static nce_status check_point_mass(nce_context *context, const nce_fit_input *input, double atom)
{
    const nce_domain *domain = input->density.space.domains;
    nce_model model = input->density.component;
    nce_source rows;
    double low, high, gaps[POINTS];
    nce_source_range(&input->data, 0, &low, &high);
    const bool is_left = atom <= low;
    NCE_TRY(nce_source_gather(context, &input->data, (size_t[2]){0}, 2, &rows));
    nce_source_column(&rows, 0)[0] = atom;
    nce_source_column(&rows, 0)[1] = atom + (is_left ? 1 : -1) * 1e-12 * fmax(1, fabs(atom));
    for (size_t j = 0; j < model.size && (is_left || atom >= high); j++) {
        if (model.definition.parameters.is_slope[j])
            continue;
        for (size_t p = 0; p < POINTS; p++)
            NCE_TRY(find_slope(context, &model, &rows, j, atom + 0.4 * (double)p - 0.3, &gaps[p]));
        if (fabs(gaps[1] - gaps[0]) + fabs(gaps[2] - gaps[0]) < SAME &&
            (fabs(*gaps) > SAME || atom != (is_left ? domain->low : domain->high)))
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "at %g the formula is the probability of its own density's tail, and "
                            "normalizing it would give another model. Write the density alone, and "
                            "give --%s-censored='%s%s%g'",
                            atom, is_left ? "left" : "right", *input->density.columns,
                            is_left ? "<=" : ">=", atom);
    }
    return NCE_OK;
}

nce_status nce_refuse_censoring_by_hand(nce_context *context, const nce_fit_input *input)
{
    const nce_space *space = &input->density.space;
    const nce_definition *inner = nce_inner_of(&input->density.component.definition);
    bool *is_read;
    if (input->options->model || nce_responses(space) > 2)
        return NCE_OK;
    NCE_NEW(context, is_read, inner->cols);
    if (inner->expression)
        nce_expression_mark_columns(inner->expression, inner->cols, is_read);
    for (size_t y = 0; y < nce_responses(space); y++)
        for (size_t j = 0; j < space->cols; j++)
            if ((is_read[j] || !inner->expression) &&
                (nce_is_linear(&space->domains[y]) || space->domains[y].kind == NCE_COUNT))
                NCE_TRY(check_column(context, input, y, j));
    for (size_t a = 0; a < space->domains->atom_count; a++)
        NCE_TRY(check_point_mass(context, input, space->domains->atoms[a]));
    return NCE_OK;
}

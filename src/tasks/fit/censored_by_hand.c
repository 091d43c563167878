/* A textbook writes a censored row's likelihood as a tail's probability, which would be normalized
 * into another model. It shows in that, as the response moves, the formula for one value of a
 * column changes by as much as the formula for the other is. A factor that holds no parameter may
 * be missing. */
#include "tasks/fit/fit.h"

/* For each value of the column, the response at, just below and just above a row's. */
enum { ROWS = 12, VARIANTS = 6, POINTS = 3 };
static const double SAME = 1e-4; /* in nats */

static bool has_two_values(const nce_source *data, size_t column, double values[2])
{
    const double *x = nce_source_column(data, column);
    nce_source_range(data, column, values, values + 1);
    bool two = values[0] < values[1];
    for (size_t i = 0; two && i < data->rows; i++)
        two = x[i] == values[0] || x[i] == values[1];
    return two;
}

/* Gives the formula for all the variants, at each of some points near the start. Their responses
 * are small too, since the start may not suit the data's units. */
static nce_status evaluate(nce_context *context, const nce_fit_input *input, size_t response,
                           size_t column, const double values[2], nce_source out[POINTS])
{
    const nce_domain *domain = &input->density.space.domains[response];
    nce_model model = input->density.component;
    size_t picked[ROWS * VARIANTS] = {0};
    nce_source rows;
    double *theta;
    NCE_NEW(context, theta, model.size);
    NCE_TRY(nce_source_gather(context, &input->data, picked, NCE_LENGTH(picked), &rows));
    for (size_t i = 0; i < rows.rows; i++) {
        const size_t row = i / VARIANTS;
        const double y = row % 2                     ? nce_source_column(&input->data,
                                                                         response)[row * input->data.rows / ROWS]
                         : domain->kind == NCE_COUNT ? (double)row / 2 + 1
                                                     : (double)(row + 1) / ROWS,
                     step = domain->kind == NCE_COUNT ? 1 : 1e-5 * fmax(fabs(y), 1e-3);
        nce_source_column(&rows, response)[i] = y + step * (double[]){0, -1, 1}[i % 3];
        nce_source_column(&rows, column)[i] = values[i / 3 % 2];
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

static nce_status check_column(nce_context *context, const nce_fit_input *input, size_t response,
                               size_t column)
{
    double values[2];
    nce_source out[POINTS];
    if (column == response || !has_two_values(&input->data, column, values))
        return NCE_OK;
    NCE_TRY(evaluate(context, input, response, column, values, out));
    const char *name = input->density.columns[column];
    for (size_t t = 0; t < 6; t++) {
        const int side =
            find_tail(out, t % 2, (size_t[]){1, 0, 1}[t / 2], (size_t[]){2, 2, 0}[t / 2]);
        if (side)
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "where '%s' is %g the formula is a density of '%s', and where it is %g, "
                "the probability of that density's tail. Normalizing it would give another "
                "model. Write the density alone, and give --%s-censored='%s==%g'",
                name, values[!(t % 2)], input->density.columns[response], values[t % 2],
                side > 0 ? "right" : "left", name, values[t % 2]);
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
    return NCE_OK;
}

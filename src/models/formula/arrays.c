/* Arrays of parameters: their shapes, and the elements that a formula uses. */
#include "core/linalg.h"
#include "models/formula/parse.h"

#include <math.h>
#include <string.h>

static const double MOST_ELEMENTS = 1e8;

static nce_status parse_axis(nce_context *context, nce_axis_list axes, const char *array,
                             const char *text, nce_axis *self)
{
    const bool quoted = *text == '`';
    const size_t length = strlen(text) - 2 * (size_t)(quoted && text[1]);
    for (const nce_axis *axis = axes.each; axis < axes.each + axes.count; axis++)
        if (strncmp(axis->name, text + quoted, length) == 0 && !axis->name[length]) {
            *self = *axis;
            return NCE_OK;
        }
    const char *end;
    const double size = nce_read_number(text, &end);
    if (end == text || *end || !(size >= 1 && size <= MOST_ELEMENTS) || size != floor(size))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the shape of '%s' has '%.60s', which is no --vector, no column of "
                        "categories and no whole number",
                        array, text);
    *self = (nce_axis){text, (size_t)size};
    return NCE_OK;
}

nce_status nce_parse_shape(nce_context *context, nce_axis_list axes, const char *text, bool is_spd,
                           nce_array *self)
{
    const char **texts;
    double size = 1;
    NCE_TRY(nce_split_outside(context, text, ',', &texts, &self->rank));
    for (size_t r = 0; r < nce_min(self->rank, NCE_MOST_AXES); r++) {
        NCE_TRY(parse_axis(context, axes, self->name, texts[r], self->axes + r));
        size *= (double)self->axes[r].size;
    }
    if (self->rank > NCE_MOST_AXES || size > MOST_ELEMENTS)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "'%s' may have at most %d axes, and %g elements",
                        self->name, NCE_MOST_AXES, MOST_ELEMENTS);
    self->size = (size_t)size;
    self->is_spd = is_spd;
    if (is_spd && (self->rank != 2 || strcmp(self->axes->name, self->axes[1].name) != 0 ||
                   self->axes->is_categorical))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "only a square matrix can be spd, as in '%s[x,x]=spd'", self->name);
    return NCE_OK;
}

static nce_status name_element(nce_context *context, const nce_array *array, size_t element,
                               const char **name)
{
    *name = array->name;
    for (size_t r = 0; r < array->rank; r++) {
        const nce_axis *axis = &array->axes[r];
        const size_t place = nce_place_along(array, element, r);
        const char *before = r ? "," : "[", *after = r + 1 == array->rank ? "]" : "";
        if (axis->labels)
            NCE_FORMAT(context, name, "%s%s%s%s%s%s", *name, before,
                       axis->is_categorical ? axis->name : "", axis->is_categorical ? "=" : "",
                       axis->labels[place], after);
        else
            NCE_FORMAT(context, name, "%s%s%zu%s", *name, before, place + 1, after);
    }
    return NCE_OK;
}

/* `nodes` has each declared parameter's and element's, or NCE_ZERO if the formula lacks it. */
static nce_status list_used(nce_context *context, const nce_parameters *declared, size_t j,
                            const size_t *nodes, nce_expression *expression, nce_parameters *self)
{
    const nce_array *array = declared->arrays[j];
    for (size_t r = 0; array && r < array->rank; r++)
        if (nce_has_baseline(array->axes + r) && declared->start[j] != 0)
            return NCE_FAIL(
                context, NCE_ERROR_USAGE,
                "'%s' is 0 for the first category of '%s', so it must start at 0. Write "
                "a scale as exp(a + %s[%s])",
                array->name, array->axes[r].name, array->name, array->axes[r].name);
    for (size_t e = 0; e < (array ? array->size : 1); e++) {
        const char *name = declared->names[j];
        const size_t node = nodes[array ? array->first + e : j];
        if (node == NCE_ZERO)
            continue;
        NCE_TRY(array ? name_element(context, array, e, &name) : NCE_OK);
        expression->nodes[node].a = self->count;
        self->arrays[self->count] = array;
        self->places[self->count] = e;
        nce_parameters_add(
            self, name, array && array->is_spd ? nce_is_on_diagonal(array, e) : declared->start[j]);
    }
    return NCE_OK;
}

nce_status nce_keep_used(nce_context *context, const nce_scope *scope, size_t root,
                         nce_parameters *self)
{
    nce_expression *expression = scope->expression;
    const nce_parameters declared = *scope->parameters;
    size_t *nodes, count = 0;
    bool *is_used;
    NCE_NEW(context, is_used, expression->count);
    NCE_NEW(context, nodes, declared.count + declared.elements);
    is_used[root] = true;
    nce_expression_mark_operands(expression, is_used);
    for (size_t at = 0; at < expression->count; at++) {
        nce_node *node = &expression->nodes[at];
        if (node->kind == NCE_PARAMETER && (is_used[at] || node->a < declared.count)) {
            nodes[node->a] = at;
            count++;
        } else if (node->kind == NCE_PARAMETER) { /* of a term that was dropped */
            *node = (nce_node){NCE_CONSTANT, .a = node->a};
        }
    }
    NCE_TRY(nce_parameters_new(context, count, self));
    for (size_t j = 0; j < declared.count; j++) {
        const size_t before = self->count;
        NCE_TRY(list_used(context, &declared, j, nodes, expression, self));
        if (self->count == before)
            return NCE_FAIL(context, NCE_ERROR_USAGE, "the %s '%s' is not in the formula",
                            j < scope->predictors ? "linear predictor" : "parameter",
                            declared.names[j]);
    }
    return NCE_OK;
}

bool nce_has_arrays(const nce_parameters *self)
{
    bool has = false;
    for (size_t j = 0; j < self->count; j++)
        has |= self->arrays[j] != NULL;
    return has;
}

size_t nce_end_of_array(const nce_parameters *self, size_t first)
{
    size_t end = first + 1;
    while (self->arrays[first] && end < self->count && self->arrays[end] == self->arrays[first])
        end++;
    return end;
}

size_t nce_room_for_matrices(const nce_parameters *self)
{
    size_t room = 0;
    for (size_t j = 0; j < self->count; j++)
        room =
            nce_max(room, self->arrays[j] && self->arrays[j]->is_spd ? self->arrays[j]->size : 0);
    return room;
}

const nce_array *nce_find_indefinite(const nce_parameters *self, const double *theta,
                                     double tolerance, double *room)
{
    for (size_t first = 0, end; first < self->count; first = end) {
        const nce_array *array = self->arrays[first];
        end = nce_end_of_array(self, first);
        if (!array || !array->is_spd)
            continue;
        const size_t side = array->axes->size;
        memset(room, 0, array->size * sizeof *room);
        for (size_t j = first; j < end; j++)
            room[self->places[j]] = room[self->places[j] % side * side + self->places[j] / side] =
                theta[j];
        if (nce_cholesky(room, side, tolerance) < side)
            return array;
    }
    return NULL;
}

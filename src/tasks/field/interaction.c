/* The interactions that have names, as terms of pairs. */
#include "tasks/field/field.h"

#include <string.h>

enum { MOST_TYPES = 12 }; /* whose pairs each have a coefficient */

static bool is_named(const char *text, const char *name)
{
    return text && strncmp(text, name, strlen(name)) == 0;
}

static bool read_positive(const char **text, char before, double *value)
{
    return **text == before && (*value = nce_read_number(*text + 1, text)) > 0 && isfinite(*value);
}

nce_status nce_read_interaction(nce_context *context, nce_field_task *self, double *reach)
{
    nce_fit_options *options = &self->options;
    nce_pattern *pattern = &self->pattern;
    const char *text = options->interaction, *rest = text ? text + strcspn(text, ":") : NULL;
    if (options->like) {
        options->range = text ? 0 : fmax(0, nce_result_number(options->like, nce_key_range));
        options->pair = text ? NULL : options->pair;
        options->params = text ? NULL : options->params;
    }
    if (text ? options->pair || options->params || options->range > 0
             : !options->pair != !(options->range > 0))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "give either --interaction, or --pair with its --range and --params");
    pattern->range = options->range;
    pattern->interaction = is_named(text, "geyer:")  ? NCE_GEYER
                           : is_named(text, "area:") ? NCE_AREA
                           : text || options->pair   ? NCE_PAIRS
                                                     : NCE_POISSON;
    if (text &&
        ((pattern->interaction == NCE_PAIRS && !is_named(text, "strauss:") &&
          !is_named(text, "hardcore:")) ||
         !read_positive(&rest, ':', &pattern->range) ||
         (pattern->interaction == NCE_GEYER && !read_positive(&rest, ',', &pattern->saturation)) ||
         *rest))
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "--interaction is strauss:R, hardcore:R, geyer:R,S or area:R, with numbers above "
            "0; not '%.60s'",
            text);
    *reach = pattern->range * (pattern->interaction == NCE_PAIRS ? 1 : 2);
    return NCE_OK;
}

static bool is_by_marks(const nce_context *context, const nce_field_task *self)
{
    return is_named(self->options.interaction, "strauss:") &&
           nce_result_number(context->result, nce_key_by_marks) == 1;
}

nce_status nce_write_interaction(nce_context *context, nce_field_task *self)
{
    nce_fit_options *options = &self->options;
    const size_t count = self->marks.count;
    if (!options->interaction)
        return NCE_OK;
    const bool is_hard = is_named(options->interaction, "hardcore:");
    options->pair = is_hard ? "log(0)" : "interaction";
    options->params = is_hard ? NULL : "interaction=0";
    if (!is_by_marks(context, self))
        return NCE_OK;
    if (count > MOST_TYPES)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: column '%s' has %zu types, and at most %d get a coefficient for each pair",
            self->pattern.field.name, options->marks, count, MOST_TYPES);
    size_t column;
    NCE_TRY(nce_table_find(context, &self->sites, options->marks, &column));
    options->params = "";
    options->pair = "0";
    for (size_t a = 0; a < count; a++)
        for (size_t b = a; b < count; b++) {
            const double first = nce_table_value(&self->sites, a, column),
                         second = nce_table_value(&self->sites, b, column);
            NCE_FORMAT(context, &options->params, "%s%sinteraction_%zu_%zu=0", options->params,
                       a + b ? "," : "", a, b);
            NCE_FORMAT(context, &options->pair,
                       "%s + interaction_%zu_%zu*max((`%s`==%.17g)*other(`%s`==%.17g), "
                       "(`%s`==%.17g)*other(`%s`==%.17g))",
                       options->pair, a, b, options->marks, first, options->marks, second,
                       options->marks, second, options->marks, first);
        }
    return NCE_OK;
}

nce_status nce_name_interaction(nce_context *context, nce_field_task *self)
{
    nce_parameters *parameters = &self->input.density.component.definition.parameters;
    const size_t count = is_by_marks(context, self) ? self->marks.count : 0;
    const char **name = parameters->names + parameters->count - count * (count + 1) / 2;
    for (size_t a = 0; a < count; a++)
        for (size_t b = a; b < count; b++)
            NCE_FORMAT(context, name++, "interaction[%s,%s]", self->marks.words[a],
                       self->marks.words[b]);
    return NCE_OK;
}

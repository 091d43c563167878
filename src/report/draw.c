/* Picks the plot of a task, and checks that it has what it needs. */
#include "plots.h"

#include <string.h>

static bool is_of(const nce_result *fit, const char *task)
{
    const char *own = nce_result_text(fit, nce_key_task, 0);
    return own && strcmp(own, task) == 0;
}

nce_status nce_draw(nce_context *context, const nce_result *fit, const nce_table *data,
                    const nce_result *prediction, const char *format, FILE *stream)
{
    const subject self = {context, fit, data, prediction, format, stream};
    const size_t assigned = prediction ? nce_result_rows(prediction, nce_key_cluster) : 0;
    if (strcmp(format, "html") == 0 && is_of(fit, "cluster") && assigned)
        return nce_draw_page(context, prediction, NULL, NULL, stream);
    if (strcmp(format, "png") != 0 && strcmp(format, "svg") != 0)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a plot is png or svg, or for clusters html, not '%s'", format);
    if (is_of(fit, "lattice") || is_of(fit, "points"))
        return plot_field(&self);
    if (is_of(fit, "images"))
        return plot_filters(&self);
    if (is_of(fit, "fit") && data &&
        (nce_result_number(fit, nce_key_k) == 1 || assigned == nce_table_rows(data)))
        return plot_fit(&self);
    if (is_of(fit, "cluster") && assigned && nce_result_rows(prediction, nce_key_view_x))
        return plot_clusters(&self);
    if (is_of(fit, "states") && assigned && nce_result_rows(prediction, nce_key_time))
        return plot_states(&self);
    return NCE_FAIL(context, NCE_ERROR_USAGE,
                    "a plot needs a fit, with its data and their prediction");
}

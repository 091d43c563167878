/* Which of a table's incomplete rows a fit uses, and what it tells of them. */
#include "noise/grid.h"
#include "tasks/fit/fit.h"

enum { MOST_LISTED = 1 << 19 }; /* completions of all rows */

nce_status nce_decide_on_gaps(nce_context *context, nce_fit_input *self)
{
    const nce_fit_options *options = self->options;
    const bool can = nce_can_use_gaps(context, &self->settings, &self->density) &&
                     !options->right_censored && !options->left_censored &&
                     !(options->reweight > 0);
    self->uses_gaps = can && !nce_drops_gaps(options) && !self->columns.alphabet;
    if (can || !options->missing || nce_drops_gaps(options) || nce_is_regression(&self->density) ||
        self->density.space.cols == 1)
        return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_USAGE,
                    "this fit takes only complete rows. --missing=use needs the method auto on the "
                    "CPU, with no noise, censoring, reweighting, point mass or sphere");
}

nce_status nce_read_gaps(nce_context *context, nce_fit_input *self)
{
    const nce_source *data = &self->data;
    double completions = 0, cells = 0, rows = 0;
    NCE_TRY(self->uses_gaps ? nce_find_gaps(context, data, &self->gaps) : NCE_OK);
    if (!self->gaps)
        return NCE_OK;
    for (size_t j = 0; j < data->cols; j++) {
        size_t first = 0;
        while (first < data->rows && nce_is_gap(self->gaps, first, j))
            first++;
        if (first == data->rows)
            return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: column '%s' has no value; leave it out",
                            self->table->name, self->density.columns[j]);
    }
    for (size_t i = 0; i < data->rows; i++) {
        const double own = (double)nce_count_gaps(self->gaps, i),
                     weight = data->counts ? data->counts[i] : 1;
        completions += nce_count_completions(&self->density.space, self->gaps, i);
        cells += weight * own;
        rows += own > 0 ? weight : 0;
    }
    self->settings.has_gaps = true;
    self->settings.lists_gaps = nce_count_states(&self->density.space) <= NCE_FEW_STATES &&
                                completions <= MOST_LISTED + 4 * (double)data->rows;
    NCE_TRY(nce_put_number(context, nce_key_incomplete_rows, round(rows)));
    NCE_TRY(nce_put_number(context, nce_key_missing_cells, round(cells)));
    return nce_fill_from_donors(context, data, self->gaps);
}

nce_status nce_check_pairs(nce_context *context, nce_fit_input *self)
{
    const nce_density *density = &self->density;
    const size_t d = density->space.cols;
    size_t first = 0, count = 0;
    if (!self->gaps || !density->component.family->sites)
        return NCE_OK;
    NCE_TRY(nce_share_together(context, &self->data, self->gaps, &self->together));
    for (size_t t = d * d; t-- > 0;)
        if (self->together[t] == 0) {
            first = t;
            count++;
        }
    if (count && !nce_method_is_sitewise(self->method))
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: no row has both '%s' and '%s', so this fit cannot find their coupling. "
            "Leave out one of them; or fit one component, with no limits or region",
            self->table->name, density->columns[first / d], density->columns[first % d]);
    return count ? nce_warn(context,
                            "no row has both '%s' and '%s'. The %zu such pairs have no estimate, "
                            "and the model takes them as not coupled",
                            density->columns[first / d], density->columns[first % d], count / 2)
                 : NCE_OK;
}

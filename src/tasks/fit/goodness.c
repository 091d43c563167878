/* The check of fit: how often rows fall in some ranges, in the data and in the model's samples. */
#include "core/linalg.h"
#include "stats/distributions.h"
#include "tasks/fit/pool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FEATURES = 200,
    MOST_SORTED = 1000,
    MOST_BINS = 10,
    MOST_PAIRED = 6,
    MOST_COVARIATES = 8,
    MOST_CATEGORIES = 4
};
/* A misfit is gross if it is this sure, and some range has this many times too many rows or too
 * few. */
static const double SURE = 1e-6, GROSS = 2.5;

/* Rows whose value is above `low`, and at most `high`. */
typedef struct range {
    const double *values;
    double low, high;
    const char *text;
} range;

/* Rows in both ranges; the second may have no values. */
typedef struct feature {
    range first, second;
} feature;

typedef struct check {
    nce_context *context;
    const nce_fit_input *input;
    nce_pool pool;
    size_t observed, count;
    feature features[MOST_FEATURES];
} check;

static bool holds(range self, size_t row)
{
    return !self.values || ((self.values[row] > self.low) & (self.values[row] <= self.high));
}

static void add(check *self, range first, range second)
{
    if (self->count < MOST_FEATURES)
        self->features[self->count++] = (feature){first, second};
}

/* A covariate is the same throughout a cell. */
static size_t count_sorted(const check *self)
{
    return nce_min(self->pool.cells.count > 1 ? self->pool.cells.count : self->pool.cells.size,
                   MOST_SORTED);
}

static nce_status sort(const check *self, const double *values, double **sorted)
{
    const size_t n = count_sorted(self);
    NCE_NEW(self->context, *sorted, n);
    for (size_t i = 0; i < n; i++)
        (*sorted)[i] = values[i * self->pool.rows.rows / n];
    qsort(*sorted, n, sizeof *values, nce_compare_doubles);
    return NCE_OK;
}

/* A quantile, moved down from the greatest value so that some rows lie above it. Where real data
 * are rounded, it is moved to halfway between two of their values. */
static double edge_at(const check *self, const double *values, const double *sorted, double share)
{
    const size_t n = count_sorted(self);
    size_t at = (size_t)(share * (double)n), ties = 0;
    while (at && sorted[at] == sorted[n - 1])
        at--;
    double below = -INFINITY, above = INFINITY;
    for (size_t i = 0; self->pool.cells.count == 1 && i < self->observed; i++) {
        const double low = values[i] <= sorted[at] ? values[i] : -INFINITY,
                     high = values[i] > sorted[at] ? values[i] : INFINITY;
        below = low > below ? low : below;
        above = high < above ? high : above;
    }
    for (size_t i = 0; self->pool.cells.count == 1 && i < self->pool.rows.rows; i++)
        if (values[i] == below || values[i] == above)
            ties = i < self->observed ? ties + 1 : 0;
    return ties > 2 && isfinite(above - below) ? (below + above) / 2 : sorted[at];
}

/* Just enough to place an edge within a fiftieth of the rows, so that it shows no value of the
 * data. */
static int digits_for(const check *self, const double *sorted, double edge)
{
    const size_t n = count_sorted(self),
                 at = (size_t)(nce_share_below(sorted, n, edge) * (double)n);
    const double gap = sorted[nce_min(at + n / 100, n - 1)] - sorted[at - nce_min(at, n / 100)];
    return isfinite(edge) ? (int)fmax(3, fmin(ceil(log10(fabs(edge) / gap)) + 1, 16)) : 0;
}

static nce_status describe(const check *self, const char *name, const nce_domain *domain,
                           const double *sorted, range *part)
{
    const double unit = domain && domain->unit == NCE_DEGREES ? 180 / M_PI : 1,
                 low = part->low * unit, high = part->high * unit;
    const int digits =
        domain && nce_is_discrete(domain)
            ? 15
            : (int)fmax(digits_for(self, sorted, part->low), digits_for(self, sorted, part->high));
    if (domain && domain->is_category) {
        const char **words =
            self->input->columns.categories[domain - self->input->density.space.domains].words;
        const size_t first = (size_t)fmax(0, floor(low) + 1),
                     last = (size_t)fmin(high, domain->high);
        NCE_FORMAT(self->context, &part->text, "%s is %.60s%s%.60s", name,
                   words[nce_min(first, last)], first < last ? " to " : "",
                   first < last ? words[last] : "");
    } else if (domain && nce_is_binary(domain))
        NCE_FORMAT(self->context, &part->text, "%s is %g", name,
                   isinf(low) ? domain->low : domain->high);
    else if (isinf(low) || isinf(high))
        NCE_FORMAT(self->context, &part->text, "%s is %s %.*g", name,
                   isinf(low) ? "at most" : "over", digits, isinf(low) ? high : low);
    else
        NCE_FORMAT(self->context, &part->text, "%s is over %.*g and at most %.*g", name, digits,
                   low, digits, high);
    return NCE_OK;
}

/* Bins of equal shares, and with enough rows, one more in each tail. */
static nce_status add_bins(check *self, const char *name, const nce_domain *domain,
                           const double *values, size_t bins)
{
    const double tail = fmax(0.005, 8 / (double)self->observed);
    double *sorted;
    NCE_TRY(sort(self, values, &sorted));
    range part = {values, -INFINITY};
    for (size_t b = 0; b <= bins + 1; b++) {
        if ((b == 0 || b == bins) && (bins < MOST_BINS || tail > 0.04))
            continue;
        part.high = b > bins ? INFINITY
                             : edge_at(self, values, sorted,
                                       b == 0      ? tail
                                       : b == bins ? 1 - tail
                                                   : (double)b / (double)bins);
        if (!(part.high > part.low))
            continue;
        NCE_TRY(describe(self, name, domain, sorted, &part));
        add(self, part, (range){0});
        part.low = part.high;
    }
    return NCE_OK;
}

/* The rows of a column below the quantile `share`, or if that is over a half, those above it. */
static nce_status take_side(const check *self, size_t column, double share, range *part)
{
    const double *values = nce_source_column(&self->pool.rows, column);
    double *sorted;
    NCE_TRY(sort(self, values, &sorted));
    const double edge = edge_at(self, values, sorted, share);
    *part = share > 0.5 ? (range){values, edge, INFINITY} : (range){values, -INFINITY, edge};
    return describe(self, self->input->density.columns[column],
                    &self->input->density.space.domains[column], sorted, part);
}

/* The fit matches single columns and their pairs, so this counts across all of them. */
static nce_status add_category_features(check *self)
{
    const size_t cols = self->pool.rows.cols, n = self->pool.rows.rows;
    double *counts;
    NCE_NEW(self->context, counts, n);
    for (size_t j = 0; j < cols; j++)
        for (size_t i = 0; i < n; i++)
            counts[i] += nce_source_column(&self->pool.rows, j)[i] == 0;
    return add_bins(self, "the number of columns at their first category", &(nce_domain){NCE_COUNT},
                    counts, MOST_BINS / 2);
}

static nce_status add_joint_features(check *self)
{
    const nce_density *density = &self->input->density;
    const size_t cols = density->space.cols,
                 paired = self->observed < 100 ? 0 : nce_min(cols, MOST_PAIRED);
    const size_t bins = nce_max(3, nce_min(MOST_BINS, nce_min(self->observed / 10, 60 / cols)));
    range halves[MOST_PAIRED];
    if (cols > 1 && self->pool.outputs.cols > 1)
        NCE_TRY(add_bins(self, "the log density", NULL, self->pool.outputs.values,
                         nce_max(3, nce_min(MOST_BINS, self->observed / 10))));
    if (density->component.family == &nce_potts)
        return add_category_features(self);
    for (size_t j = 0; j < paired; j++) {
        NCE_TRY(take_side(self, j, 0.5, &halves[j]));
        for (size_t other = 0; other < j; other++)
            add(self, halves[other], halves[j]);
    }
    for (size_t j = 0; j < cols && self->count + bins + 2 < MOST_FEATURES; j++)
        NCE_TRY(add_bins(self, density->columns[j], &density->space.domains[j],
                         nce_source_column(&self->pool.rows, j), bins));
    return NCE_OK;
}

/* Each response's share of its cell that lies below it, with half of its ties. An angle is taken
 * from its cell's mean direction. */
static nce_status rank_in_cells(const check *self, size_t column, double **shares)
{
    const size_t size = self->pool.cells.size, n = self->pool.rows.rows;
    const bool round = self->input->density.space.domains[column].kind == NCE_CIRCLE;
    double *y;
    NCE_NEW(self->context, y, size);
    NCE_NEW(self->context, *shares, n);
    for (size_t first = 0; first < n; first += size) {
        double sums[2] = {0};
        memcpy(y, nce_source_column(&self->pool.rows, column) + first, size * sizeof *y);
        for (size_t i = 0; round && i < size; i++)
            nce_add_scaled(sums, 1, (double[]){sin(y[i]), cos(y[i])}, 2);
        for (size_t i = 0; round && i < size; i++)
            y[i] = remainder(y[i] - atan2(sums[0], sums[1]), 2 * M_PI);
        for (size_t i = 0; i < size; i++) { /* counted exactly, so that equal rows stay equal */
            size_t halves = 0;
            for (size_t j = 0; j < size; j++)
                halves += (size_t)(y[j] < y[i]) + (y[j] <= y[i]);
            (*shares)[first + i] = (double)halves / (2 * (double)size);
        }
    }
    return NCE_OK;
}

/* Some ranges of a covariate: its lowest and highest third, or its first categories. */
static nce_status split_covariate(const check *self, size_t column, range *parts, size_t *count)
{
    const nce_categories *categories = &self->input->columns.categories[column];
    *count = categories->count ? nce_min(categories->count, MOST_CATEGORIES) : 2;
    for (size_t c = 0; c < *count; c++) {
        if (!categories->count) {
            NCE_TRY(take_side(self, column, (1 + (double)c) / 3, &parts[c]));
            continue;
        }
        parts[c] = (range){nce_source_column(&self->pool.rows, column),
                           nextafter(categories->values[c], -INFINITY), categories->values[c]};
        NCE_FORMAT(self->context, &parts[c].text, "%s is %.60s",
                   self->input->density.columns[column], categories->words[c]);
    }
    return NCE_OK;
}

static nce_status add_response_features(check *self, size_t column, range *lower_half)
{
    static const struct {
        double low, high;
        const char *text;
    } parts[] = {{0, 0.5, "lower half"},    {0, 0.2, "lowest fifth"},
                 {0.8, 1, "highest fifth"}, {0, 0.1, "lowest tenth"},
                 {0.9, 1, "highest tenth"}, {0.3, 0.7, "middle two fifths"}};
    const nce_density *density = &self->input->density;
    const size_t responses = nce_responses(&density->space),
                 covariates = nce_min(nce_min(density->space.given, self->observed / 60),
                                      MOST_COVARIATES / responses + 1);
    range ranks[NCE_LENGTH(parts)], splits[MOST_CATEGORIES];
    double *shares;
    NCE_TRY(rank_in_cells(self, column, &shares));
    for (size_t p = 0; p < NCE_LENGTH(parts); p++) {
        ranks[p] = (range){shares, parts[p].low, parts[p].high};
        NCE_FORMAT(self->context, &ranks[p].text, "%s is in the %s of its fitted distribution",
                   density->columns[column], parts[p].text);
        add(self, ranks[p], (range){0});
    }
    *lower_half = *ranks;
    for (size_t g = 0, count; g < covariates; g++) {
        NCE_TRY(split_covariate(self, responses + g, splits, &count));
        for (size_t i = 0; i < 3 * count; i++)
            add(self, ranks[i % 3], splits[i / 3]);
    }
    return NCE_OK;
}

static nce_status add_regression_features(check *self)
{
    range halves[MOST_PAIRED];
    for (size_t j = 0; j < nce_min(nce_responses(&self->input->density.space), MOST_PAIRED); j++) {
        NCE_TRY(add_response_features(self, j, &halves[j]));
        for (size_t other = 0; other < j; other++)
            add(self, halves[other], halves[j]);
    }
    return NCE_OK;
}

static nce_status judge(const check *self, nce_verdict *verdict)
{
    const nce_source *outputs = &self->pool.outputs;
    const size_t n = outputs->rows, scores = outputs->cols - 1;
    double *vectors;
    NCE_NEW(self->context, vectors, (self->count + scores) * n);
    for (size_t f = 0; f < self->count; f++)
        for (size_t i = 0; i < n; i++)
            vectors[f * n + i] =
                holds(self->features[f].first, i) && holds(self->features[f].second, i);
    for (size_t s = 0; s < scores; s++)
        memcpy(vectors + (self->count + s) * n, nce_source_column(outputs, 1 + s),
               n * sizeof *vectors);
    return nce_tell_apart(self->context, self->pool.cells, vectors, self->count, scores, verdict);
}

static nce_status report(const check *self, nce_verdict verdict)
{
    nce_context *context = self->context;
    const feature *worst = &self->features[verdict.worst];
    const size_t n = self->pool.rows.rows;
    const double p = nce_wald_tail(verdict.statistic, verdict.df, NAN);
    double shares[2] = {0};
    const char *remark;
    for (size_t i = 0; i < n; i++) {
        const bool drawn = i % self->pool.cells.size >= self->pool.cells.observed;
        shares[drawn] += 100.0 * (holds(worst->first, i) && holds(worst->second, i)) /
                         (double)(drawn ? n - self->observed : self->observed);
    }
    NCE_FORMAT(context, &remark,
               "%s%s%s in %.1f%% of the data, and in %.1f%% of the model's samples",
               worst->first.text, worst->second.values ? " while " : "",
               worst->second.values ? worst->second.text : "", shares[0], shares[1]);
    NCE_TRY(nce_put_number(context, nce_key_check_statistic, verdict.statistic));
    NCE_TRY(nce_put_number(context, nce_key_check_df, verdict.df));
    NCE_TRY(nce_put_number(context, nce_key_check_p, p));
    NCE_TRY(nce_put_text(context, nce_key_check_remark, remark));
    if (p < SURE && fmax(shares[0], shares[1]) > GROSS * fmin(shares[0], shares[1]) &&
        fabs(shares[0] - shares[1]) > 5)
        return nce_warn(context, "the model does not fit the data: %s", remark);
    return NCE_OK;
}

nce_status nce_check_fit(nce_context *context, const nce_fit_input *input,
                         const nce_solution *solution)
{
    const nce_density *density = &solution->density;
    check *self;
    nce_verdict verdict;
    if (!input->options->check)
        return NCE_OK;
    NCE_NEW(context, self, 1);
    self->context = context;
    self->input = input;
    NCE_TRY(nce_context_progress(context, "checking the fit", 0));
    NCE_TRY(nce_pool_new(context, input, solution, &self->pool));
    if (self->pool.obstacle)
        return nce_put_text(context, nce_key_check_remark, self->pool.obstacle);
    self->observed = self->pool.cells.count * self->pool.cells.observed;
    NCE_TRY(nce_is_regression(density) ? add_regression_features(self) : add_joint_features(self));
    NCE_TRY(judge(self, &verdict));
    return verdict.df > 0
               ? report(self, verdict)
               : nce_put_text(context, nce_key_check_remark,
                              "the parameters leave nothing to check in so few rows or values");
}

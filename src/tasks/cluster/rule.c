/* From a partition of the sample to a rule for any row: a softmax of the principal components. */
#include "core/linalg.h"
#include "models/mixture.h"
#include "tasks/cluster/clusters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* For components with a total variance of 1. */
static const double RIDGE = 0.04;
enum { MOST_RAISES = 100, SORTED_ROWS = 500 };

static nce_status make_components(nce_context *context, const nce_subsample *self, double **axes,
                                  nce_source *components)
{
    const size_t cols = self->rows.cols, count = self->axes.count;
    double *mean, square;
    NCE_NEW(context, mean, cols);
    NCE_NEW(context, *axes, count * (cols + 1));
    NCE_TRY(nce_mean(context, &self->rows, 1, mean, &square));
    for (size_t r = 0; r < count; r++) {
        double *line = *axes + r * (cols + 1);
        memcpy(line, self->axes.directions + r * cols, cols * sizeof *line);
        line[cols] = -nce_dot(line, mean, cols);
    }
    NCE_TRY(nce_source_new(context, NCE_FLOAT_COLUMNS, self->rows.rows, count, components));
    return nce_transform(context, &self->rows, *axes, components);
}

static nce_status set_penalties(nce_context *context, const nce_source *components, size_t k,
                                nce_objective *objective)
{
    const size_t count = components->cols;
    const size_t rows = components->rows, some = nce_min(rows, SORTED_ROWS);
    double *ridge, *variances, *sorted, total = 0, robust = 0;
    NCE_NEW(context, ridge, k * (count + 1));
    NCE_NEW(context, objective->scales, k * (count + 1));
    NCE_NEW(context, variances, count);
    NCE_NEW(context, sorted, some);
    for (size_t r = 0; r < count; total += variances[r++]) {
        const float *x = (const float *)components->values + r * components->stride;
        for (size_t i = 0; i < rows; i++)
            variances[r] += (double)x[i] * x[i] / (double)rows;
        for (size_t i = 0; i < some; i++)
            sorted[i] = x[i * rows / some];
        qsort(sorted, some, sizeof *sorted, nce_compare_doubles);
        robust += pow((sorted[some - 1 - some / 20] - sorted[some / 20]) / 2, 2);
    }
    total = robust > 0 ? fmin(total, robust) : total; /* a far row must not stiffen the ridge */
    const double information = 0.05 * (double)components->rows / (double)k;
    for (size_t j = 0; j < k * (count + 1); j++) {
        const size_t r = j % (count + 1);
        ridge[j] = r < count ? RIDGE * total : 0;
        objective->scales[j] = 1 / (information * (r < count ? variances[r] : 1) + 2 * ridge[j]);
    }
    objective->ridge = ridge;
    return NCE_OK;
}

nce_status nce_fit_rule(nce_context *context, const nce_subsample *self, const nce_source *targets,
                        nce_clusters *clusters)
{
    const size_t k = targets->cols, width = self->rows.cols + 1, count = self->axes.count;
    *clusters = (nce_clusters){.k = k, .members = 1, .converged = true};
    NCE_NEW(context, clusters->lines, k * width);
    if (k == 1)
        return NCE_OK;
    NCE_TRY(nce_context_progress(context, "fitting the clusters", 0));
    nce_allocation *mark = nce_memory_mark(context);
    nce_source components;
    nce_model linear;
    double *axes, *theta;
    NCE_TRY(make_components(context, self, &axes, &components));
    components.targets = targets;
    NCE_TRY(nce_model_new(context, &(nce_definition){&nce_linear, count}, k, &linear));
    nce_model logits = nce_logits_of(&linear, k);
    nce_objective objective = {&logits, &nce_multinomial, &components, 1};
    NCE_TRY(set_penalties(context, &components, k, &objective));
    NCE_NEW(context, theta, logits.size);
    nce_minimum minimum;
    const nce_stopping stopping = {1e-3, 1e-3, 1000};
    NCE_TRY(nce_objective_minimize(context, &objective, theta, 1, stopping, &minimum));
    for (size_t c = 0; c < k; c++, theta += count + 1) {
        nce_multiply(clusters->lines + c * width, theta, axes, 1, count, width);
        clusters->lines[c * width + self->rows.cols] += theta[count];
    }
    clusters->objective = minimum.loss;
    clusters->converged = minimum.decrement < NCE_CONVERGED;
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* By how much cluster c must rise to win a row whose own cluster can spare it. */
static double shortfall(const double *posterior, size_t rows, size_t k, size_t c,
                        const size_t *labels, double *sizes)
{
    double ratio = 1e-30;
    size_t row = 0;
    for (size_t i = 0; i < rows; i++)
        if (sizes[labels[i]] > 1 && posterior[i * k + c] > ratio * posterior[i * k + labels[i]]) {
            ratio = posterior[i * k + c] / posterior[i * k + labels[i]];
            row = i;
        }
    sizes[labels[row]] -= 1;
    return 0.01 - log(ratio);
}

nce_status nce_fill_empty_clusters(nce_context *context, const nce_subsample *self,
                                   nce_clusters *clusters)
{
    const size_t k = clusters->k, rows = self->rows.rows;
    nce_allocation *mark = nce_memory_mark(context);
    double *posterior, *sizes;
    size_t *labels;
    NCE_NEW(context, posterior, rows * k);
    NCE_NEW(context, sizes, k);
    NCE_NEW(context, labels, rows);
    for (size_t round = 0, empty = 1; empty && round < MOST_RAISES; round++) {
        NCE_TRY(nce_clusters_posterior(context, clusters, &self->rows, posterior, NULL));
        memset(sizes, 0, k * sizeof *sizes);
        for (size_t i = 0; i < rows; i++)
            sizes[labels[i] = nce_argmax(posterior + i * k, k)] += 1;
        for (size_t c = empty = 0; c < k; c++) {
            const double rise = sizes[c] == 0 ? shortfall(posterior, rows, k, c, labels, sizes) : 0;
            for (size_t m = 0; m < clusters->members; m++)
                clusters->lines[(m * k + c + 1) * (self->rows.cols + 1) - 1] += rise;
            empty += rise > 0;
        }
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

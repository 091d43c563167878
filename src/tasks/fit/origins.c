/* Where a saved fit's chains start. A model file holds no row, so it has a few clusters of them:
 * the share of each, and each column's mean and deviation there. */
#include "core/linalg.h"
#include "tasks/fit/fit.h"

#include <string.h>

enum { MOST_CLUSTERS = 8, ROWS_A_CLUSTER = 20, FEWEST_ROWS = 5, MOST_ROWS = 2000 };

/* Leaves the share at 0 if the rows are so few that they would be given away. */
static void describe(const nce_space *space, const nce_source *rows, const size_t *labels,
                     size_t cluster, double *out)
{
    size_t count = 0;
    for (size_t i = 0; i < rows->rows; i++)
        count += labels[i] == cluster;
    if (count < nce_min(FEWEST_ROWS, rows->rows))
        return;
    for (size_t i = 0; i < rows->rows; i++)
        *out += labels[i] != cluster ? 0 : rows->counts ? rows->counts[i] : 1;
    for (size_t j = 0; j < rows->cols; j++)
        nce_describe_cluster(&space->domains[j], nce_source_column(rows, j), labels, rows->rows,
                             cluster, out + 1 + 2 * j);
}

nce_status nce_save_origins(nce_context *context, const nce_space *space, const nce_source *data)
{
    const size_t width = 1 + 2 * data->cols,
                 k = nce_max(1, nce_min(MOST_CLUSTERS, data->rows / ROWS_A_CLUSTER));
    nce_source rows;
    size_t *labels;
    double *clusters;
    NCE_TRY(nce_source_thin(context, data, MOST_ROWS, &rows));
    NCE_TRY(nce_partition(context, space, &rows, k, 1, &labels));
    NCE_NEW(context, clusters, k * width);
    for (size_t c = 0; c < k; c++)
        describe(space, &rows, labels, c, clusters + c * width);
    return nce_put_matrix(context, nce_key_origins, clusters, k, width);
}

bool nce_has_origins(const nce_result *fit)
{
    return nce_result_kind(fit, nce_key_origins) != NCE_ABSENT ||
           nce_result_kind(fit, nce_key_proposal) != NCE_ABSENT;
}

double nce_draw_near(const nce_domain *domain, double centre, double spread, nce_random *random)
{
    const double low = domain->low, high = domain->high,
                 x = centre + spread * nce_random_normal(random);
    if (nce_is_binary(domain))
        return low + nce_random_uniform(random) * (high - low) < centre ? high : low;
    if (domain->kind == NCE_CIRCLE)
        return nce_wrap_angle(domain, x);
    if (domain->kind == NCE_COUNT)
        return fmin(fmax(round(x), low), high);
    const double end = x <= low ? low : high;
    return domain->kind == NCE_SPHERE || (x > low && x < high)
               ? x
               : end + (centre - end) * nce_random_uniform(random);
}

/* Format 1 first had a learned noise in the clusters' place. */
static nce_status draw_from_noise(nce_context *context, const nce_result *fit,
                                  const nce_space *space, size_t rows, nce_source *drawn)
{
    nce_noise noise;
    size_t *within, count;
    NCE_TRY(nce_noise_named(context, "auto", space, &noise));
    noise.count = nce_result_rows(fit, nce_key_proposal);
    NCE_TRY(nce_saved_values(context, fit, nce_key_proposal, noise.count, 1, &noise.values));
    NCE_TRY(noise.family->open(context, &noise));
    NCE_TRY(nce_noise_draw(context, &noise, rows, 0, drawn));
    NCE_TRY(nce_source_fetch(context, drawn, rows, drawn));
    NCE_TRY(nce_space_find(context, space, drawn, &within, &count));
    return count && count < rows ? nce_source_gather(context, drawn, within, count, drawn) : NCE_OK;
}

/* A row at which the model has no density is drawn again, ever nearer to its cluster's mean. */
nce_status nce_draw_origins(nce_context *context, const nce_result *fit, const nce_density *density,
                            size_t rows, nce_source *drawn)
{
    const nce_space *space = &density->space;
    const size_t k = nce_result_rows(fit, nce_key_origins), width = 1 + 2 * space->cols;
    if (!k)
        return draw_from_noise(context, fit, space, rows, drawn);
    double *clusters, *shares, *values;
    NCE_TRY(nce_saved_values(context, fit, nce_key_origins, k, width, &clusters));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows, space->cols, drawn));
    NCE_NEW(context, shares, k);
    NCE_NEW(context, values, nce_padded(rows));
    for (size_t c = 0; c < k; c++)
        shares[c] = fabs(clusters[c * width]);
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SAMPLE, 0);
    nce_scale(values, NAN, nce_padded(rows));
    for (int pass = 0; pass < 4; pass++) {
        for (size_t i = 0; i < nce_padded(rows); i++) {
            const double *own = clusters + nce_random_index(&random, shares, k) * width + 1;
            for (size_t j = 0; !isfinite(values[i]) && j < space->cols; j++)
                nce_source_column(drawn, j)[i] = nce_draw_near(
                    &space->domains[j], own[2 * j], own[2 * j + 1] * pow(0.1, pass), &random);
            if (nce_is_surface(space->domains) && !isfinite(values[i]))
                nce_project_row(space, drawn, i);
        }
        NCE_TRY(nce_density_apply(context, density, drawn, values, NULL));
    }
    return NCE_OK;
}

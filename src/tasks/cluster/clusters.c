/* A fitted rule for assigning rows to clusters. */
#include "tasks/cluster/clusters.h"
#include "stats/em.h"

#include <string.h>

static const nce_cluster_method methods[] = {{"nce", NCE_SOFTMAXES},
                                             {"gmm-diag", NCE_GAUSSIANS},
                                             {"gmm-iso", NCE_GAUSSIANS, true},
                                             {"kmeans", NCE_NEAREST}};

nce_status nce_cluster_method_named(nce_context *context, const char *name,
                                    const nce_cluster_method **method)
{
    for (*method = methods; *method < methods + NCE_LENGTH(methods); ++*method)
        if (strcmp((*method)->name, name) == 0)
            return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_USAGE,
                    "there is no method '%s'; the methods are nce, gmm-diag, gmm-iso, kmeans",
                    name);
}

size_t nce_clusters_width(const nce_clusters *self, size_t cols)
{
    return self->form == NCE_GAUSSIANS ? nce_gmm_em(&(nce_gmm){.cols = cols}).width : cols + 1;
}

void nce_add_blends(const nce_block *block, const nce_lines *head, const double *blends,
                    size_t count, double *posterior, double *terms)
{
    const size_t classes = head->directions.count, n = block->padded;
    double *gains = posterior + classes * n;
    nce_block_project(block, &head->directions, head->bias, posterior);
    block->kernels->softmax(posterior, gains, classes, n);
    const nce_block shares = nce_block_of_vectors(block, posterior, classes);
    nce_block_project(&shares, &(nce_directions){count, classes, classes, blends}, NULL, gains);
    for (size_t c = 0; c < count; c++) {
        nce_block_map(block, NCE_LOG, gains + c * n, gains + c * n);
        nce_block_add(block, terms + c * n, 1, gains + c * n);
    }
}

typedef struct assigning {
    const nce_clusters *clusters;
    nce_lines lines, head;
    nce_interpolation shares;
    double *posterior, *log_density;
} assigning;

static void posterior_block(const void *arguments, const nce_block *block, double *sums)
{
    const assigning *self = arguments;
    const nce_clusters *clusters = self->clusters;
    const size_t k = clusters->k, n = block->padded, width = block->cols + 2;
    double *log_sum = block->scratch, *terms = log_sum + n;
    if (clusters->form == NCE_GAUSSIANS) {
        const nce_gmm gmm = {.k = k, .cols = block->cols};
        const nce_em em = nce_gmm_em(&gmm);
        nce_em_posterior(&em, clusters->lines, block, terms + k * n, terms, log_sum);
        if (self->log_density)
            memcpy(self->log_density + block->first, log_sum, block->rows * sizeof *log_sum);
    } else if (clusters->form == NCE_PROTOTYPES) {
        nce_interpolate(&self->shares, block, terms + k * n, terms);
        block->kernels->sum_magnitudes(log_sum, terms, 1, k, n);
        for (size_t c = 0; c < k; c++)
            block->kernels->apply(NCE_DIVIDE, terms + c * n, nce_vector(terms + c * n),
                                  nce_vector(log_sum), n);
    } else {
        nce_block_project(block, &self->lines.directions, self->lines.bias, terms);
        if (clusters->classes)
            nce_add_blends(block, &self->head, clusters->blends, clusters->members * k,
                           terms + clusters->members * k * n, terms);
        for (size_t m = 0; clusters->form == NCE_SOFTMAXES && m < clusters->members; m++)
            block->kernels->softmax(terms + m * k * n, log_sum, k, n);
    }
    for (size_t m = 1; m < clusters->members; m++)
        block->kernels->add_scaled(terms, 1, terms + m * k * n, k * n);
    for (size_t i = 0; i < block->rows; i++) {
        const size_t best = nce_block_argmax(block, terms + i, k);
        const double members = (double)clusters->members;
        for (size_t c = 0; c < k && self->posterior; c++)
            self->posterior[(block->first + i) * k + c] =
                clusters->form == NCE_NEAREST ? c == best : terms[c * n + i] / members;
        if (self->posterior)
            continue;
        sums[(best + 1) * width - 2] += 1;
        sums[(best + 1) * width - 1] += 1 - terms[best * n + i] / members;
        for (size_t c = 0; c < k; c++)
            terms[c * n + i] = c == best;
    }
    if (!self->posterior) {
        nce_block_pad(block, terms, k, 0);
        nce_block_accumulate(block, terms, k, sums, width);
    }
}

/* With no room for the posterior, it gives the tallies. */
static nce_status assign(nce_context *context, const nce_clusters *self, const nce_source *source,
                         double *posterior, double *log_density, double *tallies)
{
    assigning pass = {.clusters = self, .posterior = posterior, .log_density = log_density};
    nce_source rows = *source;
    nce_job job = {posterior_block, &pass, .sums = posterior ? 0 : self->k * (source->cols + 2),
                   .scratch = 1 + self->members * self->k,
                   .outputs = {nce_into_array(posterior, self->k * sizeof *posterior),
                               nce_into_array(self->form == NCE_GAUSSIANS ? log_density : NULL,
                                              sizeof *log_density)}};
    if (self->form == NCE_GAUSSIANS) {
        rows.layout = NCE_COLUMNS;
        job.scratch += nce_clusters_width(self, rows.cols);
    } else if (self->form == NCE_PROTOTYPES) {
        NCE_TRY(nce_interpolation_new(context, &self->prototypes, source, &pass.shares));
        job.scratch += pass.shares.work;
    } else {
        NCE_TRY(
            nce_lines_new(context, self->lines, self->members * self->k, rows.cols, &pass.lines));
    }
    if (self->classes) {
        job.scratch += self->classes + self->members * self->k;
        NCE_TRY(nce_lines_new(context, self->head, self->classes, rows.cols, &pass.head));
    }
    return nce_run(context, &job, &rows, 1, tallies);
}

nce_status nce_clusters_posterior(nce_context *context, const nce_clusters *self,
                                  const nce_source *source, double *posterior, double *log_density)
{
    return assign(context, self, source, posterior, log_density, NULL);
}

nce_status nce_clusters_tally(nce_context *context, const nce_clusters *self,
                              const nce_source *source, double **tallies)
{
    NCE_NEW(context, *tallies, self->k * (source->cols + 2));
    return assign(context, self, source, NULL, NULL, *tallies);
}

static nce_status reorder(nce_context *context, double *rows, size_t count, size_t width,
                          const size_t *order)
{
    double *before;
    NCE_NEW(context, before, count * width);
    memcpy(before, rows, count * width * sizeof *rows);
    for (size_t c = 0; c < count; c++)
        memcpy(rows + c * width, before + order[c] * width, width * sizeof *rows);
    return NCE_OK;
}

nce_status nce_clusters_reorder(nce_context *context, nce_clusters *self, size_t cols,
                                size_t member, const size_t *order)
{
    const size_t width = nce_clusters_width(self, cols), first = member * self->k;
    for (size_t p = 0; p < self->prototypes.count; p++)
        NCE_TRY(reorder(context, self->prototypes.values + p * self->k, self->k, 1, order));
    if (self->form == NCE_PROTOTYPES)
        return NCE_OK;
    if (self->classes)
        NCE_TRY(
            reorder(context, self->blends + first * self->classes, self->k, self->classes, order));
    return reorder(context, self->lines + first * width, self->k, width, order);
}

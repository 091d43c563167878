/* The head gives the noise's density up to a factor that the model shares: logsumexp_l a_l(f). */
#include "core/linalg.h"
#include "models/mixture.h"
#include "stats/labels.h"
#include "tasks/cluster/clustering.h"

#include <math.h>

static const double HEAD_RIDGE = 1.5;

static nce_status check_head(nce_context *context, const nce_clustering *self)
{
    const nce_table *weight = self->options->weight, *bias = self->options->bias;
    const nce_table *features = self->sample.rows.table;
    if (weight->cols != self->cols)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s is %zu x %zu and %s is %zu x %zu: the head must be classes x features%s",
            weight->name, weight->rows, weight->cols, features->name, features->rows,
            features->cols, weight->rows == self->cols ? ", so transpose it" : "");
    if (weight->rows < 2)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %zu rows, and a head needs two classes or more; for a sigmoid "
                        "output, add a class whose weights and bias are zero",
                        weight->name, weight->rows);
    if (bias && (bias->rows != weight->rows || bias->cols != 1))
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s is %zu x %zu and %s is %zu x %zu: the head needs one bias a class",
                        bias->name, bias->rows, bias->cols, weight->name, weight->rows,
                        weight->cols);
    for (size_t l = 0; l < weight->rows; l++) {
        for (size_t j = 0; j < weight->cols; j++)
            NCE_TRY(nce_table_require_finite(context, weight, l, j));
        if (bias)
            NCE_TRY(nce_table_require_finite(context, bias, l, 0));
    }
    return bias ? NCE_OK
                : nce_warn_of_input(context, "%s has no bias beside it, so the biases are zero",
                                    weight->name);
}

static nce_status check_labels(nce_context *context, const nce_cluster_options *options,
                               const nce_labels *labels)
{
    if (nce_table_is_text(options->reference_labels, 0) || labels->count < 2)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s holds %s, but with a head the labels must be two or more of its row numbers",
            options->reference_labels->name, labels->count < 2 ? "one class" : "words");
    for (size_t i = 0; i < options->reference_labels->rows; i++) {
        const double label = labels->values[labels->classes[i]];
        if (label < 0 || label >= (double)options->weight->rows || label != floor(label))
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: row %zu has the label %.10g, but with a head the labels are its "
                            "row numbers, 0 to %zu",
                            options->reference_labels->name, i + 1, label,
                            options->weight->rows - 1);
    }
    return NCE_OK;
}

/* With labels, only the classes present are kept, each shifted by the log of its count. */
static nce_status copy_head(nce_context *context, nce_clustering *self, const nce_labels *labels)
{
    const nce_table *weight = self->options->weight, *bias = self->options->bias;
    nce_head *head = &self->head;
    const size_t cols = self->cols;
    head->classes = labels ? labels->count : weight->rows;
    NCE_NEW(context, head->lines, head->classes * (cols + 1));
    NCE_NEW(context, head->labels, head->classes);
    for (size_t l = 0; l < head->classes; l++) {
        head->labels[l] = labels ? labels->values[l] : (double)l;
        const size_t row = (size_t)head->labels[l];
        double *line = head->lines + l * (cols + 1);
        line[cols] =
            (bias ? nce_table_value(bias, row, 0) : 0) + (labels ? log(labels->sizes[l]) : 0);
        for (size_t j = 0; j < cols; j++) {
            line[j] = nce_table_value(weight, row, j) / self->sample.rows.scale;
            line[cols] += nce_table_value(weight, row, j) * self->sample.rows.centre[j];
        }
    }
    return NCE_OK;
}

static nce_status fit_head(nce_context *context, const nce_source *sources, size_t classes,
                           double *lines)
{
    NCE_TRY(nce_context_progress(context, "fitting the head", 0));
    nce_allocation *mark = nce_memory_mark(context);
    nce_model linear;
    NCE_TRY(
        nce_model_new(context, &(nce_definition){&nce_linear, sources->cols}, classes, &linear));
    nce_model logits = nce_logits_of(&linear, classes);
    double *ridge, *scales;
    NCE_NEW(context, ridge, logits.size);
    NCE_NEW(context, scales, logits.size);
    for (size_t j = 0; j < logits.size; j++) {
        ridge[j] = (j + 1) % (linear.size + 1) ? HEAD_RIDGE : 0;
        scales[j] = 1;
    }
    const nce_objective objective = {&logits, &nce_multinomial, sources, 1, ridge, scales};
    nce_minimum minimum;
    NCE_TRY(nce_objective_minimize(context, &objective, lines, 1, (nce_stopping){1e-4, 1e-4, 1000},
                                   &minimum));
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status learn_head(nce_context *context, nce_clustering *self, const nce_labels *labels)
{
    nce_source reference = self->sources[NCE_REFERENCE];
    if (labels->count < 2 || labels->count > nce_table_rows(reference.table) / 2)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %zu different labels in %zu rows: fitting a head needs two classes "
                        "or more, with several rows each",
                        nce_table_name(self->options->reference_labels), labels->count,
                        reference.table->rows);
    size_t *classes;
    NCE_NEW(context, classes, reference.rows);
    for (size_t i = 0; i < reference.rows; i++)
        classes[i] = labels->classes[nce_source_table_row(&reference, i)];
    reference.labels = classes;
    self->head = (nce_head){.classes = labels->count, .labels = labels->values};
    NCE_NEW(context, self->head.lines, labels->count * (self->cols + 1));
    return fit_head(context, &reference, labels->count, self->head.lines);
}

static void head_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_lines *head = arguments;
    const size_t classes = head->directions.count, n = block->padded;
    nce_block_project(block, &head->directions, head->bias, block->scratch);
    block->kernels->softmax(block->scratch, block->source->offset + block->first, classes, n);
    nce_block_pad(block, block->scratch, classes, 0);
    for (size_t l = 0; l < classes; l++)
        sums[l] += block->source->weight * block->kernels->sum(block->scratch + l * n, n);
}

/* `classes` takes the posterior, if it is not NULL. */
static nce_status run_head(nce_context *context, const nce_head *head, nce_source *source,
                           const nce_source *classes, double **totals)
{
    NCE_NEW(context, *totals, head->classes);
    NCE_NEW(context, source->offset, nce_padded(source->rows));
    nce_lines lines;
    NCE_TRY(nce_lines_new(context, head->lines, head->classes, source->cols, &lines));
    const nce_job job = {head_block,
                         &lines,
                         head->classes,
                         head->classes,
                         .outputs = {nce_into_offsets(source)},
                         .target = classes};
    return nce_run(context, &job, source, 1, *totals);
}

static nce_status classify_sample(nce_context *context, nce_clustering *self)
{
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, self->sample.rows.rows, self->head.classes,
                           &self->classes));
    return run_head(context, &self->head, &self->sample.rows, &self->classes, &(double *){NULL});
}

nce_status nce_head_apply(nce_context *context, nce_clustering *self)
{
    NCE_TRY(nce_context_progress(context, "applying the head", 0));
    nce_source *noise = &self->sources[NCE_REFERENCE];
    NCE_TRY(run_head(context, &self->head, &self->sources[NCE_DATA], NULL, &(double *){NULL}));
    NCE_TRY(run_head(context, &self->head, noise, NULL, &self->head.shares));
    nce_scale(self->head.shares, 1 / nce_total_weight(noise, 1), self->head.classes);
    return classify_sample(context, self);
}

/* One step of EM for the classes' shares: share ← share · mean(s / (share · s)). */
static void share_block(const void *shares, const nce_block *block, double *sums)
{
    nce_block_project(block, shares, NULL, block->scratch);
    for (size_t i = 0; i < block->padded; i++)
        block->scratch[i] = i < block->rows ? 1 / block->scratch[i] : 0;
    nce_block_accumulate(block, block->scratch, 1, sums, 0);
}

/* Shifts the biases to the data's class shares (Saerens, Latinne and Decaestecker 2002). */
static nce_status adapt_head(nce_context *context, nce_clustering *self)
{
    NCE_TRY(classify_sample(context, self));
    self->head.unadapted = self->classes;
    const size_t classes = self->head.classes;
    double *shares, *factors;
    NCE_NEW(context, shares, classes);
    NCE_NEW(context, factors, classes);
    for (size_t l = 0; l < classes; l++)
        shares[l] = 1 / (double)classes;
    const nce_directions direction = {1, classes, classes, shares, NULL};
    const nce_job job = {share_block, &direction, .sums = classes, .scratch = 1};
    for (size_t step = 0; step < 100; step++) {
        NCE_TRY(nce_run(context, &job, &self->classes, 1, factors));
        for (size_t l = 0; l < classes; l++)
            shares[l] = fmax(1e-9, shares[l] * factors[l] / (double)self->classes.rows);
    }
    for (size_t l = 0; l < classes; l++)
        self->head.lines[l * (self->cols + 1) + self->cols] += log(shares[l]);
    if (!nce_is_all_by_head(self->options))
        return NCE_OK;
    return nce_warn(context,
                    "there is no reference, so the data serve as their own. That works for "
                    "classes that the network was trained on, and fails for others");
}

nce_status nce_head_prepare(nce_context *context, nce_clustering *self)
{
    const nce_cluster_options *options = self->options;
    nce_labels labels = {0};
    if (options->reference_labels)
        NCE_TRY(nce_labels_read(context, options->reference_labels, options->reference->rows,
                                options->reference->name, true, &labels));
    if (options->weight) {
        NCE_TRY(check_head(context, self));
        if (options->reference_labels)
            NCE_TRY(check_labels(context, options, &labels));
        NCE_TRY(copy_head(context, self, options->reference_labels ? &labels : NULL));
    } else {
        NCE_TRY(learn_head(context, self, &labels));
    }
    /* A softmax ignores what all its lines share, and so must the start values. */
    nce_centre_rows(self->head.lines, self->head.classes, self->cols + 1);
    if (!options->reference)
        NCE_TRY(adapt_head(context, self));
    return nce_head_apply(context, self);
}

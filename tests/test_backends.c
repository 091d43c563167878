/* One conformance suite for the back ends: every model that has a CUDA version, against the CPU.
 * test_backends.py does the same for whole commands. An argument names the one back end to test,
 * which must then be there. */
#include "estimators/descent.h"
#include "estimators/offload.h"
#include "models/maxout.h"
#include "solve/graph/graph.h"
#include "stats/points.h"
#include "tasks/images/imaging.h"

#include "support.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct backend {
    const char *name, *module;
} backend;

static const backend BACKENDS[] = {{"stand-in", BUILD_FOLDER "/tests/cuda/libcuda-stand-in.so"},
                                   {"gpu", BUILD_FOLDER "/libnce-cuda.so"}};
static const backend *tested;
static bool required;

/* No count is a multiple of a block or a warp, and together they fill several runs of a product. */
enum { DATA = 1201, NOISE = 1630 };
static const char AMPLE[] = "", SCANT[] = "0.1"; /* megabytes */

static void use_cpu(void)
{
    assert_ok(nce_context_set_device(context, "cpu"));
}

static void use_device(const char *megabytes)
{
    setenv("NCE_CUDA_MODULE", tested->module, 1);
    setenv("NCE_CUDA_MEMORY", megabytes, 1);
    const nce_status status = nce_context_set_device(context, "cuda");
    const char *message = nce_context_message(context);
    if (status != NCE_OK && !required &&
        (strstr(message, "No such file") || strstr(message, "looking for a GPU")))
        skip();
    assert_ok(status);
}

static size_t count_sums(const nce_objective *objective, size_t sets)
{
    return sets * (1 + objective->model->size) + objective->sums_noise;
}

static double *evaluate(const nce_objective *objective, const double *theta, size_t sets)
{
    double *sums = new_doubles(count_sums(objective, sets));
    assert_ok(nce_objective_evaluate(context, objective, theta, sets, sums));
    return sums;
}

/* A gradient is measured against its root mean square, since its values can cancel to zero. */
static void assert_agree(const nce_objective *objective, size_t sets, const double *actual,
                         const double *expected)
{
    const size_t end = sets * (1 + objective->model->size);
    const double tolerance = objective->sources->layout == NCE_COLUMNS ? 1e-9 : 1e-4;
    double squares = 0;
    for (size_t j = sets; j < end; j++)
        squares += expected[j] * expected[j];
    const double unit = sqrt(squares / (double)(end - sets));
    assert_true(unit > 0);
    for (size_t j = 0; j < count_sums(objective, sets); j++) {
        const double scale = j < sets || j >= end ? 1 : unit;
        assert_close(actual[j] / scale, expected[j] / scale, tolerance);
    }
}

/* The first result uploads the rows, the second finds them there, and the third is not held. */
static void conform_with(const char *megabytes, nce_objective objective, const double *theta,
                         size_t sets)
{
    use_cpu();
    const double *expected = evaluate(&objective, theta, sets),
                 *alone = evaluate(&objective, theta, 1);
    const size_t bytes = count_sums(&objective, sets) * sizeof(double);
    use_device(megabytes);
    assert_ok(nce_offload_hold(context, &objective, sets, true));
    const double *first = evaluate(&objective, theta, sets),
                 *again = evaluate(&objective, theta, sets);
    const double *fewer = evaluate(&objective, theta, 1);
    nce_offload_release(context, &objective, NCE_OK);
    assert_agree(&objective, sets, first, expected);
    assert_agree(&objective, 1, fewer, alone);
    assert_memory_equal(first, again, bytes);
    assert_memory_equal(first, evaluate(&objective, theta, sets), bytes);
}

static void conform(nce_objective objective, const double *theta, size_t sets)
{
    conform_with(AMPLE, objective, theta, sets);
    conform_with(SCANT, objective, theta, sets);
}

static nce_model *new_model(nce_definition definition, size_t capacity)
{
    nce_model *model = nce_allocate(context, 1, sizeof *model);
    assert_ok(nce_model_new(context, &definition, capacity, model));
    return model;
}

static float *new_floats(size_t count, double mean)
{
    const double *normals = new_normals(count, 1);
    float *values = (float *)new_doubles(count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(mean + normals[i]);
    return values;
}

static nce_source stored_floats(size_t rows, size_t cols)
{
    nce_source source = new_normal_rows(rows, cols);
    source.layout = NCE_FLOAT_COLUMNS;
    source.values = new_floats(source.stride * cols, 0);
    return source;
}

/* They lie so far from zero that a product before the centring would miss the tolerance. */
static nce_source features(size_t rows, size_t cols)
{
    const double mean = 1e4;
    nce_table *table = nce_allocate(context, 1, sizeof *table);
    *table = (nce_table){"rows", (char *)new_floats(rows * cols, mean), NCE_FLOAT32, .rows = rows,
                         .cols = cols};
    nce_table_set_strides(table, (ptrdiff_t)(cols * sizeof(float)), sizeof(float));
    nce_source source = nce_source_of_table(table, NCE_FEATURES, new_floats(cols, mean), 0.7F);
    source.offset = new_normals(nce_padded(rows), 1);
    return source;
}

static nce_source some_features(size_t rows, size_t cols)
{
    nce_source source = features(2 * rows, cols);
    assert_ok(nce_source_sample(context, &source, rows, 0));
    return source;
}

typedef nce_source (*source_fn)(size_t rows, size_t cols);
static const source_fn KINDS[] = {new_normal_rows, stored_floats, features, some_features};

/* Data with counts, and noise with a weight. */
static nce_source *new_pair(source_fn make, size_t cols)
{
    nce_source *sources = nce_allocate(context, 2, sizeof *sources);
    sources[0] = make(DATA, cols);
    sources[0].is_data = true;
    sources[0].counts = new_doubles(nce_padded(DATA));
    for (size_t i = 0; i < DATA; i++)
        sources[0].counts[i] = (double)(i % 4);
    sources[1] = make(NOISE, cols);
    sources[1].weight = 2.5;
    return sources;
}

static void give_labels(nce_source *source, size_t classes)
{
    size_t *labels = nce_allocate(context, source->rows, sizeof *labels);
    for (size_t i = 0; i < source->rows; i++)
        labels[i] = i * 7 / 3 % classes;
    source->labels = labels;
}

/* The CPU reads 32 columns of features in place, and copies 21. */
static void linear_mixtures(void **state)
{
    (void)state;
    const size_t sets = 3, widths[] = {1, 21, 32}, components[] = {2, 1, 3};
    for (size_t kind = 0; kind < NCE_LENGTH(KINDS); kind++)
        for (size_t w = 0; w < NCE_LENGTH(widths); w++) {
            const size_t cols = widths[w], k = components[w];
            nce_model model =
                nce_mixture_of(new_model((nce_definition){&nce_linear, cols}, sets * k), k);
            const double *ridge = new_normals(model.size, 1);
            conform(
                (nce_objective){&model, &nce_contrastive, new_pair(KINDS[kind], cols), 2, ridge},
                new_normals(sets * model.size, 0.3), sets);
        }
}

static void logits(void **state)
{
    (void)state;
    const size_t sets = 2, cols = 16, classes = 5;
    nce_model *linear = new_model((nce_definition){&nce_linear, cols}, sets * classes);
    nce_model model = nce_logits_of(linear, classes);
    for (size_t kind = 0; kind < NCE_LENGTH(KINDS); kind++) {
        nce_source *sources = new_pair(KINDS[kind], cols);
        give_labels(&sources[0], classes);
        give_labels(&sources[1], classes);
        conform((nce_objective){&model, &nce_multinomial, sources, 2},
                new_normals(sets * model.size, 0.3), sets);
    }
}

static void ica(void **state)
{
    (void)state;
    const size_t sets = 2, cols = 4;
    for (size_t k = 1; k <= 2; k++) {
        nce_model model =
            nce_mixture_of(new_model((nce_definition){&nce_ica, cols, 3 + k}, sets * k), k);
        conform((nce_objective){&model, &nce_contrastive, new_pair(new_normal_rows, cols), 2},
                new_normals(sets * model.size, 0.3), sets);
    }
}

/* Data, then the noise that the device draws. Their offsets are near the outputs, as in training.
 */
static nce_objective picture_problem(nce_definition definition, const double *theta)
{
    nce_imaging *imaging = nce_allocate(context, 1, sizeof *imaging);
    nce_patches *noise = nce_allocate(context, 1, sizeof *noise);
    *imaging =
        (nce_imaging){.patching = {12, definition.cols, .block_rows = definition.family->block_rows,
                                   0x123456789abcdef}};
    imaging->component = *new_model(definition, 1);
    imaging->model = nce_mixture_of(&imaging->component, 1);
    nce_source *sources = new_pair(some_features, definition.cols);
    nce_patches_open(&imaging->patching, NULL, NCE_CHECKING_ROWS + 5, NOISE, noise);
    sources[1] = noise->source;
    sources[1].offset = new_doubles(nce_padded(NOISE));
    nce_model_load(&imaging->model, theta, 1, imaging->model.size);
    assert_ok(nce_patch_values(context, imaging, NULL, 0, NOISE, sources[1].offset));
    sources[0].offset = sources[1].offset;
    return (nce_objective){&imaging->model, &nce_contrastive, sources, 2, .sums_noise = true};
}

/* Everything moves, then all but W, then all but the first V. */
static void two_layer(void **state)
{
    (void)state;
    const size_t cols = 70, units = 9, filters = units * cols, most = filters + 2 * units * 10 + 1;
    for (size_t layers = 2; layers <= 3; layers++) {
        double *theta = new_normals(most, 0.15);
        for (size_t j = filters; j < most; j++)
            theta[j] = (j - filters) % (units * 10) < units * units ? fabs(theta[j]) : theta[j] - 1;
        const nce_objective objective =
            picture_problem((nce_definition){&nce_two_layer, cols, units, layers}, theta);
        nce_model *component = objective.model->state;
        conform(objective, theta, 1);
        for (size_t resting = 0; resting <= filters; resting += filters) {
            double *moving = new_normals(most, 1);
            moving[resting] = 0;
            component->moving = moving;
            conform(objective, theta, 1);
        }
    }
}

static void random_field(void **state)
{
    (void)state;
    const double *theta = new_normals(4 * 10 + 1, 0.2);
    conform(picture_problem((nce_definition){&nce_mrf, 81, 4, .filter_side = 3}, theta), theta, 1);
}

static void maxout(void **state)
{
    (void)state;
    const size_t cols = 7, classes = 6;
    for (size_t layers = 0; layers <= 2; layers++) {
        nce_model *model =
            new_model((nce_definition){&nce_maxout, cols, 5, layers, .classes = classes}, 1);
        nce_source source = features(DATA, cols);
        source.offset = NULL;
        give_labels(&source, classes);
        conform((nce_objective){model, &nce_multinomial, &source, 1}, new_normals(model->size, 0.3),
                1);
    }
}

static void sitewise(void **state)
{
    (void)state;
    const nce_categories categories[] = {{3}, {2}, {5}, {1}, {4}};
    for (size_t spins = 0; spins < 2; spins++) {
        nce_source *rows = new_pair(new_normal_rows, NCE_LENGTH(categories));
        for (size_t a = 0; a < rows->cols; a++)
            for (double *x = nce_source_column(rows, a), *end = x + nce_padded(DATA); x < end; x++)
                *x = spins ? copysign(1, *x)
                           : fmod(floor(fabs(3 * *x)), (double)categories[a].count);
        const nce_density density = new_discrete_graph(rows, spins ? NULL : categories);
        nce_graph_fit fit;
        nce_objective objective;
        const nce_problem problem = {.density = &density, .contrast = &(nce_contrast){rows}};
        assert_ok(nce_graph_begin(context, &problem, &fit));
        use_device(AMPLE);
        assert_ok(nce_sitewise_loss(context, &fit, rows, &objective));
        conform(objective, new_normals(fit.graph.size + 1, 0.3), 1);
    }
}

static void neighbours(void **state)
{
    (void)state;
    const size_t cols = 21, k = 5;
    const nce_source queries = features(DATA, nce_padded(cols));
    nce_source targets;
    nce_neighbour *expected, *found;
    assert_ok(nce_points_new(context, 301, cols, &targets));
    for (size_t t = 0; t < targets.rows; t++)
        memcpy(nce_point(&targets, t), new_floats(cols, 0), cols * sizeof(float));
    assert_ok(nce_find_nearest(context, &queries, &targets, k, &expected));
    for (size_t scant = 0; scant < 2; scant++) {
        use_device(scant ? SCANT : AMPLE);
        assert_ok(nce_find_nearest(context, &queries, &targets, k, &found));
        for (size_t i = 0; i < DATA * k; i++) {
            assert_close(found[i].distance, expected[i].distance, 1e-4);
            assert_true(i % k || found[i].row == expected[i].row);
        }
    }
}

static nce_objective small_problem(nce_source *sources)
{
    return (nce_objective){new_model((nce_definition){&nce_linear, sources->cols}, 1),
                           &nce_contrastive, sources, 2};
}

/* One slab of these takes several uploads, and its sums several levels. */
static void many_rows(void **state)
{
    (void)state;
    nce_source sources[] = {new_normal_rows(400003, 2), new_normal_rows(1, 2)};
    conform_with(AMPLE, small_problem(sources), new_normals(2, 1), 1);
}

/* Whether a held problem sees a change in one row, as it does only by reading. */
static bool reads_again(const char *megabytes, bool fixed, size_t source, size_t row)
{
    nce_source *sources = new_pair(new_normal_rows, 3);
    nce_objective objective = small_problem(sources);
    const double *theta = new_normals(3, 1);
    use_device(megabytes);
    assert_ok(nce_offload_hold(context, &objective, 1, fixed));
    const double before = *evaluate(&objective, theta, 1);
    sources[source].offset[row] += 1;
    const double after = *evaluate(&objective, theta, 1);
    nce_offload_release(context, &objective, NCE_OK);
    return after != before;
}

static void rows_stay_while_they_fit(void **state)
{
    (void)state;
    assert_false(reads_again(AMPLE, true, 1, NOISE - 1));
    assert_false(reads_again(SCANT, true, 0, 1));
    assert_true(reads_again(SCANT, true, 1, NOISE - 1));
    assert_true(reads_again(AMPLE, false, 0, 1));
}

static double least_loss(nce_source *sources)
{
    nce_objective objective = small_problem(sources);
    objective.scales = (double[]){1, 1, 1, 1};
    nce_minimum minimum;
    assert_ok(nce_objective_minimize(context, &objective, new_doubles(sources->cols), 1,
                                     (nce_stopping){1e-9, 1e-9, 100}, &minimum));
    return minimum.loss;
}

/* The same addresses hold more columns each time, and other offsets. */
static void rows_leave_with_the_minimization(void **state)
{
    (void)state;
    nce_source *sources = new_pair(stored_floats, 4);
    for (size_t cols = 2; cols <= 4; cols++) {
        sources[0].cols = sources[1].cols = cols;
        context->kernels->shift(sources->offset, 0.5, nce_padded(DATA));
        use_cpu();
        const double expected = least_loss(sources);
        use_device(AMPLE);
        assert_close(least_loss(sources), expected, 1e-6);
    }
}

static double loss_before_cancelling;

static nce_status raise_offsets(nce_context *self, void *user)
{
    nce_descent *descent = user;
    self->kernels->shift(descent->objective.sources->offset, 1, nce_padded(DATA));
    loss_before_cancelling = descent->sums[0];
    if (descent->step == 2)
        nce_context_cancel(self);
    return NCE_OK;
}

static double last_loss(nce_source *sources)
{
    nce_descent descent;
    memset(sources->offset, 0, DATA * sizeof(double));
    assert_ok(nce_descent_new(context, small_problem(sources), 5, &descent));
    descent.before = raise_offsets;
    descent.user = &descent;
    assert_int_equal(nce_descend(context, &descent), NCE_ERROR_CANCELLED);
    assert_null(descent.objective.held);
    context->cancelled = false;
    return loss_before_cancelling;
}

static void a_descent_reads_each_step_and_can_be_cancelled(void **state)
{
    (void)state;
    nce_source *sources = new_pair(new_normal_rows, 3);
    const double expected = last_loss(sources);
    use_device(AMPLE);
    assert_close(last_loss(sources), expected, 1e-9);
}

static void assert_refused(const nce_objective *objective, nce_status status, const char *text)
{
    const size_t size = objective->model->size;
    assert_int_equal(
        nce_objective_evaluate(context, objective, new_doubles(size), 1, new_doubles(size + 1)),
        status);
    assert_non_null(strstr(nce_context_message(context), text));
}

static void nothing_falls_back(void **state)
{
    (void)state;
    nce_objective objective = small_problem(new_pair(new_normal_rows, 3));
    use_device("0.0001");
    assert_refused(&objective, NCE_ERROR_MEMORY, "NCE_CUDA_MEMORY");
    use_device(AMPLE);
    objective.estimator = &nce_likelihood;
    assert_refused(&objective, NCE_ERROR_USAGE, "has no CUDA version");
    objective.estimator = &nce_contrastive;
    objective.model = new_model((nce_definition){&nce_gaussian, 3}, 1);
    assert_refused(&objective, NCE_ERROR_USAGE, "'gaussian' has no CUDA version");
}

int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {TEST(linear_mixtures),
                                       TEST(logits),
                                       TEST(ica),
                                       TEST(two_layer),
                                       TEST(random_field),
                                       TEST(maxout),
                                       TEST(sitewise),
                                       TEST(neighbours),
                                       TEST(many_rows),
                                       TEST(rows_stay_while_they_fit),
                                       TEST(rows_leave_with_the_minimization),
                                       TEST(a_descent_reads_each_step_and_can_be_cancelled),
                                       TEST(nothing_falls_back)};
    int failures = 0, groups = 0;
    required = count > 1;
    for (tested = BACKENDS; tested < BACKENDS + NCE_LENGTH(BACKENDS); tested++)
        if (!required || strcmp(words[1], tested->name) == 0) {
            printf("back end: %s\n", tested->name);
            failures += cmocka_run_group_tests_name(tested->name, tests, NULL, NULL);
            groups++;
        }
    return failures > 0 || groups == 0;
}

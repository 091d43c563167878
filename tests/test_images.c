/* The image models' gradients and kernels, and a run that is cancelled and resumed. */
#include "support.h"

#include "core/table.h"
#include "estimators/objective.h"
#include "models/mixture.h"
#include "preprocess/patches.h"

#include <nce/images.h>

enum { SIDE = 19, COLS = SIDE * SIDE, ROWS = 21, N = 1040 };

/* In float, a difference along one direction is far more exact than one for each parameter. */
static void check_gradient(nce_definition definition, double least)
{
    nce_model component;
    nce_table *table;
    assert_ok(nce_model_new(context, &definition, 1, &component));
    assert_ok(nce_table_new(context, "rows", new_normals((size_t)ROWS * COLS, 1), NCE_FLOAT64, ROWS,
                            COLS, &table));
    nce_source rows = nce_source_of_table(table, NCE_FEATURES, (float *)new_doubles(COLS), 1);
    nce_model model = nce_mixture_of(&component, 1);
    const nce_objective objective = {&model, &nce_direct, &rows, 1};
    const size_t m = model.size, parts = 12;
    const double step = 2e-3;
    double *theta = new_normals(m, 0.1), *sums = new_doubles(m + 1), *moved = new_doubles(m + 1),
           *trial = new_doubles(m);
    for (size_t j = definition.units * COLS; j < m; j++)
        theta[j] = least + fabs(theta[j]);
    rows.counts = new_normals(nce_padded(ROWS), 1);
    assert_ok(nce_objective_evaluate(context, &objective, theta, 1, sums));
    for (size_t end = m, length = 1; end > 0;
         end -= length, length = nce_min(end, nce_min(2 * length, m / parts))) {
        double slope = 0, difference = 0;
        for (int sign = -1; sign <= 1; sign += 2) {
            memcpy(trial, theta, m * sizeof *trial);
            for (size_t j = end - length; j < end; j++)
                trial[j] += sign * copysign(step / sqrt((double)length), sums[1 + j]);
            assert_ok(nce_objective_evaluate(context, &objective, trial, 1, moved));
            difference += sign * moved[0] / (2 * step);
        }
        for (size_t j = end - length; j < end; j++)
            slope += fabs(sums[1 + j]) / sqrt((double)length);
        assert_close(slope, difference, 5e-3);
    }
    nce_table_free(table);
}

static void gradients(void **state)
{
    (void)state;
    check_gradient((nce_definition){&nce_two_layer, COLS, 7, 2}, 0.01);
    check_gradient((nce_definition){&nce_two_layer, COLS, 18, 3}, 0.01);
    check_gradient((nce_definition){&nce_mrf, COLS, 6, .filter_side = 3}, 0);
}

static void layers_match_libm(void **state)
{
    (void)state;
    const nce_kernels *kernels;
    for (size_t v = 0; (kernels = nce_kernels_available(v)) != NULL; v++) {
        const double *t = new_normals(N, 3);
        float u[N], z[N], gains[N], h[N], share[N];
        double pooled = 0, total = 0;
        for (size_t i = 0; i < N; i++) {
            z[i] = fabsf(u[i] = (float)t[i]);
            gains[i] = expf(u[i] - 4);
        }
        const double sums[] = {kernels->float_loops->threshold(u, N),
                               kernels->float_loops->pool(z, gains, h, share, N)};
        for (size_t i = 0; i < N; i++) {
            const double q = gains[i] * pow(1 + fabs(t[i]), 4);
            total += log1p(exp(4 * t[i])) / 4;
            pooled += log1p(q) / 4;
            assert_close(u[i], 1 / (1 + exp(-4 * t[i])), 1e-6);
            assert_close(h[i], log1p(q) / 4, 1e-6);
            assert_close(share[i], q / (1 + q), 1e-6);
            assert_close(z[i], q / (1 + q) / (1 + fabs(t[i])), 1e-6);
        }
        assert_close(sums[0], total, 1e-6);
        assert_close(sums[1], pooled, 1e-6);
    }
}

static void normals_follow_box_and_muller(void **state)
{
    (void)state;
    const nce_kernels *kernels;
    for (size_t v = 0; (kernels = nce_kernels_available(v)) != NULL; v++) {
        float normals[4 * N];
        double uniforms[4 * N];
        kernels->float_loops->normals(normals, 7, 100, 3, N);
        kernels->uniforms(uniforms, 7, 100, 3, N);
        for (size_t i = 0; i < (size_t)3 * N; i += i % N + 1 < N ? 1 : N + 1) {
            const double radius = sqrt(-2 * log(fmod(2 * uniforms[i], 1)));
            const double angle = M_PI * remainder(uniforms[N + i], 1);
            assert_close(normals[i], radius * sin(angle), 1e-4);
            assert_close(normals[N + i], radius * cos(angle) * (uniforms[i] < 0.5 ? 1 : -1), 1e-4);
        }
    }
}

static nce_status give_picture(void *pixels, nce_context *reader, size_t index, nce_table **picture)
{
    return nce_table_new(reader, "a picture", (const double *)pixels + index * COLS, NCE_FLOAT64,
                         SIDE, SIDE, picture);
}

/* It cancels at every 61st call, which falls within steps too. */
static bool interrupt(void *user, const char *stage, double done)
{
    (void)done;
    size_t *calls = user;
    return strncmp(stage, "training", strlen("training")) != 0 || ++*calls % 61 != 0;
}

static void check_resuming(nce_images_options *options)
{
    double *pixels = new_normals((size_t)3 * COLS, 1);
    nce_context *own = nce_context_new();
    nce_result *whole, *fit = NULL;
    size_t calls = 0, stops = 0;
    nce_context_set_threads(own, 1);
    assert_int_equal(nce_images(own, options, give_picture, pixels, 3, &whole), NCE_OK);
    nce_context_set_progress(own, interrupt, &calls);
    for (nce_status status = NCE_ERROR_CANCELLED; status == NCE_ERROR_CANCELLED; stops++) {
        nce_result *checkpoint = fit;
        nce_images_set_checkpoint(options, checkpoint);
        status = nce_images(own, options, give_picture, pixels, 3, &fit);
        nce_result_free(checkpoint);
        assert_non_null(fit);
    }
    assert_true(stops > 4);
    assert_memory_equal(nce_result_values(fit, "theta"), nce_result_values(whole, "theta"),
                        nce_result_rows(whole, "theta") * sizeof(double));
    nce_result_free(fit);
    nce_result_free(whole);
    nce_context_free(own);
    nce_images_options_free(options);
}

static void a_resumed_run_gives_the_same_bytes(void **state)
{
    (void)state;
    nce_images_options *network = nce_images_options_new(), *field = nce_images_options_new();
    nce_images_set_model(network, "two-layer", 6, 4);
    nce_images_set_network(network, 5, 3);
    nce_images_set_patches(network, 60000);
    check_resuming(network);
    nce_images_set_model(field, "mrf", 3, 8);
    nce_images_set_field(field, 2, 3);
    nce_images_set_patches(field, 4000);
    check_resuming(field);
}

/* Against a plain product with the whitening, for an even side and an odd one. */
static void mirrored_pairs_are_whitened_patches(void **state)
{
    (void)state;
    enum { WIDTH = 60, COUNT = 16, DIMENSIONS = 16 };
    nce_picture picture = {"noise", WIDTH, WIDTH, (float *)new_doubles((size_t)WIDTH * WIDTH)};
    const double *normals = new_normals((size_t)WIDTH * WIDTH, 1);
    for (size_t i = 1; i < (size_t)WIDTH * WIDTH; i++)
        picture.values[i] = 0.7F * picture.values[i - 1] + (float)normals[i];
    const nce_picture_set set = {&picture, 1, true};
    for (size_t side = 6; side <= 7; side++) {
        nce_patching patching = {side, DIMENSIONS, 0, COUNT, 1, {side * side, DIMENSIONS}};
        nce_patches patches;
        assert_ok(nce_learn_whitening(context, &patching, &set, 0));
        nce_patches_open(&patching, &set, 10, COUNT, &patches);
        nce_block block = {&patches.source, context->kernels, 0,
                           COUNT,           .padded = COUNT,  .ahead = &(nce_prefetch){0}};
        nce_source_read(&patches.source, new_doubles(nce_source_buffer_bytes(&patches.source)),
                        &block);
        for (size_t i = 0; i < COUNT; i++) {
            float patch[49], expected[DIMENSIONS] = {0};
            nce_cut_patch(&patching, &set, 10 + i, patch);
            for (size_t t = 0; t < DIMENSIONS * side * side; t++)
                expected[t / (side * side)] +=
                    (float)patching.whitening.matrix[t] * patch[t % (side * side)];
            context->kernels->float_loops->standardize(expected, DIMENSIONS);
            for (size_t d = 0; d < DIMENSIONS; d++)
                assert_close(((const float *)block.values)[i * block.stride + d], expected[d],
                             1e-4);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(gradients), TEST(layers_match_libm), TEST(normals_follow_box_and_muller),
        TEST(mirrored_pairs_are_whitened_patches), TEST(a_resumed_run_gives_the_same_bytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

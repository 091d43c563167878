/* The algebra of a large model's errors, and how long work is watched and stopped. */
#include "engine/large_product.h"

#include "core/team.h"
#include "estimators/spin_moments.h"
#include "mcmc/sampler.h"
#include "support.h"

#include <nce/nce.h>

enum { SIDE = 530 };

/* The correlations of a chain are ρ^|i − j|. */
static double *invert_chain(double rho, bool *in_floats, bool *exists)
{
    double *square = new_doubles((size_t)SIDE * SIDE);
    for (size_t i = 0; i < SIDE; i++)
        for (size_t j = 0; j < SIDE; j++)
            square[i * SIDE + j] = pow(rho, fabs((double)i - (double)j));
    *in_floats = true;
    assert_ok(nce_large_inverse(context, square, SIDE, in_floats, exists));
    return square;
}

static void check_chain(double rho, bool floats_do, double tolerance)
{
    bool in_floats, exists;
    const double *inverse = invert_chain(rho, &in_floats, &exists);
    assert_true(exists && in_floats == floats_do);
    for (size_t i = 0; i < SIDE; i++)
        for (size_t j = 0; j < SIDE; j++)
            assert_close(inverse[i * SIDE + j] * (1 - rho * rho),
                         i == j ? 1 + (i > 0 && i < SIDE - 1) * rho * rho
                                : -rho * (i == j + 1 || j == i + 1),
                         tolerance);
    nce_team_end(context);
    context->threads = context->threads % 3 + 1;
    assert_memory_equal(inverse, invert_chain(rho, &in_floats, &exists),
                        (size_t)SIDE * SIDE * sizeof *inverse);
}

static void an_inverse_takes_floats_only_where_they_do(void **state)
{
    (void)state;
    bool in_floats, exists;
    check_chain(0.95, true, 1e-4);
    check_chain(0.9999, false, 1e-9);
    invert_chain(1.01, &in_floats, &exists);
    assert_false(exists);
}

static nce_source new_spins(size_t rows, size_t cols)
{
    const nce_source spins = new_normal_rows(rows, cols);
    for (size_t a = 0; a < cols; a++)
        for (double *x = nce_source_column(&spins, a), *end = x + nce_padded(rows); x < end; x++)
            *x = copysign(1, *x + 0.4);
    return spins;
}

static void bits_give_the_products_of_scores(void **state)
{
    (void)state;
    enum { ROWS = 2500, COLS = 7, MOST = COLS * (COLS + 1) / 2 + 1 };
    const nce_source spins = new_spins(ROWS, COLS);
    double *means = new_normals(COLS, 0.3), *weights = new_doubles(ROWS), scores[MOST];
    nce_pair_term terms[MOST];
    size_t count = 0;
    for (size_t i = 0; i < COLS; i++)
        for (size_t j = 0; j <= i; j++)
            if (i + j != 5) /* some edges are absent */
                terms[count++] = (nce_pair_term){0, i, j == i ? COLS : j};
    const size_t m = count + 1;
    double *expected = new_doubles(m * m);
    for (size_t r = 0; r < ROWS; r++) {
        double x[COLS + 1];
        for (size_t a = 0; a <= COLS; a++)
            x[a] = a < COLS ? nce_source_column(&spins, a)[r] - means[a] : 1;
        weights[r] = (double)(r % 5) / 2;
        for (size_t t = 0; t < m; t++) {
            scores[t] = t < count ? x[terms[t].i] * x[terms[t].j] : 1;
            for (size_t u = 0; u <= t; u++)
                expected[t * m + u] += weights[r] * scores[t] * scores[u];
        }
    }
    const nce_kernels *own = context->kernels;
    for (size_t v = 0; (context->kernels = nce_kernels_available(v)); v++) {
        double *square = new_doubles(m * m);
        bool done;
        assert_ok(nce_add_spin_products(context, (nce_spin_scores){terms, count, means}, &spins,
                                        weights, 0, square, &done));
        assert_true(done);
        for (size_t t = 0; t < m * m; t++)
            assert_close(square[t], expected[t], 1e-9);
    }
    context->kernels = own;
}

static const char *const STAGES[] = {"finding the curvature", "inverting the curvature",
                                     "summing the rows' scores", "finding standard errors"};

typedef struct watcher {
    size_t last; /* the stage that is stopped once it has begun to advance */
    double done[NCE_LENGTH(STAGES)];
    bool fell, stopped, went_on;
} watcher;

static bool watch(void *user, const char *stage, double done)
{
    watcher *self = user;
    self->went_on |= self->stopped;
    for (size_t s = 0; s < NCE_LENGTH(STAGES); s++)
        if (strcmp(stage, STAGES[s]) == 0) {
            self->fell |= done < self->done[s] || done > 1;
            self->done[s] = done;
            self->stopped |= s == self->last && done > 0;
        }
    return !self->stopped;
}

static nce_status fit_spins(watcher *seen)
{
    enum { ROWS = 1100, COLS = 46 };
    restart_normals();
    double *values = new_normals((size_t)ROWS * COLS, 1);
    for (size_t t = 0; t < (size_t)ROWS * COLS; t++)
        values[t] = copysign(1, values[t]);
    nce_context *own = nce_context_new();
    nce_fit_options *options = nce_fit_options_new();
    nce_table *table = NULL;
    nce_result *fit = NULL;
    nce_context_set_threads(own, 1);
    nce_fit_set_model(options, "ising");
    nce_fit_set_method(options, "pl");
    nce_fit_set_ridge(options, 0.1);
    nce_status status = nce_table_new(own, "rows", values, NCE_FLOAT64, ROWS, COLS, &table);
    nce_context_set_progress(own, watch, seen);
    if (status == NCE_OK)
        status = nce_fit(own, options, table, &fit);
    nce_result_free(fit);
    nce_table_free(table);
    nce_fit_options_free(options);
    nce_context_free(own);
    return status;
}

static void each_step_of_the_errors_advances_and_can_be_stopped(void **state)
{
    (void)state;
    for (size_t last = 0; last < NCE_LENGTH(STAGES); last++) {
        watcher seen = {last};
        assert_int_equal(fit_spins(&seen), NCE_ERROR_CANCELLED);
        assert_false(seen.fell || seen.went_on);
        for (size_t s = 0; s < last; s++)
            assert_true(seen.done[s] >= 0.5);
    }
}

static void cancel_at_three(const void *last, const nce_block *rows, size_t seen, double *scratch,
                            double *sums)
{
    (void)rows, (void)scratch, (void)sums;
    *(size_t *)last = seen;
    if (seen == 3)
        nce_context_cancel(context);
}

static void a_walk_stops_within_its_block(void **state)
{
    (void)state;
    const nce_source chains = new_spins(NCE_LANES, 5);
    nce_density density = new_discrete_graph(&chains, NULL);
    nce_sampler sampler;
    size_t last = 0;
    density.theta = new_doubles(density.component.size + 1);
    assert_ok(nce_sampler_of_pairs(context, &density, new_doubles(chains.cols), &sampler));
    const nce_walk walk = {0, 1000, .observer = {cancel_at_three, &last, 1}};
    assert_int_equal(nce_run_chains(context, &sampler, walk, &chains), NCE_ERROR_CANCELLED);
    assert_int_equal(last, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_inverse_takes_floats_only_where_they_do),
        TEST(bits_give_the_products_of_scores),
        TEST(each_step_of_the_errors_advances_and_can_be_stopped),
        TEST(a_walk_stops_within_its_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

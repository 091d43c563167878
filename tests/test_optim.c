#include "support.h"

#include "inference/curvature.h"
#include "kernels/kernels.h"
#include "optim/adam.h"
#include "optim/lbfgs.h"
#include "stats/labels.h"

typedef double (*objective)(const double *x, double *gradient);

static nce_lbfgs minimize(objective function, const double start[2], nce_bounds bounds)
{
    static const double scales[] = {1, 1};
    nce_lbfgs run;
    double *x = memcpy(new_doubles(2), start, 2 * sizeof *start);
    assert_ok(nce_lbfgs_new(context, 2, x, scales, bounds, &run));
    while (!run.stalled && run.decrement > 1e-18 && run.evaluations < 500) {
        double gradient[2];
        const double value = function(run.trial, gradient);
        nce_lbfgs_step(&run, value, gradient);
    }
    return run;
}

static double rosenbrock(const double *x, double *gradient)
{
    const double valley = x[1] - x[0] * x[0];
    gradient[0] = -400 * x[0] * valley - 2 * (1 - x[0]);
    gradient[1] = 200 * valley;
    return 100 * valley * valley + pow(1 - x[0], 2);
}

static void lbfgs_follows_a_valley(void **state)
{
    (void)state;
    const nce_lbfgs run = minimize(rosenbrock, (double[]){-1.2, 1}, (nce_bounds){0});
    assert_close(run.x[0], 1, 1e-7);
    assert_close(run.x[1], 1, 1e-7);
    assert_in_range(run.evaluations, 1, 100);
}

static void lbfgs_stops_at_a_bound(void **state)
{
    (void)state;
    const nce_bounds bounds = {(double[]){-2, 0.1}, (double[]){0.5, INFINITY}};
    const nce_lbfgs run = minimize(rosenbrock, (double[]){0.2, 1}, bounds);
    assert_close(run.x[0], 0.5, 0);
    assert_close(run.x[1], 0.25, 1e-7);
}

/* NaN unless both are positive; least at (0.001, 2). */
static double barrier(const double *x, double *gradient)
{
    gradient[0] = 1000 - 1 / x[0];
    gradient[1] = 0.5 - 1 / x[1];
    return 1000 * x[0] + x[1] / 2 - log(x[0]) - log(x[1]);
}

static void lbfgs_steps_back_from_nan(void **state)
{
    (void)state;
    const nce_lbfgs run = minimize(barrier, (double[]){0.5, 0.5}, (nce_bounds){0});
    assert_close(run.x[0] * 1000, 1, 1e-6);
    assert_close(run.x[1], 2, 1e-6);
}

static void newton_knows_its_flat_directions(void **state)
{
    (void)state;
    double hessian[] = {1, 2, 0, 2, 4, 0, 0, 0, 1e-8}, step[3];
    nce_curvature newton;
    assert_ok(nce_curvature_new(context, 3, &newton));
    memcpy(newton.matrix, hessian, sizeof hessian);
    assert_ok(nce_curvature_factor(context, &newton));
    assert_int_equal(newton.rank, 2);
    assert_true(nce_curvature_is_unidentified(&newton, (double[]){1, 0, 0}));
    assert_false(nce_curvature_is_unidentified(&newton, (double[]){1, 2, 5}));
    assert_close(nce_curvature_step(&newton, (double[]){3, 6, 1e-4}, 0, step), 10, 1e-12);
    assert_close(step[0] + 2 * step[1], -3, 1e-12);
}

static double best_total(const double *gains, size_t n, size_t row, unsigned taken)
{
    double best = row == n ? 0 : -INFINITY;
    for (size_t j = 0; row < n && j < n; j++)
        if (!(taken >> j & 1))
            best = fmax(best, gains[row * n + j] + best_total(gains, n, row + 1, taken | 1U << j));
    return best;
}

static void matching_equals_enumeration(void **state)
{
    (void)state;
    for (size_t trial = 0; trial < 70; trial++) {
        const size_t n = 1 + trial % 7;
        const double *gains = new_normals(n * n, 1);
        size_t match[7];
        assert_ok(nce_match(context, gains, n, match));
        double total = 0;
        for (size_t i = 0; i < n; i++)
            total += gains[i * n + match[i]];
        assert_close(total, best_total(gains, n, 0, 0), 1e-12);
    }
}

static void adam_follows_its_recurrence(void **state)
{
    (void)state;
    for (size_t v = 0; (context->kernels = nce_kernels_available(v)) != NULL; v++) {
        nce_adam adam;
        double x = 0, first = 0, second = 0;
        assert_ok(nce_adam_new(context, 3, &adam));
        adam.scales[0] = adam.scales[1] = 2;
        adam.lower[1] = -0.1;
        for (size_t age = 0; age < 20; age++) {
            const double g = 3 + sin((double)age), gradient[NCE_LANES] = {g, g, g},
                         t = (double)age + 1;
            nce_adam_advance(context, &adam, gradient, 0.01, age);
            first = 0.9 * first + 0.1 * g;
            second = 0.995 * second + 0.005 * g * g;
            x -= 0.02 * first / (1 - pow(0.9, t)) / sqrt(second / (1 - pow(0.995, t)));
        }
        assert_close(adam.x[0], x, 1e-6);
        assert_close(adam.x[1], -0.1, 0);
        assert_close(adam.x[2], 0, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(adam_follows_its_recurrence),      TEST(lbfgs_follows_a_valley),
        TEST(lbfgs_stops_at_a_bound),           TEST(lbfgs_steps_back_from_nan),
        TEST(newton_knows_its_flat_directions), TEST(matching_equals_enumeration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

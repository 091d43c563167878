#include "support.h"

#include "estimators/problem.h"
#include "models/mixture.h"
#include "noise/noise.h"

static double softplus(double t)
{
    return log1p(exp(t));
}

/* The poster's Theorem 2: samples from two noises act as one sample from their mixture. */
static void two_noises_are_their_mixture(void **state)
{
    (void)state;
    nce_source sources[3] = {new_normal_rows(500, 1)};
    sources->is_data = true;
    const double *x = nce_source_column(sources, 0);
    double mean = 0, variance = 0, low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < 500; i++) {
        mean += x[i] / 500;
        low = fmin(low, x[i]);
        high = fmax(high, x[i]);
    }
    for (size_t i = 0; i < 500; i++)
        variance += pow(x[i] - mean, 2) / 500;

    nce_noise noises[2];
    assert_ok(nce_noise_fit(context, "gaussian", sources, &noises[0]));
    assert_ok(nce_noise_fit(context, "uniform", sources, &noises[1]));
    assert_ok(nce_noise_draw(context, &noises[0], 3000, 0, &sources[1]));
    assert_ok(nce_noise_draw(context, &noises[1], 1000, 1, &sources[2]));
    assert_ok(nce_noise_set_offsets(context, noises, 2, sources));

    const double theta[] = {0.2, -0.4, -1};
    double expected = 0;
    for (size_t s = 0; s < 3; s++)
        for (size_t i = 0; i < sources[s].rows; i++) {
            const double y = nce_source_column(&sources[s], 0)[i];
            const double mixture =
                0.75 * exp(-pow(y - mean, 2) / (2 * variance)) / sqrt(2 * M_PI * variance) +
                0.25 * (y >= low && y <= high) / (high - low);
            const double g = theta[0] * y + theta[1] * y * y + theta[2] - log(8 * mixture);
            expected += softplus(s == 0 ? -g : g);
        }

    nce_model gaussian;
    assert_ok(nce_model_new(context, &nce_gaussian, 1, 1, &gaussian));
    nce_model model = nce_mixture_of(&gaussian, 1);
    const nce_problem problem = {&model, &nce_contrastive, sources, 3};
    double sums[4];
    assert_ok(nce_problem_evaluate(context, &problem, theta, 1, sums));
    assert_close(sums[0], expected, 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(two_noises_are_their_mixture)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

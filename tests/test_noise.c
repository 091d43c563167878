/* The conformance suite of the noises. */
#include "support.h"

#include "estimators/objective.h"
#include "models/mixture.h"
#include "noise/noise.h"

static nce_noise fit_noise(const char *name, const char *domain, const nce_source *data)
{
    nce_space *space = nce_allocate(context, 1, sizeof *space);
    nce_noise noise;
    assert_ok(nce_space_parse(context, domain, NULL, NULL, (const char *[]){"x", "y", "z"},
                              data->cols, space));
    assert_ok(nce_noise_named(context, name, space, &noise));
    assert_ok(nce_noise_fit(context, data, &noise));
    return noise;
}

/* Rows of a domain, made from dependent normal values. */
static nce_source new_rows_of(const char *domain, size_t cols)
{
    const nce_source data = new_normal_rows(400, cols);
    nce_space space;
    assert_ok(nce_space_parse(context, domain, NULL, NULL, (const char *[]){"x", "y", "z"}, cols,
                              &space));
    for (size_t i = 0; i < data.stride; i++) {
        double square = 0;
        for (size_t j = cols; j-- > 0;) {
            double *x = nce_source_column(&data, j) + i;
            const double z = 0.6 * *x + 0.4 * nce_source_column(&data, 0)[i] + 0.5;
            const double bounded = nce_is_real_line(&space.domains[j]) ? z : 1 / (1 + exp(z));
            const double values[] = {
                bounded, exp(z / 2), M_PI + 2 * atan(z), z > 0, floor(4 * exp(z / 2)), z};
            *x = values[space.domains[j].kind];
            square += *x * *x;
        }
        for (size_t j = 0; space.domains->kind == NCE_SPHERE && j < cols; j++)
            nce_source_column(&data, j)[i] /= sqrt(square);
    }
    return data;
}

/* With half the rows from each of two noises, the one's share n / (n + u) of the density averages
 * 1/2 only if both draw from their densities, and those are normalized. */
static void check_against_uniform(nce_noise noise, const char *domain, nce_source data)
{
    enum { ROWS = 100000 };
    const nce_noise noises[] = {noise, fit_noise("uniform", domain, &data)};
    nce_source both[3] = {data};
    for (size_t l = 0; l < 2; l++)
        assert_ok(nce_noise_draw(context, &noises[l], ROWS, l, &both[l + 1]));
    assert_ok(nce_noise_set_offsets(context, noises, 2, both));
    double share = 0;
    for (size_t l = 0; l < 2; l++) {
        nce_source alone[] = {both[0], both[l + 1]};
        assert_ok(nce_noise_set_offsets(context, noises, 1, alone));
        for (size_t i = 0; i < ROWS; i++)
            share += exp(alone[1].offset[i] - both[l + 1].offset[i]) / (2 * ROWS);
    }
    assert_close(share, 0.5, 0.003);
}

static void every_noise_draws_from_its_density(void **state)
{
    (void)state;
    static const struct {
        const char *name, *domain;
        size_t cols;
    } cases[] = {
        {"gaussian", "real", 2},
        {"gmm", "real", 2},
        {"auto", "real", 3},
        {"auto", "positive", 2},
        {"auto", "0..1", 2},
        {"auto", "-inf..1", 1},
        {"auto", "-3..inf", 1},
        {"auto", "circle", 2},
        {"auto", "binary", 3},
        {"auto", "count", 2},
        {"auto", "sphere", 2},
        {"auto", "sphere", 3},
        {"auto", "x=binary,y=positive,z=circle", 3},
        {"auto", "x=count", 2},
    };
    for (size_t c = 0; c < NCE_LENGTH(cases); c++) {
        print_message("%s on %s\n", cases[c].name, cases[c].domain);
        const nce_source data = new_rows_of(cases[c].domain, cases[c].cols);
        check_against_uniform(fit_noise(cases[c].name, cases[c].domain, &data), cases[c].domain,
                              data);
    }
}

static void every_exact_model_draws_from_its_density(void **state)
{
    (void)state;
    for (const nce_family *const *family = nce_families; *family; family++) {
        if (!(*family)->exact)
            continue;
        const char *domain = (*family)->domain ? (*family)->domain : "real";
        const nce_source data = new_rows_of(domain, 2);
        nce_density density = {.k = 2, .weights = (double[]){0.7, 0.3}};
        assert_ok(nce_model_new(context, &(nce_definition){*family, 2}, 1, &density.component));
        const nce_model part = density.component;
        assert_ok(nce_space_parse(context, domain, NULL, NULL, NULL, 2, &density.space));
        assert_ok(nce_coordinates_fit(context, &data, (*family)->scaling, &density.coordinates));
        density.theta = new_doubles(2 * (part.size + 1));
        for (size_t j = 0; j < 2 * (part.size + 1); j++)
            density.theta[j] = (double[]){1, 0.3, -0.8, 0.4, -0.5}[j % (part.size + 1) % 5] *
                               (j > part.size ? 2 : 1);
        nce_noise noise;
        assert_ok(nce_noise_of_density(context, &density, &noise));
        check_against_uniform(noise, domain, data);
    }
}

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
    noises[0] = fit_noise("gaussian", "real", sources);
    noises[1] = fit_noise("uniform", "real", sources);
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
    assert_ok(nce_model_new(context, &(nce_definition){&nce_gaussian, 1}, 1, &gaussian));
    nce_model model = nce_mixture_of(&gaussian, 1);
    const nce_objective objective = {&model, &nce_contrastive, sources, 3};
    double sums[4];
    assert_ok(nce_objective_evaluate(context, &objective, theta, 1, sums));
    assert_close(sums[0], expected, 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(every_noise_draws_from_its_density),
                                       TEST(every_exact_model_draws_from_its_density),
                                       TEST(two_noises_are_their_mixture)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The conformance suite of the models: every derivative against finite differences. */
#include "support.h"

#include "core/linalg.h"
#include "estimators/score_matching.h"
#include "inference/information.h"
#include "inference/newton.h"
#include "models/ica.h"
#include "models/mixture.h"

enum { COLS = 3, SETS = 3 };

typedef struct example {
    nce_model component, model;
    nce_source sources[2];
    nce_objective objective;
    double *theta, step, tolerance;
} example;

static void set_up(example *self, nce_definition definition, size_t k)
{
    assert_ok(nce_model_new(context, &definition, SETS * k, &self->component));
    self->model = nce_mixture_of(&self->component, k);
    self->sources[0] = new_normal_rows(301, COLS);
    self->sources[1] = new_normal_rows(270, COLS);
    self->sources[0].is_data = true;
    self->sources[1].weight = 2.5;
    self->sources[0].counts = new_doubles(self->sources[0].stride);
    for (size_t i = 0; i < self->sources[0].rows; i++)
        self->sources[0].counts[i] = (double)(i % 4);
    self->step = 1e-6;
    self->tolerance = 1e-5;
    self->theta = new_normals(SETS * self->model.size, 0.3);
    self->objective = (nce_objective){&self->model, &nce_contrastive, self->sources, 2,
                                      .ridge = new_normals(self->model.size, 1)};
}

/* The derivative in parameter j of the loss and the gradient of one set. */
static double *difference(example *self, double *theta, size_t j)
{
    const size_t count = 1 + self->model.size;
    double *above = new_doubles(count), *below = new_doubles(count);
    const double at = theta[j];
    theta[j] = at + self->step;
    assert_ok(nce_objective_evaluate(context, &self->objective, theta, 1, above));
    theta[j] = at - self->step;
    assert_ok(nce_objective_evaluate(context, &self->objective, theta, 1, below));
    theta[j] = at;
    for (size_t i = 0; i < count; i++)
        above[i] = (above[i] - below[i]) / (2 * self->step);
    return above;
}

static void check_gradient(example *self)
{
    const size_t m = self->model.size;
    double *sums = new_doubles(SETS * (1 + m));
    assert_ok(nce_objective_evaluate(context, &self->objective, self->theta, SETS, sums));
    for (size_t s = 0; s < SETS; s++)
        for (size_t j = 0; j < m; j++)
            assert_close(sums[SETS + s * m + j], difference(self, self->theta + s * m, j)[0],
                         self->tolerance);
}

static void check_hessian(example *self)
{
    const size_t m = self->model.size;
    double *hessian = new_doubles(m * m);
    assert_ok(nce_hessian(context, &self->objective, self->theta, hessian));
    for (size_t j = 0; !self->component.kinked && j < m; j++) {
        const double *expected = difference(self, self->theta, j) + 1;
        for (size_t i = 0; i < m; i++)
            assert_close(hessian[j * m + i], expected[i], self->tolerance);
    }
}

/* Sums the gradient, and then the scores with the same weights. */
static void score_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_model *model = arguments;
    const size_t n = block->padded;
    double *weights = block->scratch, *scores = weights + n, *work = scores + model->size * n;
    model->family->forward(model, block, work, weights);
    for (size_t i = 0; i < n; i++)
        weights[i] = i < block->rows ? block->source->offset[block->first + i] : 0;
    model->family->scores(model, block, work, scores);
    model->family->gradient(model, block, work, weights, sums);
    for (size_t j = 0; j < model->size; j++)
        for (size_t i = 0; i < block->rows; i++)
            sums[model->size + j] += weights[i] * scores[j * n + i];
}

static void check_scores(example *self, double tolerance)
{
    const size_t m = self->model.size;
    double *sums = new_doubles(2 * m);
    nce_model_load(&self->model, self->theta, 1, m);
    const nce_job job = {score_block, &self->model, 2 * m, 1 + m + self->model.work};
    assert_ok(nce_run(context, &job, self->sources, 1, sums));
    for (size_t j = 0; j < m; j++)
        assert_close(sums[m + j], sums[j], tolerance);
}

/* Columns change in any order, and every other row keeps its change. */
static void check_changes(example *self)
{
    nce_model *model = &self->model;
    const size_t n = NCE_LANES;
    assert_ok(model->family->allow_changes(context, model));
    if (!model->change_work)
        return;
    nce_model_load(model, self->theta, 1, model->size);
    double *x = new_normals(COLS * n, 1), *before = new_doubles(n), *kept = new_doubles(n),
           *work = new_doubles(model->work * n), *found = new_doubles(n),
           *expected = new_doubles(n);
    const nce_block rows = nce_block_of_vectors(
        &(nce_block){.kernels = context->kernels, .rows = n, .padded = n}, x, COLS);
    model->family->forward(model, &rows, work, found);
    for (size_t step = 0; step < 8; step++) {
        const nce_change change = {step * step / 2 % COLS, before,
                                   new_doubles(model->change_work * n)};
        double *column = x + change.column * n;
        memcpy(before, column, n * sizeof *x);
        memcpy(column, new_normals(n, 1), n * sizeof *x);
        model->family->change(model, &rows, change, work, found);
        model->family->forward(model, &rows, new_doubles(model->work * n), expected);
        for (size_t i = 0; i < n; i++) {
            assert_close(found[i], expected[i], 1e-10);
            kept[i] = (double)((i + step) % 2);
        }
        model->family->keep(model, &rows, change, work, kept);
        for (size_t i = 0; i < n; i++)
            column[i] = kept[i] != 0 ? column[i] : before[i];
    }
}

static void check_alone_and_mixed(nce_definition definition)
{
    restart_normals();
    for (size_t k = 1; k <= 3; k += 2) {
        print_message("%s, k = %zu\n", definition.family->name, k);
        example self;
        set_up(&self, definition, k);
        check_gradient(&self);
        check_hessian(&self);
        check_scores(&self, 1e-11);
        self.objective.estimator = &nce_likelihood;
        for (size_t j = 0; j < COLS; j++) /* or exp(G) would swamp the differences */
            nce_scale(nce_source_column(&self.sources[1], j), 0.5, self.sources[1].rows);
        check_gradient(&self);
        check_hessian(&self);
        check_changes(&self);
    }
}

static void newton_leaves_nothing_on_the_stack(void **state)
{
    (void)state;
    example self;
    nce_curvature curvature = {0};
    bool settled;
    set_up(&self, (nce_definition){&nce_linear, COLS}, 1);
    self.objective.ridge = NULL;
    nce_minimum minimum = {self.theta};
    assert_ok(nce_newton(context, &self.objective, 1, &minimum, &curvature, &settled));
    const nce_allocation *mark = nce_memory_mark(context);
    assert_ok(nce_newton(context, &self.objective, 9, &minimum, &curvature, &settled));
    assert_true(settled && minimum.decrement < 1e-10);
    assert_ptr_equal(nce_memory_mark(context), mark);
}

static void the_catalogue(void **state)
{
    (void)state;
    for (const nce_family *const *family = nce_families; *family; family++)
        if (!(*family)->for_images && (*family)->gradient) /* test_images.c has the first */
            check_alone_and_mixed((nce_definition){*family, COLS});
    check_alone_and_mixed((nce_definition){&nce_ica, COLS, .units = 5});
    check_alone_and_mixed((nce_definition){&nce_rbm, COLS, .units = 3});
    for (const nce_source_density *density = nce_source_densities; density->name; density++) {
        nce_ica_sources sources = {(nce_ica_source[]){{density}, {nce_source_densities}}};
        check_alone_and_mixed((nce_definition){&nce_adaptive_ica, 2, .sources = &sources});
    }
}

static void formulas_with_every_operation(void **state)
{
    (void)state;
    static const char *const formulas[] = {
        "a*x + b*y^2 - z",
        "-(x - a)^2 / (2 + b)^3 + a*a*b",
        "exp(a*x) / (1 + exp(b*y))",
        "log(1 + (a*x)^2) + log1p(b^2*y^2) + sqrt(1 + (z - a*b)^2)",
        "sin(a*x + b) * cos(b*y) + tanh(a - z) - cosh(b*x)",
        "softplus(a*x - b) + lgamma(2 + a + y^2)",
        "(x^2)^(2 + a) / 50 - (2 + b)^y + (1 + y^2*a^2)^b",
        "pnorm(a*x) + log(pnorm(b - 20*y)) + erf(a + z) + log(1 - pnorm(a*b*x))",
        "expm1(a*x) + tan(b/(2 + y^2)) + atan(a*z) + atan2(a + x, b + 9) + sinh(b*y)",
        "if(x > 0, a*log(x), b*b*sqrt(-x)) + (y <= z != 0)*a*b",
        "a*x*y-(b*y*z-x^2-(z^2-a*y))+b*x-log1p(x^2+y^2+z^2+(x*y)^2+a^2*z^4+y^4)",
        "max(0, x)^(3 + a) / 9 + b",
        "-abs(x - a) + min(a*y, b, z) + max(a, b*x)",
    };
    for (size_t f = 0; f < NCE_LENGTH(formulas); f++) {
        nce_definition definition = {&nce_formula, COLS};
        assert_ok(nce_expression_new(context, &definition.expression));
        assert_ok(nce_parse_parameters(context, "a=0,b=0", NULL, &definition.parameters));
        const nce_scope scope = {definition.expression, &definition.parameters,
                                 (const char *[]){"x", "y", "z"}, COLS};
        assert_ok(nce_parse_formula(context, &scope, "it", formulas[f], &definition.root));
        check_alone_and_mixed(definition);
    }
}

/* The last two have so many parameters that their second derivatives are products. */
static void formulas_with_indices(void **state)
{
    (void)state;
    static const char *const formulas[][2] = {
        {"h[x]=0,J[x,x]=0",
         "sum(i, h[i]*x[i] - x[i]^4 + x[i]*x[i+1]) + sum(i<=j, J[i,j]*x[i]*x[j])"},
        {"a=0,m[x]=0,P[x,x]=0",
         "u[i] = x[i]-m[i]; -(4+a)*log1p(sum(i, j, exp(P[i,j])*u[i]*u[j])^2/(9+a))"},
        {"c[4]=0,W[4,x]=0", "log(sum(k, exp(c[k] - sum(i, (W[k,i]-x[i])^2))))"},
        {"a[x]=0", "sum(i, if(x[i] > 0, sum(j, a[j]*log(x[i])*x[j]), a[i]^2))"},
        {"a=0,b=0", "log(besseli(2+a, 1+(b*x0)^2)) + lbeta(2+a+x1^2, 3+b) + floor(x2)*a"},
        {"c[26]=0,W[26,x]=0", "sum(k, softplus(c[k] + sum(i, W[k,i]*x[i])))/9"},
        {"a=0,m[x]=0,c[18]=0,W[18,18]=0",
         "u[k] = sin(k*x0 + c[k]) - m[1]*x1; log1p(sum(k<l, W[k,l]*exp(a)*u[k]*u[l])^2)/9"},
    };
    const char *const names[] = {"x0", "x1", "x2"};
    for (size_t f = 0; f < NCE_LENGTH(formulas); f++) {
        nce_definition definition = {&nce_formula, COLS};
        nce_parameters declared;
        nce_scope scope = {NULL, &declared, names, COLS};
        assert_ok(nce_expression_new(context, &scope.expression));
        assert_ok(nce_parse_vectors(context, "x", names, COLS, COLS, &scope.axes));
        assert_ok(nce_parse_parameters(context, formulas[f][0], &scope.axes, &declared));
        assert_ok(nce_parse_formula(context, &scope, "it", formulas[f][1], &definition.root));
        assert_ok(nce_keep_used(context, &scope, definition.root, &definition.parameters));
        definition.expression = scope.expression;
        check_alone_and_mixed(definition);
    }
}

static void wave(void *user, const double *theta, const double *columns, size_t stride, size_t rows,
                 double *log_density, double *scores)
{
    (void)user;
    for (size_t i = 0; i < rows; i++) {
        const double x = columns[stride + i];
        log_density[i] = theta[0] * (scores[i] = sin(theta[1] * x));
        scores[rows + i] = theta[0] * x * cos(theta[1] * x);
    }
}

static void a_function(void **state)
{
    (void)state;
    nce_definition definition = {&nce_function, COLS, .function = wave};
    assert_ok(nce_parse_parameters(context, "a=0,b=0", NULL, &definition.parameters));
    check_alone_and_mixed(definition);
}

/* The loss is itself made of differences, so those of the test need longer steps. */
static void check_matching(nce_definition definition)
{
    static const char *const names[] = {"x", "y", "z"};
    example self;
    set_up(&self, definition, 1);
    nce_density density = {self.component};
    assert_ok(
        nce_space_parse(context, "x=-9..9,y=-7..inf", NULL, NULL, names, COLS, &density.space));
    assert_ok(nce_coordinates_fit(context, self.sources, NCE_WHITENED, &density.coordinates));
    assert_ok(nce_score_matching_new(context, &density, self.sources, SETS, &self.component));
    self.model = nce_mixture_of(&self.component, 1);
    self.objective.estimator = &nce_direct;
    self.objective.count = 1;
    self.step = 1e-4;
    self.tolerance = 1e-3;
    check_gradient(&self);
    check_hessian(&self);
    check_scores(&self, 1e-6);
}

static void score_matching(void **state)
{
    (void)state;
    check_matching((nce_definition){&nce_gaussian, COLS});
    check_matching((nce_definition){&nce_torus, COLS});
    check_matching((nce_definition){&nce_rbm, COLS});
    check_matching((nce_definition){&nce_ica, COLS, .units = 4});
}

static void masses_in_closed_form(void **state)
{
    (void)state;
    const nce_family *const families[] = {&nce_gaussian, &nce_vmf, &nce_ica};
    for (size_t f = 0; f < NCE_LENGTH(families); f++) {
        example self;
        set_up(&self, (nce_definition){families[f], COLS}, 2);
        for (size_t c = 0; f != 1 && c < (size_t)2 * SETS; c++) /* so that there is a Z */
            for (size_t i = 0; i < COLS; i++)
                self.theta[c * (self.component.size + 1) +
                           (f ? i * (COLS + 1) : COLS + i * (i + 3) / 2)] -= 2;
        self.objective.estimator = &nce_likelihood;
        self.objective.count = 1;
        self.objective.normalizer = (nce_normalizer){NCE_EXACT_Z, 3};
        check_gradient(&self);
        check_hessian(&self);
    }
}

static void the_multinomial_loss(void **state)
{
    (void)state;
    example self;
    set_up(&self, (nce_definition){&nce_linear, COLS}, 4);
    self.model = nce_logits_of(&self.component, 4);
    self.objective.estimator = &nce_multinomial;
    static size_t labels[301];
    for (size_t i = 0; i < NCE_LENGTH(labels); i++)
        labels[i] = i * i % 5 % 4;
    self.sources[0].labels = self.sources[1].labels = labels;
    check_gradient(&self);

    nce_source targets;
    assert_ok(nce_source_new(context, NCE_COLUMNS, NCE_LENGTH(labels), 4, &targets));
    for (size_t i = 0; i < NCE_LENGTH(labels); i++) {
        nce_source_column(&targets, labels[i])[i] += 0.7;
        nce_source_column(&targets, i % 4)[i] += 0.3;
    }
    self.sources[0].labels = self.sources[1].labels = NULL;
    self.sources[0].targets = self.sources[1].targets = &targets;
    check_gradient(&self);
}

/* A basis, even the identity, has each row's scores written out. */
static void check_factored(const nce_family *family, size_t cols, size_t k, double spread,
                           double tolerance)
{
    example self;
    set_up(&self, (nce_definition){family, cols}, k);
    if (cols != COLS) {
        self.sources[0] = new_normal_rows(1100, cols);
        self.sources[0].is_data = true;
    }
    self.sources[0].weight = 0.5;
    self.objective.estimator = &nce_likelihood;
    self.objective.count = 1;
    const size_t m = self.model.size, side = nce_variance_side(&self.model),
                 count = side * side + k * m;
    nce_scale(self.theta, spread, m);
    if (k > 1)
        check_hessian(&self);
    double *found = new_doubles(2 * count), *identity = new_doubles(m * m);
    for (size_t j = 0; j < m; j++)
        identity[j * (m + 1)] = 1;
    for (double *own = found; own < found + 2 * count; own += count) {
        assert_ok(nce_row_variance(context, &self.objective, (nce_grouping){0}, self.theta, own,
                                   own + side * side));
        self.objective.basis = identity;
    }
    for (size_t t = 0; t < count; t++)
        assert_close(found[t], found[count + t], tolerance);
}

/* With a wide spread, few rows are shared between components. Many sources take floats. */
static void factored_scores(void **state)
{
    (void)state;
    check_factored(&nce_gaussian, COLS, 3, 1, 1e-10);
    check_factored(&nce_gaussian, COLS, 2, 60, 1e-10);
    check_factored(&nce_adaptive_ica, COLS, 1, 1, 1e-10);
    check_factored(&nce_adaptive_ica, 16, 1, 1, 1e-3);
}

static void a_large_curvature_is_inverted(void **state)
{
    (void)state;
    const size_t m = 210;
    for (size_t rows = m - 1; rows < 3 * m; rows += m) {
        const double *root = new_normals(m * rows, 1);
        double *hessian = new_doubles(m * m), *inverse = new_doubles(m * m),
               *product = new_doubles(m * m);
        nce_curvature curvature;
        assert_ok(nce_curvature_new(context, m, &curvature));
        nce_multiply_bt(hessian, root, root, m, rows, m);
        memcpy(curvature.matrix, hessian, m * m * sizeof *hessian);
        assert_ok(nce_curvature_factor_quickly(context, &curvature));
        assert_int_equal(curvature.rank, nce_min(m, rows));
        assert_ok(nce_curvature_inverse(context, &curvature, inverse));
        nce_multiply(product, inverse, hessian, m, m, m);
        for (size_t t = 0; rows >= m && t < m * m; t++)
            assert_close(product[t], t % (m + 1) == 0, 1e-12);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_catalogue),         TEST(formulas_with_every_operation),
        TEST(formulas_with_indices), TEST(a_function),
        TEST(score_matching),        TEST(masses_in_closed_form),
        TEST(the_multinomial_loss),  TEST(newton_leaves_nothing_on_the_stack),
        TEST(factored_scores),       TEST(a_large_curvature_is_inverted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

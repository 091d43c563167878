/* The conformance suite of the models: every derivative against finite differences. */
#include "support.h"

#include "inference/information.h"
#include "models/mixture.h"

enum { COLS = 3, SETS = 3 };
static const double STEP = 1e-6;

typedef struct example {
    nce_model component, model;
    nce_source sources[2];
    nce_problem problem;
    double *theta;
} example;

static void set_up(example *self, const nce_family *family, size_t k)
{
    assert_ok(nce_model_new(context, family, COLS, SETS * k, &self->component));
    self->model = nce_mixture_of(&self->component, k);
    self->sources[0] = new_normal_rows(301, COLS);
    self->sources[1] = new_normal_rows(270, COLS);
    self->sources[0].is_data = true;
    self->sources[1].weight = 2.5;
    self->theta = new_normals(SETS * self->model.size, 0.3);
    self->problem = (nce_problem){&self->model, &nce_contrastive, self->sources, 2,
                                  .ridge = new_normals(self->model.size, 1)};
}

/* The derivative in parameter j of the loss and the gradient of one set. */
static double *difference(example *self, double *theta, size_t j)
{
    const size_t count = 1 + self->model.size;
    double *above = new_doubles(count), *below = new_doubles(count);
    const double at = theta[j];
    theta[j] = at + STEP;
    assert_ok(nce_problem_evaluate(context, &self->problem, theta, 1, above));
    theta[j] = at - STEP;
    assert_ok(nce_problem_evaluate(context, &self->problem, theta, 1, below));
    theta[j] = at;
    for (size_t i = 0; i < count; i++)
        above[i] = (above[i] - below[i]) / (2 * STEP);
    return above;
}

static void check_gradient(example *self)
{
    const size_t m = self->model.size;
    double *sums = new_doubles(SETS * (1 + m));
    assert_ok(nce_problem_evaluate(context, &self->problem, self->theta, SETS, sums));
    for (size_t s = 0; s < SETS; s++)
        for (size_t j = 0; j < m; j++)
            assert_close(sums[SETS + s * m + j], difference(self, self->theta + s * m, j)[0], 1e-5);
}

static void check_hessian(example *self)
{
    const size_t m = self->model.size;
    double *hessian = new_doubles(m * m);
    assert_ok(nce_hessian(context, &self->problem, self->theta, hessian));
    for (size_t j = 0; !self->component.family->kinked && j < m; j++) {
        const double *expected = difference(self, self->theta, j) + 1;
        for (size_t i = 0; i < m; i++)
            assert_close(hessian[j * m + i], expected[i], 1e-5);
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

static void check_scores(example *self)
{
    const size_t m = self->model.size;
    double *sums = new_doubles(2 * m);
    nce_model_load(&self->model, self->theta, 1, m);
    const nce_job job = {score_block, &self->model, 2 * m, 1 + m + self->model.work};
    assert_ok(nce_run(context, &job, self->sources, 1, sums));
    for (size_t j = 0; j < m; j++)
        assert_close(sums[m + j], sums[j], 1e-11);
}

static void every_model_alone_and_mixed(void **state)
{
    (void)state;
    for (const nce_family *const *family = nce_families; *family; family++)
        for (size_t k = 1; k <= 3; k += 2) {
            print_message("%s, k = %zu\n", (*family)->name, k);
            example self;
            set_up(&self, *family, k);
            check_gradient(&self);
            check_hessian(&self);
            check_scores(&self);
        }
}

static void the_multinomial_loss(void **state)
{
    (void)state;
    example self;
    set_up(&self, &nce_linear, 4);
    self.model = nce_logits_of(&self.component, 4);
    self.problem.estimator = &nce_multinomial;
    static size_t labels[301];
    for (size_t i = 0; i < NCE_LENGTH(labels); i++)
        labels[i] = i * i % 5;
    self.sources[0].labels = self.sources[1].labels = labels;
    check_gradient(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(every_model_alone_and_mixed),
                                       TEST(the_multinomial_loss)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

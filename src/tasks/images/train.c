/* Adam on minibatches of fresh patches and fresh noise, through the paper's stages.
 *
 * A step moves the model's output on all rows by many nats, far more than c could follow. So Adam
 * learns c as measured from the mean output on noise, which is tracked from batch to batch. */
#include "estimators/descent.h"
#include "tasks/images/imaging.h"

#include <math.h>
#include <string.h>

enum { FILTERS_ALONE, POOLING_ALONE, TOGETHER };
enum { NETWORK_BATCH = 512, FIELD_BATCH = 32, REPORTS = 50, LEAST_BETWEEN_REPORTS = 100 };
/* A field works patch by patch, so a step can have many short chunks at no cost. A network's chunk
 * is its block, since each one clears and adds a whole gradient. */
enum { FIELD_CHUNK = 2 };

/* Adam's rates, by stage. They are free of the pictures' units, since the patches are whitened. */
static const double FILTER_RATES[] = {1.6e-2, 0, 4e-3}, POOLING_RATES[] = {0, 1e-2, 1e-2},
                    THRESHOLD_RATES[] = {2e-2, 0, 2e-2}, FIELD_RATE = 2e-3, LEVEL_RATE = 3e-2;
/* Shares of the steps. Filters that are pooled before they have settled end up worse. */
static const double FIRST_STAGE = 0.35, LONGEST_SECOND_STAGE = 0.15;

/* Most rows are soon easy, and so the network's gradient takes a sample of them. */
static const double LEAST_PULL = 0.12;
static const double MOST_IMBALANCE = 3; /* times the root of the batch */

/* All numbers, so that a checkpoint can hold it. */
typedef struct schedule {
    double step, stage, stage_began;
    double level, trend; /* the mean output on noise, without c, and its change in a step */
    double loss, goal;   /* a running mean for a row, and its value after the first stage */
} schedule;

typedef struct training {
    nce_imaging *imaging;
    size_t batch;
    schedule at;
    nce_descent descent;
    nce_patches patches[2];
    nce_source sources[2];
    double level, c; /* as the running step began */
    double *theta, *values;
} training;

static void fill(double *values, size_t count, double value)
{
    for (size_t j = 0; j < count; j++)
        values[j] = value;
}

static void set_rates(training *self)
{
    const nce_imaging *imaging = self->imaging;
    const size_t units = imaging->options.units, size = imaging->component.size,
                 stage = (size_t)self->at.stage;
    double *scales = self->descent.adam.scales;
    scales[size] = LEVEL_RATE;
    if (imaging->component.family->convolves) {
        fill(scales, size, FIELD_RATE);
        return;
    }
    fill(scales, units * imaging->patching.cols, FILTER_RATES[stage]);
    for (size_t at = units * imaging->patching.cols, layer = 0; at < size;
         at += units * (units + 1), layer++) {
        const bool resting = layer > 0 && stage != TOGETHER;
        fill(self->descent.adam.lower + at, units * units, 0);
        fill(scales + at, units * units, resting ? 0 : POOLING_RATES[stage]);
        fill(scales + at + units * units, units, resting ? 0 : THRESHOLD_RATES[stage]);
    }
}

/* The mean output on noise, after the model has jumped. */
static nce_status find_level(nce_context *context, training *self, double *level)
{
    nce_model *model = &self->imaging->model;
    nce_model_load(model, self->descent.adam.x, 1, model->size);
    NCE_TRY(nce_patch_values(context, self->imaging, NULL, NCE_CHECKING_ROWS, self->batch,
                             self->values));
    *level = context->kernels->sum(self->values, self->batch) / (double)self->batch -
             self->descent.adam.x[model->size - 1];
    return NCE_OK;
}

/* A pooling layer begins with small random weights. */
static void begin_stage(training *self, size_t stage)
{
    const nce_imaging *imaging = self->imaging;
    const size_t units = imaging->options.units, layer = stage - 1;
    double *v = self->descent.adam.x + units * imaging->patching.cols + layer * units * (units + 1);
    nce_random random = nce_random_stream(imaging->patching.seed, NCE_RANDOM_START, stage);
    for (size_t j = 0; layer + 2 <= imaging->options.layers && j < units * (units + layer); j++)
        v[j] = j < units * units ? 0.5 * nce_random_uniform(&random) / (double)units : -1;
    self->at = (schedule){self->at.step, (double)stage, self->at.step, .loss = M_LN2,
                          .goal = self->at.loss};
    set_rates(self);
}

/* The second stage lasts until its loss is back at that of the first. */
static void choose_stage(training *self)
{
    const double share = self->at.step / (double)self->descent.steps;
    if (self->at.stage == FILTERS_ALONE && share >= FIRST_STAGE)
        begin_stage(self, POOLING_ALONE);
    else if (self->at.stage == POOLING_ALONE &&
             (self->at.loss < self->at.goal || share >= FIRST_STAGE + LONGEST_SECOND_STAGE))
        begin_stage(self, TOGETHER);
}

static nce_status begin_step(nce_context *context, void *user)
{
    training *self = user;
    self->level = self->at.level;
    self->c = self->descent.adam.x[self->imaging->component.size];
    if (self->at.step == self->at.stage_began)
        NCE_TRY(find_level(context, self, &self->level));
    fill(self->sources->offset, self->batch, self->level);
    for (size_t s = 0; s < 2; s++)
        self->patches[s].maker.first = (uint64_t)self->at.step * self->batch;
    return NCE_OK;
}

/* θ with c as the model takes it. */
static void export_theta(const training *self, double *theta)
{
    const size_t size = self->imaging->model.size;
    memcpy(theta, self->descent.adam.x, size * sizeof *theta);
    theta[size - 1] -= self->at.level;
}

static nce_status show_objective(nce_context *context, training *self)
{
    nce_descent *descent = &self->descent;
    if (!context->progress || !self->imaging->held.count || descent->step == descent->began ||
        descent->step % nce_max(LEAST_BETWEEN_REPORTS, descent->steps / REPORTS) != 0)
        return NCE_OK;
    double objective;
    export_theta(self, self->theta);
    NCE_TRY(nce_measure_objective(context, self->imaging, &self->imaging->held, self->theta,
                                  8 * self->batch, &objective));
    NCE_FORMAT(context, &descent->stage, "training, held-out J %.3f", objective);
    return NCE_OK;
}

static nce_status end_step(nce_context *context, void *user)
{
    training *self = user;
    schedule *at = &self->at;
    const double *sums = self->descent.sums;
    const double surprise =
        sums[1 + self->imaging->model.size] / (double)self->batch - self->c - self->level;
    at->trend += 0.1 * surprise;
    at->level = self->level + (0.6 * surprise + at->trend);
    at->loss += 0.02 * (sums[0] / (double)(2 * self->batch) - at->loss);
    at->step++;
    choose_stage(self);
    self->descent.began = (size_t)at->stage_began;
    return show_objective(context, self);
}

/* Tells one run from another by its pictures, sizes and seed. */
static const char *fingerprint(nce_context *context, const nce_imaging *self)
{
    const nce_images_options *o = &self->options;
    uint64_t hash = 0;
    for (size_t i = 0; i < self->training.count; i++)
        hash = hash * 31 + self->training.pictures[i].hash;
    return nce_format(context, "%s %zu %zu %zu %zu %zu %zu %zu %llu %llx", o->model, o->units,
                      o->patch_size, o->dimensions, o->layers, o->filter_size, o->whitening_size,
                      o->patches, (unsigned long long)self->patching.seed,
                      (unsigned long long)hash);
}

enum { SCHEDULE_VALUES = sizeof(schedule) / sizeof(double) };

static nce_status save(nce_context *context, const training *self, nce_result **checkpoint)
{
    const char *run = fingerprint(context, self->imaging);
    NCE_TRY(run ? nce_result_new(context, checkpoint) : NCE_ERROR_MEMORY);
    NCE_TRY(nce_result_set_text(context, *checkpoint, nce_key_task, "checkpoint"));
    NCE_TRY(nce_result_set_text(context, *checkpoint, nce_key_run, run));
    NCE_TRY(nce_result_set_vector(context, *checkpoint, nce_key_course, (const double *)&self->at,
                                  SCHEDULE_VALUES));
    NCE_TRY(nce_result_set_vector(context, *checkpoint, nce_key_theta, self->descent.adam.x,
                                  self->descent.adam.size));
    return nce_result_set_vector(context, *checkpoint, nce_key_means, self->descent.adam.means,
                                 2 * self->descent.adam.size);
}

static nce_status resume(nce_context *context, training *self, const nce_result *checkpoint)
{
    const char *run = fingerprint(context, self->imaging),
               *saved = nce_result_text(checkpoint, nce_key_run, 0);
    double *at, *theta, *means;
    if (!run || !saved || strcmp(run, saved) != 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "the checkpoint is of other pictures, sizes or another seed");
    NCE_TRY(nce_saved_values(context, checkpoint, nce_key_course, SCHEDULE_VALUES, 1, &at));
    NCE_TRY(
        nce_saved_values(context, checkpoint, nce_key_theta, self->descent.adam.size, 1, &theta));
    NCE_TRY(nce_saved_values(context, checkpoint, nce_key_means, 2 * self->descent.adam.size, 1,
                             &means));
    memcpy(&self->at, at, sizeof self->at);
    memcpy(self->descent.adam.x, theta, self->descent.adam.size * sizeof *theta);
    memcpy(self->descent.adam.means, means, 2 * self->descent.adam.size * sizeof *means);
    const schedule *c = &self->at;
    if (!(c->stage >= 0 && c->stage <= TOGETHER && c->stage_began >= 0 &&
          c->stage_began <= c->step && c->step <= (double)self->descent.steps))
        return nce_saved_damaged(context, nce_key_course);
    self->descent.step = (size_t)c->step;
    self->descent.began = (size_t)c->stage_began;
    return NCE_OK;
}

static nce_status set_up(nce_context *context, nce_imaging *imaging, training *self)
{
    const size_t batch = imaging->component.family->convolves ? FIELD_BATCH : NETWORK_BATCH;
    *self = (training){
        imaging,
        batch,
        {.stage = imaging->component.family->convolves ? TOGETHER : FILTERS_ALONE, .loss = M_LN2}};
    const double places = imaging->component.family->convolves ? (double)imaging->patching.cols : 1;
    NCE_TRY(nce_check_cost(
        context, 8 * places * (double)imaging->model.size * (double)imaging->options.patches,
        "ask for fewer --patches"));
    double *offsets;
    NCE_NEW(context, self->theta, imaging->model.size);
    NCE_NEW(context, self->values, batch);
    NCE_NEW(context, offsets, batch + NCE_LANES); /* the last chunk reads its padding */
    for (size_t s = 0; s < 2; s++) {
        nce_patches_open(&imaging->patching, s ? NULL : &imaging->training, 0, batch,
                         &self->patches[s]);
        if (imaging->component.family->convolves)
            self->patches[s].maker.block_rows = self->patches[s].maker.chunk_rows = FIELD_CHUNK;
        self->sources[s] = self->patches[s].source;
        self->sources[s].offset = offsets;
    }
    const nce_objective objective = {
        &imaging->model,    &nce_contrastive,
        self->sources,      2,
        .sums_noise = true, .least_pull = imaging->component.family->convolves ? 0 : LEAST_PULL};
    NCE_TRY(nce_descent_new(context, objective, (imaging->options.patches + batch - 1) / batch,
                            &self->descent));
    self->descent.most_imbalance = MOST_IMBALANCE * sqrt((double)batch);
    self->descent.before = begin_step;
    self->descent.after = end_step;
    self->descent.user = self;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_START, 0);
    NCE_TRY(imaging->component.family->start(context, &imaging->component, 0, &random,
                                             self->descent.adam.x));
    if (imaging->options.checkpoint)
        NCE_TRY(resume(context, self, imaging->options.checkpoint));
    set_rates(self);
    imaging->component.moving = self->descent.adam.scales;
    return NCE_OK;
}

/* Moves c to its best value, and gives the result its two objectives. */
static nce_status measure(nce_context *context, const training *self, double *theta)
{
    const size_t rows = nce_min(nce_max(self->descent.steps, 8), 256) * self->batch;
    double training_objective, held_objective;
    NCE_TRY(nce_context_progress(context, "measuring the fit", 0));
    NCE_TRY(nce_calibrate(context, self->imaging, theta, rows, &training_objective));
    NCE_TRY(nce_measure_objective(context, self->imaging, &self->imaging->held, theta, rows,
                                  &held_objective));
    NCE_TRY(nce_put_number(context, nce_key_patches, (double)(self->descent.steps * self->batch)));
    NCE_TRY(nce_put_number(context, nce_key_training_objective, training_objective));
    return nce_put_number(context, nce_key_holdout_objective, held_objective);
}

nce_status nce_train_on_patches(nce_context *context, nce_imaging *imaging, double **theta,
                                nce_result **checkpoint)
{
    training self;
    NCE_TRY(set_up(context, imaging, &self));
    nce_status status = nce_descend(context, &self.descent);
    export_theta(&self, *theta = self.theta);
    status = status == NCE_OK ? measure(context, &self, *theta) : status;
    if (status == NCE_ERROR_CANCELLED)
        NCE_TRY(save(context, &self, checkpoint));
    return status;
}

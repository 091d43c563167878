/* A Markov random field: one dependent observation, whose units are cells or points. Its log p̃ is
 * the sum of a term for each unit and one for each pair of neighbours. A kind of field says how
 * its chains move, and how each unit is set against its alternatives. */
#ifndef NCE_FIELDS_FIELD_H
#define NCE_FIELDS_FIELD_H

#include "estimators/estimator.h"
#include "fields/terms.h"
#include "mcmc/annealing.h"

typedef struct nce_field nce_field;
struct nce_field_chains;

/* The head of a chain. Its state follows, and holds no pointers, so that ranks can share it. */
typedef struct nce_field_chain {
    uint64_t random;
    double log_weight;
    bool holds_data; /* only what was not observed may move */
    bool ran_off;    /* it has outgrown its room, or its numbers */
} nce_field_chain;

/* SplitMix64 (Steele, Lea and Flood 2014), which a Philox stream seeds: a move takes less time than
 * Philox would. The value is strictly between 0 and 1. */
static inline double nce_chain_uniform(nce_field_chain *self)
{
    uint64_t word = self->random += 0x9e3779b97f4a7c15U;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9U;
    word = (word ^ word >> 27) * 0x94d049bb133111ebU;
    return ((double)(int64_t)((word ^ word >> 31) >> 12) + 0.5) * 0x1p-52;
}

/* Rows for a linear model in the step from θ: their columns are derivatives in θ. */
typedef struct nce_field_contrast {
    const nce_estimator *estimator;
    nce_source sources[2];
    size_t count;
} nce_field_contrast;

/* A chain's target is the base's log density, plus a share of the gap from that to the model's. */
typedef struct nce_field_kind {
    /* Follows the loading of the terms. */
    nce_status (*load)(nce_context *context, nce_field *self, bool *has_z);
    /* With `is_final`, it is as good as it can be; and else good enough for a start. */
    nce_status (*contrast)(nce_context *context, const nce_field *self, bool is_final,
                           nce_field_contrast *contrast);
    /* Chain 0 starts at the data, and others as far apart as they can. */
    void (*begin)(const nce_field *self, nce_field_chain *chain, size_t number);
    /* Offers each unit about one move. */
    void (*sweep)(const nce_field *self, nce_field_chain *chain, double share, bool tunes,
                  double *scratch);
    /* Adds log p̃ to the first of the sums, and its gradient to the rest. */
    void (*score)(const nce_field *self, const nce_field_chain *chain, double *scratch,
                  double *sums);
    /* Sets a base of independent units that is near those chains, and gives its log Z. */
    nce_status (*choose_base)(nce_context *context, nce_field *self,
                              const struct nce_field_chains *chains, double *log_z);
    /* The change in the target's log density, from one share to another. */
    double (*gain)(const nce_field *self, const nce_field_chain *chain, double from, double to,
                   double *scratch);
    /* Gives the summaries that the check of fit compares. */
    void (*summarize)(const nce_field *self, const nce_field_chain *chain, double *scratch,
                      double *summaries);
    /* Says how data differ whose summary is too high, or too low. NULL sets the message. */
    const char *(*describe)(nce_context *context, const nce_field *self, size_t summary,
                            bool is_high);
} nce_field_kind;

struct nce_field {
    const nce_field_kind *kind;
    const char *name;   /* of the data */
    const char *advice; /* for a model that has no Z */
    nce_field_terms terms;
    double *theta;
    size_t units, summaries;
    size_t chain_bytes, scratch; /* the second in doubles */
    double cost, slow_cost;      /* of a sweep and of the costlier moves, in about nanoseconds */
    double slow_relaxation;      /* beyond which those pay */
    size_t base_sweeps;          /* that bring a chain to the base */
    bool has_gaps;
    bool is_exact; /* the units are independent, so the contrast is the likelihood */
    bool is_slow;  /* its sweeps should add the costlier moves */
};

static inline double nce_sweep_cost(const nce_field *self)
{
    return self->cost + self->is_slow * self->slow_cost;
}

static inline size_t nce_whole_lines(size_t bytes)
{
    return (bytes + NCE_CACHE_LINE - 1) / NCE_CACHE_LINE * NCE_CACHE_LINE;
}

/* chains.c */
typedef struct nce_field_chains {
    nce_field *field;
    size_t count;
    char *states;
} nce_field_chains;

static inline nce_field_chain *nce_chain_of(const nce_field_chains *self, size_t number)
{
    return (nce_field_chain *)(self->states + number * self->field->chain_bytes);
}

/* After it has settled, each chain is shown `draws` times, with `every` sweeps before each. Row
 * chain · draws + draw of `values` is for what is seen; or if it `adds_up`, row `chain`. */
typedef struct nce_field_walk {
    size_t settling, draws, every;
    void (*see)(const nce_field *field, const nce_field_chain *chain, double *scratch,
                double *values);
    double *values;
    size_t width;
    bool adds_up;
    nce_course course; /* which the draws' sweeps take; it settles where that begins */
} nce_field_walk;

nce_status nce_field_load(nce_context *context, nce_field *self, const double *theta, bool *has_z);
/* A count of 0 suits the field. */
nce_status nce_field_chains_new(nce_context *context, nce_field *field, size_t count,
                                bool holds_data, nce_field_chains *self);
void nce_field_chains_restart(const nce_field_chains *self);
nce_status nce_walk_field(nce_context *context, const nce_field_chains *self, nce_field_walk walk);

/* draws.c: the scores of a walk, each after its log p̃. */
typedef struct nce_field_draws {
    size_t count, size; /* of draws, and of θ */
    double *values;
    double *mean, *covariance; /* of the scores */
    double *noise;             /* the covariance of that mean */
    double value;              /* the mean of log p̃ */
    double relaxation;         /* the sweeps for each independent draw */
    bool is_sound, is_mixed;
} nce_field_draws;

nce_status nce_draw_field(nce_context *context, const nce_field_chains *chains, size_t settling,
                          size_t sweeps, nce_field_draws *self);
/* Gives the draws the mean and the covariance of θ + step, by importance sampling. */
nce_status nce_reweigh_draws(nce_context *context, nce_field_draws *self, const double *step);
/* The sweeps that show whether chains have mixed, and whether more can be afforded than so many. */
size_t nce_sweeps_to_mix(const nce_field_chains *chains, double relaxation);
bool nce_can_sweep_longer(const nce_field_chains *chains, size_t sweeps, double relaxation);
nce_status nce_refuse_unmixed(nce_context *context, const nce_field *field, size_t sweeps);
/* Runs new chains until they have mixed, or one has run off, which leaves a relaxation of 0. */
nce_status nce_settle_field(nce_context *context, const nce_field_chains *chains,
                            size_t *relaxation);

/* annealing.c: the integral over what moves in those chains, which have settled. */
nce_status nce_anneal_field(nce_context *context, const nce_field_chains *settled,
                            size_t relaxation, nce_log_z *self);

#endif

/* Markov chains of a density. One driver runs them, a chain for each row of a source, with the
 * moves that suit the model. It serves the contrast, annealing, contrastive divergence and samples.
 */
#ifndef NCE_MCMC_SAMPLER_H
#define NCE_MCMC_SAMPLER_H

#include "engine/engine.h"
#include "models/density.h"
#include "models/pairwise.h"

enum { NCE_QUANTILES = 16, NCE_MOST_JUMPS = 32 };

/* Chains move in free coordinates z, in which a column with ends is its logarithm or logit, and a
 * unit vector has any length. The reference is a simple density of those that is near the model:
 * jointly normal in the real ones, von Mises in angles, and two-sided geometric in whole numbers.
 */
typedef struct nce_reference {
    double *centre, *scale; /* of each response */
    double *shape;          /* an angle's κ, or the log of the ratio of a geometric */
    double *quantiles;
    double *log_zs; /* of each response, if they are independent */
    bool is_independent;
    double *root, *precision; /* of the covariance of the real ones; the root has angles' scales */
    size_t band;              /* the precision is 0 farther than this from its diagonal */
    double log_z;
} nce_reference;

/* z becomes shift + factor · z, or goes back by the inverse. It takes one mode to another. */
typedef struct nce_jump {
    double *shift, *factor;
    double log_determinant, length;
} nce_jump;

/* Each move has a size, which is tuned by the share of it that is accepted. After those of the
 * responses come these. A jump's is that share itself. */
enum { NCE_STRETCH, NCE_LEAPFROG, NCE_FIRST_JUMP, NCE_OTHER_MOVES = 2 + NCE_MOST_JUMPS };

typedef struct nce_sampler {
    nce_space space;             /* in the chains' units */
    const nce_domain *domains;   /* in the user's */
    nce_coordinates coordinates; /* a copy, since a sampler may outlive its density */
    bool is_scaled;              /* those units are the model's coordinates */
    bool transforms;             /* or they are the user's, and the model has others */
    bool is_conditional;         /* each chain has a Z of its own */
    bool is_mapped;              /* z is not x */
    double log_volume, radial_spread;
    nce_model *model;
    double *theta;
    struct nce_gibbs *gibbs; /* if not NULL, the only move */

    nce_reference reference;
    double *sizes, *tallies; /* for each move, its size; and its tries and successes in a walk */
    nce_jump jumps[NCE_MOST_JUMPS];
    size_t jump_count, leapfrogs;
    bool is_frozen; /* no move is ever accepted */
    bool is_brisk;  /* sweeps mix well, so the moves of all columns at once are made seldom */
    bool is_plain;  /* a step is a Hamiltonian flight, and a sweep of the discrete columns alone */
} nce_sampler;

/* Both load the density's θ, if it has one. The first needs tuning before it can walk. The second
 * takes Gibbs steps, for the θ of a pairwise model, and anneals from the fields `base`. */
nce_status nce_sampler_new(nce_context *context, const nce_density *density, nce_sampler *self);
nce_status nce_sampler_of_pairs(nce_context *context, const nce_density *density,
                                const double *base, nce_sampler *self);
/* One that is tuned, on rows in the user's units, for walks that move only the gaps of rows. */
nce_status nce_sampler_of_gaps(nce_context *context, const nce_density *density,
                               const nce_source *typical, nce_sampler *self);
void nce_sampler_load(nce_sampler *self, const double *theta);
/* About the multiplications in one step of one chain. */
double nce_sampler_cost(const nce_sampler *self);
/* Each takes stored rows from the user's units into the chains', or back. */
nce_status nce_sampler_enter(nce_context *context, const nce_sampler *self, const nce_source *rows);
void nce_sampler_leave(const nce_sampler *self, const nce_source *rows);

/* It is shown a block's rows in the model's coordinates: once they have settled, and then after
 * `every` steps. Its scratch lasts for the whole walk. */
typedef struct nce_observer {
    void (*see)(const void *arguments, const nce_block *rows, size_t seen, double *scratch,
                double *sums);
    const void *arguments;
    size_t every, scratch, sums;
    nce_job_output output;
    double *totals; /* of its sums */
} nce_observer;

/* The target's log density is the reference's, plus a share of the gap from that to the model's. */
typedef enum nce_course { NCE_STAY, NCE_TO_MODEL, NCE_TO_REFERENCE } nce_course;

typedef struct nce_walk {
    size_t settling, steps;
    nce_course course; /* on the way to the model, chains start at draws from the reference */
    double *
        log_weights; /* the total of the changes in each one's target; or if they stay, its log p̃ */
    nce_observer observer;
    bool in_place; /* false leaves the rows as they were */
    /* If not NULL, only the cells that it marks move, one column at a time. The weights of
     * annealing are then those of the other cells' marginal density. */
    const nce_source *gaps;
} nce_walk;

/* The chains that share a block. */
size_t nce_sampler_grain(const nce_context *context, const nce_sampler *self, size_t chains);
/* Given columns stay as they are. A walk that stays also tunes the sizes of the moves. */
nce_status nce_run_chains(nce_context *context, nce_sampler *self, nce_walk walk,
                          const nce_source *chains);

static inline nce_status nce_advance(nce_context *context, nce_sampler *self, size_t steps,
                                     const nce_source *chains)
{
    return nce_run_chains(context, self, (nce_walk){steps, .in_place = true}, chains);
}

/* tuning.c. Each learns from rows that are near the model's own. The first sets the reference, and
 * the second the moves too. */
nce_status nce_sampler_measure(nce_context *context, nce_sampler *self, const nce_source *rows);
nce_status nce_sampler_tune(nce_context *context, nce_sampler *self, const nce_source *rows);
/* Tunes the sampler while it brings chains to the model. Gives the steps in which they forget where
 * they were; or 0 if that is over `most`. */
nce_status nce_settle_chains(nce_context *context, nce_sampler *self, const nce_source *chains,
                             size_t most, size_t *steps);
/* exploring.c. Rays from the data miss a ridge that runs askew, but chains from those rows wander
 * along it. Gives the column in which they do so most, if they never stop. */
nce_status nce_find_endless_spread(nce_context *context, nce_sampler *self, const nce_source *rows,
                                   size_t *column);
/* Chains from the data cannot find a mode that holds no rows. This puts some of them where their
 * mirror images lie, and where chains from a far wider reference end, if the model is as high
 * there. */
nce_status nce_seek_other_modes(nce_context *context, nce_sampler *self, const nce_source *chains);
/* Gives the mean and the deviation of a column's values in one cluster, and returns their number.
 */
double nce_describe_cluster(const nce_domain *domain, const double *z, const size_t *labels,
                            size_t rows, size_t cluster, double moments[2]);
/* `count` chains that start at evenly spaced rows, but off the ends of the space. */
nce_status nce_start_chains(nce_context *context, const nce_sampler *self, const nce_source *rows,
                            size_t count, nce_source *chains);

#endif

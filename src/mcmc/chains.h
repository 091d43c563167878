/* The chains of one block, and the moves that step them. */
#ifndef NCE_MCMC_CHAINS_H
#define NCE_MCMC_CHAINS_H

#include "engine/draws.h"
#include "mcmc/sampler.h"

/* The vectors that make up a log density: the model's, its Jacobian's, and the reference's. */
enum { NCE_OF_MODEL, NCE_OF_MAP, NCE_OF_REFERENCE, NCE_TERMS };

typedef struct nce_chains {
    const nce_sampler *sampler;
    const nce_block *block;
    size_t responses, terms; /* the terms that count */
    double share;            /* of the model in the target */
    double *x, *z;           /* which may be the same */
    double *now, *trial;     /* NCE_TERMS vectors each */
    double *gains;           /* from the one to the other; after a test, whether it was passed */
    double *before;          /* a changed column's z, and its x */
    double *spare, *work;    /* NCE_CHAIN_SPARE vectors, and the model's */
    double *saved;           /* the z of all responses, and then what a flight needs */
    bool is_current;         /* x and the work are those of z */
    double *uniforms, *tallies;
    size_t unread;
    nce_draws draws;
    nce_random random;      /* for what the block's chains share */
    const nce_source *gaps; /* as in the walk */
} nce_chains;

/* Where a column may move; NULL if that is in every row. */
static inline const double *nce_gaps_of(const nce_chains *self, size_t column)
{
    return self->gaps ? nce_source_column(self->gaps, column) + self->block->first : NULL;
}

static inline bool nce_is_held(const nce_chains *self, size_t column)
{
    return self->gaps &&
           self->block->kernels->sum(nce_gaps_of(self, column), self->block->padded) == 0;
}

enum { NCE_CHAIN_SPARE = 4 };

const double *nce_next_uniforms(nce_chains *self);
/* Adds scale · values, in the rows in which that column may move. */
void nce_add_where_free(const nce_chains *self, size_t column, double *out, double scale,
                        const double *values);
/* Gives the other rows of `values` those that they had `before`, which it spoils. */
void nce_restore_held(const nce_chains *self, size_t column, double *values, double *before);
/* Sets x and the terms from z. */
void nce_chains_evaluate(nce_chains *self, double *terms);
/* Makes `now` and the work current, as a change of one column needs them. */
void nce_chains_refresh(nce_chains *self);
/* A column's change: the first keeps its z and returns it, for the caller to move. The second sets
 * the gains. The third undoes it, but in the rows that are accepted, if that is not NULL. */
double *nce_begin_change(nce_chains *self, size_t column);
void nce_weigh_change(nce_chains *self, size_t column);
void nce_end_change(nce_chains *self, size_t column, const double *accepted);
/* The same for all responses at once. `gains` holds the proposal's own log ratio, and this ends
 * with Metropolis's test, which it counts for that one of the other moves. */
void nce_begin_move(nce_chains *self);
void nce_end_move(nce_chains *self, size_t move);
/* Wraps an angle. A count that has left its range goes back, and its `valid` becomes 0. */
void nce_confine(const nce_chains *self, size_t column, const double *before, double *valid);

/* moves.c */
void nce_sweep_columns(nce_chains *self);
void nce_stretch(nce_chains *self);
void nce_jump_between_modes(nce_chains *self);
/* hamiltonian.c */
void nce_fly(nce_chains *self);

/* tuning.c: walks, and gives the least share of the distance between independent rows that the
 * chains moved. */
enum { NCE_TRIAL_CHAINS = 1024 };
static const double NCE_BRISK = 0.6; /* such a share that is enough */
nce_status nce_try_walk(nce_context *context, nce_sampler *self, const nce_source *chains,
                        size_t steps, double *moved);

/* reference.c */
nce_status nce_reference_fit(nce_context *context, const nce_space *space, const nce_source *z,
                             nce_reference *self);
void nce_reference_widen(nce_reference *self, size_t responses, double factor);
void nce_reference_draw(nce_chains *self);
void nce_reference_density(const nce_chains *self, double *out);
/* Adds the effect of a column's change. */
void nce_reference_change(const nce_chains *self, size_t column, double *out);

/* coordinates.c. The first sets z from x. The others set x, and give the log Jacobian or add to it.
 */
void nce_free_rows(nce_chains *self);
void nce_map_rows(const nce_chains *self, double *log_jacobian);
void nce_map_change(const nce_chains *self, size_t column, double *log_jacobian);
/* chains.c: stores the z of those rows. */
nce_status nce_store_free_rows(nce_context *context, const nce_sampler *sampler,
                               const nce_source *rows, nce_source *z);

static inline bool nce_is_real(const nce_domain *domain)
{
    return nce_is_linear(domain) || nce_is_surface(domain);
}

/* The distance between neighbouring values of a discrete column. */
static inline double nce_unit_of(const nce_domain *domain)
{
    return nce_is_binary(domain) ? domain->high - domain->low : 1;
}

#endif

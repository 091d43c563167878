/* A field of cells, each with one response, on any graph of neighbours. */
#ifndef NCE_FIELDS_LATTICE_H
#define NCE_FIELDS_LATTICE_H

#include "fields/field.h"

enum { NCE_MOST_TABLED = 64 };

typedef struct nce_pair_list {
    size_t count;
    uint32_t (*ends)[2]; /* the lower cell first */
    size_t along_first;  /* so many of the first lie along a grid's first axis; or 0 */
} nce_pair_list;

typedef struct nce_lattice {
    nce_field field;
    nce_source rows; /* whose first column is the response, and NaN in a gap */
    nce_domain domain;
    nce_pair_list pairs;
    uint32_t *starts;         /* of each cell's neighbours, and the end of the last */
    uint32_t *others, *links; /* each neighbour, and its pair */
    uint32_t *colours;        /* which no two neighbours share */
    uint32_t *moving[2];      /* by colour: all cells, and the gaps */
    size_t moving_count[2];

    /* A response of few values has tables, and its chains hold their numbers as bytes. Others hold
     * each cell's value, and after those the signed sizes of their steps. */
    size_t levels;
    double *own, *base; /* cells × levels; or without levels, the base's centres and spreads */
    double *pair;       /* levels × levels, for each pair or for all */
    size_t pair_stride; /* 0 in the second case */
    double free_centre, free_spread; /* of the response, in the coordinate in which it steps */
} nce_lattice;

/* `self` holds the rows, the domain, the pairs, and the field's name and terms. */
nce_status nce_lattice_complete(nce_context *context, nce_lattice *self);

static inline double nce_level_value(const nce_lattice *self, size_t level)
{
    return self->domain.low +
           (double)level *
               (nce_is_binary(&self->domain) ? self->domain.high - self->domain.low : 1);
}

static inline size_t nce_level_of(const nce_lattice *self, double value)
{
    return nce_is_binary(&self->domain) ? value == self->domain.high
                                        : (size_t)(value - self->domain.low);
}

static inline double nce_cell_value(const nce_lattice *self, const nce_field_chain *chain,
                                    size_t cell)
{
    return self->levels ? nce_level_value(self, ((const uint8_t *)(chain + 1))[cell])
                        : ((const double *)(chain + 1))[cell];
}

static inline bool nce_cell_is_gap(const nce_lattice *self, size_t cell)
{
    return isnan(nce_source_column(&self->rows, 0)[cell]);
}

/* lattice.c. The first adds log p̃, and perhaps its gradient. The second gives the same for the
 * change of each of up to NCE_TERM_ROWS / 2 cells to its value, in vectors NCE_TERM_ROWS apart. */
void nce_add_lattice(const nce_lattice *self, const nce_field_chain *chain, bool with_gradient,
                     double *scratch, double *sums);
void nce_weigh_cells(const nce_lattice *self, const nce_field_chain *chain, const uint32_t *cells,
                     const double *values, size_t count, bool with_scores, double *scratch,
                     double *changes);

/* cell_contrast.c */
nce_status nce_contrast_cells(nce_context *context, const nce_field *field, bool is_final,
                              nce_field_contrast *contrast);

/* cell_tables.c, for a response of few values, and cell_steps.c, for others: parts of a kind. */
nce_status nce_load_cell_tables(nce_context *context, nce_field *field, bool *has_z);
void nce_sweep_by_tables(const nce_field *field, nce_field_chain *chain, double share, bool tunes,
                         double *scratch);
nce_status nce_choose_tabled_base(nce_context *context, nce_field *field,
                                  const nce_field_chains *chains, double *log_z);
double nce_tabled_gain(const nce_field *field, const nce_field_chain *chain, double from, double to,
                       double *scratch);
nce_status nce_follow_cell_rays(nce_context *context, nce_field *field, bool *has_z);
void nce_sweep_by_steps(const nce_field *field, nce_field_chain *chain, double share, bool tunes,
                        double *scratch);
nce_status nce_choose_stepped_base(nce_context *context, nce_field *field,
                                   const nce_field_chains *chains, double *log_z);
double nce_stepped_gain(const nce_field *field, const nce_field_chain *chain, double from,
                        double to, double *scratch);
/* The value that a step in its free coordinate leads to, or NaN if that is outside the domain. It
 * gives the log of the Jacobians' ratio too. */
double nce_step_value(const nce_domain *domain, double value, double step, double *log_ratio);

/* cell_summaries.c */
enum { NCE_CELL_SUMMARIES = 9 };
void nce_summarize_cells(const nce_field *field, const nce_field_chain *chain, double *scratch,
                         double *summaries);
const char *nce_describe_cells(nce_context *context, const nce_field *field, size_t summary,
                               bool is_high);

#endif

/* The likelihood of rows with gaps. Its data are completions of those rows, whose counts share out
 * their row's weight by their density. The usual gradient is then that of the observed cells
 * (Fisher's identity), and the usual Hessian too large by the variance of the completions' scores
 * (Louis 1982). */
#ifndef NCE_ESTIMATORS_COMPLETIONS_H
#define NCE_ESTIMATORS_COMPLETIONS_H

#include "models/model.h"

typedef struct nce_completions {
    const nce_source *rows; /* that they complete */
    size_t *owners;         /* each one's row */
    double draws;           /* for each row, if they are random; or else 0 */
    bool is_frozen;         /* they were drawn at the only θ that they serve, and weigh the same */
} nce_completions;

/* Sets the counts for the loaded model. An offset is the log density from which a completion was
 * drawn. Adds to the loss what makes that of these counts the loss of the observed cells. */
nce_status nce_reweigh_completions(nce_context *context, const nce_completions *self,
                                   const nce_model *model, const nce_source *completed,
                                   double *loss);
/* Gives them new counts, equal within each row. */
nce_status nce_share_equally(nce_context *context, const nce_completions *self,
                             nce_source *completed);

#endif

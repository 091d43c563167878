/* Rows that a fit does not see, by which it is judged. */
#ifndef NCE_PREPROCESS_HOLD_OUT_H
#define NCE_PREPROCESS_HOLD_OUT_H

#include "engine/engine.h"

enum { NCE_FEWEST_TO_HOLD_OUT = 10 };

/* Gives each row's weight in each fold, as a column. */
nce_status nce_split_into_folds(nce_context *context, const nce_source *data, size_t folds,
                                nce_source *weights);
/* Copies the rows that have weight in a fold, or outside it. */
nce_status nce_take_fold(nce_context *context, const nce_source *data, const double *fold,
                         bool inside, nce_source *part);
/* Copies a random fifth of the rows, and the rest. A row with a frequency is as many rows. */
nce_status nce_hold_out(nce_context *context, const nce_source *data, nce_source *training,
                        nce_source *held);

#endif

/* Rows that a fit does not see, by which it is judged. */
#ifndef NCE_PREPROCESS_HOLD_OUT_H
#define NCE_PREPROCESS_HOLD_OUT_H

#include "engine/engine.h"

enum { NCE_FEWEST_TO_HOLD_OUT = 10 };

/* Copies a random fifth of the rows, and the rest. A row with a frequency is as many rows. */
nce_status nce_hold_out(nce_context *context, const nce_source *data, nce_source *training,
                        nce_source *held);

#endif

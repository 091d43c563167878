/* What a model keeps of its alignment, and how other sequences are laid against it. */
#ifndef NCE_TASKS_FIT_ALIGNED_H
#define NCE_TASKS_FIT_ALIGNED_H

#include "tasks/fit/fit.h"

/* The first sequence of a saved model's alignment. */
typedef struct nce_target {
    const char *letters; /* as nce_table_set_first_sequence takes them; NULL in an older model */
    size_t first;        /* likewise */
    size_t aligned;      /* the alignment's columns */
    size_t *places;      /* of each of the model's columns among those, from 0 */
    size_t *offsets;     /* and in `letters` */
} nce_target;

static inline bool nce_is_left_out(char letter)
{
    return letter >= 'a' && letter <= 'z';
}

/* The table, or its reading as bare sequences if a fit with those options should take that. */
const nce_table *nce_table_to_fit(const nce_fit_options *options, const nce_table *table);
/* Does nothing for any other table. */
nce_status nce_save_target(nce_context *context, const nce_fit_input *input);
nce_status nce_load_target(nce_context *context, const nce_result *fit, const nce_columns *columns,
                           nce_target *self);
/* If `data` holds sequences, it becomes a table with the model's columns, under their names. */
nce_status nce_align_to_model(nce_context *context, const nce_result *fit,
                              const nce_columns *columns, const nce_table **data);

#endif

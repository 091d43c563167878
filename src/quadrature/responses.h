/* What a fitted density says of the responses, for rows of the given columns. A row's own responses
 * may be NaN. It must be possible to integrate over all of them at once. */
#ifndef NCE_QUADRATURE_RESPONSES_H
#define NCE_QUADRATURE_RESPONSES_H

#include "models/density.h"

/* Gives rows × copies × responses values, which are NaN where a row has no density. */
nce_status nce_draw_responses(nce_context *context, const nce_density *density,
                              const nce_source *rows, size_t copies, uint64_t stream,
                              double **values);

/* Of one response in one row. An angle's interval lies round its mean. */
typedef struct nce_response_summary {
    double mean, lower, upper;
    /* The normal score of the share below the row's own value, with a random part of the mass of a
     * whole number, or of all that a censored one may be. */
    double score;
    double variance;
} nce_response_summary;

/* Gives rows × responses of them. Each row's interval ends at the normal scores ± its reach. */
nce_status nce_summarize_responses(nce_context *context, const nce_density *density,
                                   const nce_source *rows, const double *reaches,
                                   nce_response_summary **summaries);

#endif

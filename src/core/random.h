/* Random streams keyed by seed, purpose and row, so that no order of work can change them. */
#ifndef NCE_CORE_RANDOM_H
#define NCE_CORE_RANDOM_H

#include "core/context.h"

/* The values are part of every seeded result: add at the end. */
typedef enum nce_purpose {
    NCE_RANDOM_NOISE,
    NCE_RANDOM_START,
    NCE_RANDOM_KMEANS,
    NCE_RANDOM_AXES,
    NCE_RANDOM_SUBSET,
    NCE_RANDOM_PARTITION,
    NCE_RANDOM_SAMPLE,
    NCE_RANDOM_CHAIN,
    NCE_RANDOM_PROBE,
    NCE_RANDOM_MOMENTUM,
    NCE_RANDOM_JITTER,
    NCE_RANDOM_PATCH,
    NCE_RANDOM_BATCH,
    NCE_RANDOM_RESPONSE,
    NCE_RANDOM_CHECK,
    NCE_RANDOM_DONOR,
    NCE_RANDOM_GAP,
    NCE_RANDOM_FIELD
} nce_purpose;

typedef struct nce_random {
    uint64_t seed, row;
    uint32_t purpose, position;
    uint32_t words[4];
    unsigned unread;
    bool has_spare;
    double spare;
} nce_random;

nce_random nce_random_stream(uint64_t seed, nce_purpose purpose, uint64_t row);
/* Strictly between 0 and 1. */
double nce_random_uniform(nce_random *self);
double nce_random_normal(nce_random *self);
/* One of the numbers under `count`. */
static inline size_t nce_random_below(nce_random *self, size_t count)
{
    return nce_min(count - 1, (size_t)(nce_random_uniform(self) * (double)count));
}

/* An index, with chances in proportion to the weights. */
size_t nce_random_index(nce_random *self, const double *weights, size_t count);
/* Draws `count` of the numbers under `total` without replacement, in rising order. */
void nce_random_subset(nce_random *self, size_t total, size_t count, size_t *chosen);

/* The numbers under `count`, in a random order. */
void nce_random_permutation(nce_random *self, size_t count, size_t *order);

#endif

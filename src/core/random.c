#include "core/random.h"

#include <Random123/philox.h>
#include <math.h>
#include <string.h>

nce_random nce_random_stream(uint64_t seed, nce_purpose purpose, uint64_t row)
{
    return (nce_random){.seed = seed, .purpose = purpose, .row = row};
}

double nce_random_uniform(nce_random *self)
{
    if (self->unread == 0) {
        const philox4x32_key_t key = {{(uint32_t)self->seed, (uint32_t)(self->seed >> 32)}};
        const philox4x32_ctr_t counter = {
            {(uint32_t)self->row, (uint32_t)(self->row >> 32), self->purpose, self->position++}};
        const philox4x32_ctr_t words = philox4x32(counter, key);
        memcpy(self->words, words.v, sizeof self->words);
        self->unread = 4;
    }
    self->unread -= 2;
    const uint64_t word = (uint64_t)self->words[self->unread] << 32 | self->words[self->unread + 1];
    return ((double)(word >> 12) + 0.5) * 0x1p-52;
}

/* Box and Muller's transform gives two at a time. */
double nce_random_normal(nce_random *self)
{
    self->has_spare = !self->has_spare;
    if (!self->has_spare)
        return self->spare;
    const double radius = sqrt(-2 * log(nce_random_uniform(self)));
    const double angle = 2 * M_PI * nce_random_uniform(self);
    self->spare = radius * sin(angle);
    return radius * cos(angle);
}

size_t nce_random_index(nce_random *self, const double *weights, size_t count)
{
    double point = 0;
    for (size_t i = 0; i < count; i++)
        point += weights[i];
    point *= nce_random_uniform(self);
    size_t index = 0;
    for (; index + 1 < count && point > weights[index]; index++)
        point -= weights[index];
    return index;
}

void nce_random_subset(nce_random *self, size_t total, size_t count, size_t *chosen)
{
    for (size_t i = 0, taken = 0; taken < count; i++)
        if (nce_random_uniform(self) * (double)(total - i) <= (double)(count - taken))
            chosen[taken++] = i;
}

void nce_random_permutation(nce_random *self, size_t count, size_t *order)
{
    for (size_t i = 0; i < count; i++) {
        const size_t other = (size_t)(nce_random_uniform(self) * (double)(i + 1));
        order[i] = order[other];
        order[other] = i;
    }
}

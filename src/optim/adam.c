#include "optim/adam.h"

#include "core/team.h"
#include "kernels/kernels.h"

#include <math.h>
#include <string.h>

static const double FIRST_SHARE = 0.1, SECOND_SHARE = 0.005, FLOOR = 1e-8;

nce_status nce_adam_new(nce_context *context, size_t count, nce_adam *self)
{
    self->size = nce_padded(count);
    NCE_NEW(context, self->x, self->size);
    NCE_NEW(context, self->scales, self->size);
    NCE_NEW(context, self->lower, self->size);
    NCE_NEW(context, self->means, 2 * self->size);
    for (size_t j = 0; j < self->size; j++)
        self->lower[j] = -INFINITY;
    return NCE_OK;
}

enum { PIECE = 8192 };

typedef struct stepping {
    const nce_kernels *kernels;
    const nce_adam *adam;
    const double *gradient;
    nce_adam_step step;
} stepping;

static void step_piece(void *arguments, size_t piece, size_t thread)
{
    (void)thread;
    const stepping *self = arguments;
    const nce_adam *adam = self->adam;
    const size_t at = piece * PIECE, count = nce_min(PIECE, adam->size - at);
    self->kernels->adam(adam->x + at, self->gradient + at, adam->means + at,
                        adam->means + adam->size + at, adam->scales + at, adam->lower + at,
                        self->step, count);
}

void nce_adam_advance(nce_context *context, nce_adam *self, const double *gradient, double rate,
                      size_t age)
{
    if (age == 0)
        memset(self->means, 0, 2 * self->size * sizeof *self->means);
    const double steps = (double)age + 1, decay = rate * self->decay;
    rate *= sqrt(1 - pow(1 - SECOND_SHARE, steps)) / (1 - pow(1 - FIRST_SHARE, steps));
    stepping all = {
        context->kernels, self, gradient, {FIRST_SHARE, SECOND_SHARE, rate, FLOOR, decay}};
    nce_team_run(context, (self->size + PIECE - 1) / PIECE, step_piece, &all);
}

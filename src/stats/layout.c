/* The model gives a pair at distance d the density q / Z, with q = 1 / (1 + d²). Against ν random
 * pairs for each edge, a pair is an edge with the chance q / (q + c), where c = ν Z / rows². The
 * places and c are both learned. */
#include "stats/layout.h"

#include "core/random.h"

#include <math.h>
#include <string.h>

enum { EPOCHS = 500, EARLY_EPOCHS = 100, NOISE_ROWS = 256, GRAIN = 128 };
static const float NU = 50, EARLY_PULL = 4, MOMENTUM = 0.9F;

typedef struct place {
    float x, y;
} place;

typedef struct layout {
    const nce_neighbours *graph;
    place *now, *next, *velocity;
    /* The places in a random order, and then the first again. A row meets a run of them. */
    float *noise_x, *noise_y;
    size_t *offsets, noise;
    float c, pull, rate;
} layout;

/* The sums are the chances that the edges are noise, and that the noise is edges. */
static void move_block(const void *arguments, const nce_block *block, double *sums)
{
    const layout *self = arguments;
    const nce_neighbours *graph = self->graph;
    const float c = self->c;
    for (size_t i = block->first; i < block->first + block->rows; i++) {
        const place own = self->now[i];
        const float *noise_x = self->noise_x + self->offsets[i],
                    *noise_y = self->noise_y + self->offsets[i];
        float in_x = 0, in_y = 0, out_x = 0, out_y = 0, missed = 0, mistaken = 0;
        for (size_t e = graph->first[i]; e < graph->first[i + 1]; e++) {
            const place other = self->now[graph->edges[e].row];
            const float x = other.x - own.x, y = other.y - own.y, far = 1 + x * x + y * y;
            const float force = graph->edges[e].share * c / (1 + c * far);
            in_x += force * x;
            in_y += force * y;
            missed += force * far;
        }
#pragma omp simd reduction(+ : out_x, out_y, mistaken)
        for (size_t j = 0; j < self->noise; j++) {
            const float x = own.x - noise_x[j], y = own.y - noise_y[j], far = 1 + x * x + y * y;
            const float force = 1 / (far * (1 + c * far));
            out_x += force * x;
            out_y += force * y;
            mistaken += force * far;
        }
        const float degree = (float)(graph->degrees[i] * (double)graph->rows),
                    in = self->pull * degree, out = NU / (float)self->noise,
                    rate = self->rate * (1 + c) / c / (self->pull * fmaxf(1, degree));
        place *velocity = self->velocity + i;
        velocity->x = MOMENTUM * velocity->x + rate * (in * in_x + out * out_x);
        velocity->y = MOMENTUM * velocity->y + rate * (in * in_y + out * out_y);
        self->next[i] = (place){own.x + velocity->x, own.y + velocity->y};
        sums[0] += degree * missed;
        sums[1] += out * mistaken;
    }
}

static void draw_noise(const nce_context *context, layout *self, size_t epoch, size_t *order)
{
    const size_t rows = self->graph->rows;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_BATCH, epoch);
    nce_random_permutation(&random, rows, order);
    for (size_t i = 0; i < rows + self->noise; i++) {
        const place one = self->now[order[i < rows ? i : i - rows]];
        self->noise_x[i] = one.x;
        self->noise_y[i] = one.y;
    }
    for (size_t i = 0; i < rows; i++)
        self->offsets[order[i]] = i + 1;
}

/* At first the edges pull harder, so that clusters gather before they spread. */
nce_status nce_lay_out(nce_context *context, const nce_neighbours *graph, double *places)
{
    const size_t rows = graph->rows;
    layout self = {graph, .noise = nce_min(NOISE_ROWS, rows - 1), .c = 1};
    size_t *order;
    NCE_NEW(context, self.now, rows);
    NCE_NEW(context, self.next, rows);
    NCE_NEW(context, self.velocity, rows);
    NCE_NEW(context, self.noise_x, rows + self.noise);
    NCE_NEW(context, self.noise_y, rows + self.noise);
    NCE_NEW(context, self.offsets, rows);
    NCE_NEW(context, order, rows);
    for (size_t i = 0; i < rows; i++)
        self.now[i] = (place){(float)places[2 * i], (float)places[2 * i + 1]};
    const nce_job job = {move_block, &self, .sums = 2, .has_side_effects = true, .grain = GRAIN};
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        double chances[2];
        self.pull = epoch < EARLY_EPOCHS ? EARLY_PULL : 1;
        self.rate = fminf(1, 2 * (float)(EPOCHS - epoch) / EPOCHS);
        draw_noise(context, &self, epoch, order);
        NCE_TRY(nce_context_progress(context, "drawing the map", (double)epoch / EPOCHS));
        NCE_TRY(nce_run(context, &job, &(nce_source){rows}, 1, chances));
        self.c *= (float)sqrt(chances[1] / chances[0]);
        memcpy(self.now, self.next, rows * sizeof *self.now);
    }
    for (size_t i = 0; i < rows; i++) {
        places[2 * i] = self.now[i].x;
        places[2 * i + 1] = self.now[i].y;
    }
    return NCE_OK;
}

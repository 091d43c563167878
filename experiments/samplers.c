/* Plain samplers of spins and of points, which share no code with the library. samplers.py compiles
 * them. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* SplitMix64. */
static double uniform(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (double)((z ^ z >> 31) >> 11) * 0x1p-53;
}

/* Gibbs sweeps of a grid of spins, within a frame of zeros. `chances` gives each cell's chance of
 * +1 for the sums −4 to 4 of its neighbours. With a `history`, the grid goes there after each
 * sweep. */
void sweep_spins(int rows, int cols, const double *chances, int sweeps, uint64_t seed,
                 int8_t *framed, int8_t *history)
{
    const long stride = cols + 2;
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (long row = 0; row < rows; row++)
            for (long col = 0; col < cols; col++) {
                int8_t *spin = framed + (row + 1) * stride + col + 1;
                const int sum = spin[-1] + spin[1] + spin[-stride] + spin[stride];
                *spin = uniform(&seed) < chances[9 * (row * cols + col) + 4 + sum] ? 1 : -1;
                if (history)
                    *history++ = *spin;
            }
}

enum { MOST_NEAR = 256 };

typedef struct point {
    double x, y;
    int next; /* in its cell */
    int neighbours;
} point;

typedef struct pattern {
    double width, radius;
    int saturation; /* 0 for Strauss */
    int cells, count;
    int *heads;
    point *points;
} pattern;

static int cell_of(const pattern *self, double coordinate)
{
    return (int)fmin(coordinate / self->width, self->cells - 1);
}

static int *head_of(const pattern *self, const point *own)
{
    return &self->heads[cell_of(self, own->x) * self->cells + cell_of(self, own->y)];
}

/* Lists the other points within the radius. */
static int find_near(const pattern *self, const point *own, int *near)
{
    const int a = cell_of(self, own->x), b = cell_of(self, own->y);
    int count = 0;
    for (int i = a - (a > 0); i <= a + 1 && i < self->cells; i++)
        for (int j = b - (b > 0); j <= b + 1 && j < self->cells; j++)
            for (int k = self->heads[i * self->cells + j]; k >= 0; k = self->points[k].next) {
                const double dx = self->points[k].x - own->x, dy = self->points[k].y - own->y;
                if (dx * dx + dy * dy <= self->radius * self->radius && self->points + k != own &&
                    count < MOST_NEAR)
                    near[count++] = k;
            }
    return count;
}

/* What a point adds to the statistic. */
static int gain_of(const pattern *self, const int *near, int count, bool is_there)
{
    if (!self->saturation)
        return count;
    int gain = count < self->saturation ? count : self->saturation;
    for (int k = 0; k < count; k++)
        gain += self->points[near[k]].neighbours - is_there < self->saturation;
    return gain;
}

static void add(pattern *self, point born, const int *near, int count)
{
    int *head = head_of(self, &born);
    self->points[self->count] = (point){born.x, born.y, *head, count};
    *head = self->count++;
    for (int k = 0; k < count; k++)
        self->points[near[k]].neighbours++;
}

static int *link_to(const pattern *self, int index)
{
    int *link = head_of(self, self->points + index);
    while (*link != index)
        link = &self->points[*link].next;
    return link;
}

static void take(pattern *self, int index, const int *near, int count)
{
    for (int k = 0; k < count; k++)
        self->points[near[k]].neighbours--;
    *link_to(self, index) = self->points[index].next;
    if (index != --self->count) {
        *link_to(self, self->count) = index;
        self->points[index] = self->points[self->count];
    }
}

typedef struct births {
    double side, margin, radius, intercept, interaction;
    int saturation, fixed, count, capacity, rounds, steps;
    uint64_t seed;
} births;

/* One step of Geyer and Møller (1994). Returns the change in the statistic. */
static int step(pattern *self, births *job)
{
    int near[MOST_NEAR];
    const double inner = job->side - 2 * job->margin, moving = self->count - job->fixed;
    const double mass = inner * inner * exp(job->intercept);
    if (uniform(&job->seed) < 0.5) {
        point born = {.x = job->margin + inner * uniform(&job->seed)};
        born.y = job->margin + inner * uniform(&job->seed);
        const int count = find_near(self, &born, near), gain = gain_of(self, near, count, false);
        if (uniform(&job->seed) * (moving + 1) >= mass * exp(job->interaction * gain))
            return 0;
        add(self, born, near, count);
        return gain;
    }
    if (moving == 0)
        return 0;
    const int index = job->fixed + (int)(moving * uniform(&job->seed));
    const int count = find_near(self, self->points + index, near);
    const int gain = gain_of(self, near, count, true);
    if (uniform(&job->seed) * mass * exp(job->interaction * gain) >= moving)
        return 0;
    take(self, index, near, count);
    return -gain;
}

/* Births and deaths in a square, less a margin whose points come first in `places` and stay. After
 * each round, `history` gets the count and the statistic. Returns the count, or −1 without room. */
int move_points(births *job, double (*places)[2], double (*history)[2])
{
    const int cells = (int)fmax(1, job->side / job->radius);
    pattern self = {job->side / cells, job->radius, job->saturation, cells};
    self.heads = malloc((size_t)cells * (size_t)cells * sizeof *self.heads);
    self.points = calloc((size_t)job->capacity, sizeof *self.points);
    bool has_room = self.heads && self.points;
    int near[MOST_NEAR], statistic = 0;
    for (int k = 0; has_room && k < cells * cells; k++)
        self.heads[k] = -1;
    for (int k = 0; has_room && k < job->count; k++) {
        const point given = {.x = places[k][0], .y = places[k][1]};
        const int count = find_near(&self, &given, near);
        statistic += gain_of(&self, near, count, false);
        add(&self, given, near, count);
    }
    for (int round = 0; has_room && round < job->rounds; round++) {
        for (int k = 0; k < job->steps && (has_room = self.count < job->capacity); k++)
            statistic += step(&self, job);
        history[round][0] = self.count;
        history[round][1] = statistic;
    }
    for (int k = 0; k < self.count; k++) {
        places[k][0] = self.points[k].x;
        places[k][1] = self.points[k].y;
    }
    free(self.heads);
    free(self.points);
    return has_room ? self.count : -1;
}

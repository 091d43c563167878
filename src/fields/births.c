/* Births and deaths by Metropolis and Hastings (Geyer and Møller 1994). A birth is drawn from the
 * intensity, so only the interaction decides on it. */
#include "fields/pattern.h"

#include <math.h>

static const double MOST_BIRTHS = 0.9; /* of the moves */

/* Walker's method, as Vose (1991) arranged it. */
static nce_status make_aliases(nce_context *context, nce_pattern *self)
{
    uint32_t *stack;
    size_t light = 0, heavy = self->sites;
    NCE_NEW(context, stack, self->sites);
    for (uint32_t s = 0; s < self->sites; s++) {
        self->thresholds[s] *= (double)self->sites / self->births;
        stack[self->thresholds[s] < 1 ? light++ : --heavy] = self->aliases[s] = s;
    }
    while (light && heavy < self->sites) {
        const uint32_t small = stack[--light], large = self->aliases[small] = stack[heavy];
        if ((self->thresholds[large] -= 1 - self->thresholds[small]) < 1)
            stack[light++] = stack[heavy++];
    }
    return NCE_OK;
}

/* Where most births are refused, more are tried. */
static double birth_chance(const nce_pattern *self, double births)
{
    return fmin(MOST_BIRTHS, fmax(0.5, births / (births + (double)self->expected)));
}

nce_status nce_prepare_births(nce_context *context, nce_pattern *self)
{
    const size_t width = 1 + self->field.terms.own.size;
    self->mass = self->births = 0;
    for (size_t s = 0; s < self->sites; s++) {
        const nce_pixel *pixel = self->pixels + s / self->marks;
        const double intensity = exp(self->own[s * width]);
        self->mass += pixel->area * intensity;
        self->births += self->thresholds[s] = pixel->size[0] * pixel->size[1] * intensity;
    }
    double near = (double)self->expected / self->region.area;
    for (size_t axis = 0; axis < 2; axis++)
        near *= fmin(1.8 * nce_reach_of(self), self->box.high[axis] - self->box.low[axis]);
    self->field.cost = (double)self->expected / (1 - birth_chance(self, self->births)) *
                           (50 + near * (self->interaction == NCE_AREA ? 100 : 10)) +
                       (double)self->pair_rows;
    return make_aliases(context, self);
}

/* False if it falls outside the region. */
static bool draw_point(const nce_pattern *self, nce_field_chain *chain, nce_point *point)
{
    const double at = self->sites > 1 ? nce_chain_uniform(chain) * (double)self->sites : 0;
    const uint32_t slot = (uint32_t)at,
                   site = at - slot < self->thresholds[slot] ? slot : self->aliases[slot],
                   marks = (uint32_t)self->marks;
    const nce_pixel *pixel = self->pixels + (marks > 1 ? site / marks : site);
    point->x = pixel->low[0] + pixel->size[0] * nce_chain_uniform(chain);
    point->y = pixel->low[1] + pixel->size[1] * nce_chain_uniform(chain);
    point->site = site;
    point->mark = marks > 1 ? site % marks : 0;
    return nce_is_whole(pixel) || nce_region_holds(&self->region, point->x, point->y);
}

static void draw_poisson(const nce_pattern *self, nce_point_chain *chain, double births,
                         double *scratch)
{
    nce_nearby nearby = nce_nearby_in(self, scratch);
    nce_point point = {0};
    nce_place_data(self, chain, self->fixed, scratch);
    while (!chain->head.ran_off && (births += log(nce_chain_uniform(&chain->head))) > 0)
        if (draw_point(self, &chain->head, &point))
            nce_add_point(self, chain, point, nce_weigh_point(self, chain, &point, false, &nearby),
                          &nearby);
}

/* What an impossible pair costs on the way to the model, where its odds fall evenly to about 0. */
static double barrier(double share)
{
    return -log(1 - share * (1 - 1e-12));
}

void nce_sweep_points(const nce_field *field, nce_field_chain *chain, double share, bool tunes,
                      double *scratch)
{
    (void)tunes;
    const nce_pattern *self = (const nce_pattern *)field;
    nce_point_chain *state = (nce_point_chain *)chain;
    const double births = self->births * exp((1 - share) * self->base_shift),
                 chance = birth_chance(self, births), rate = births * (1 - chance) / chance,
                 cost = share < 1 ? barrier(share) : 1e3;
    nce_nearby nearby = nce_nearby_in(self, scratch);
    nce_point born = {0};
    if (chain->holds_data)
        return;
    if (share == 0 || field->is_exact) {
        draw_poisson(self, state, births, scratch);
        return;
    }
    for (size_t left = (size_t)((double)self->expected / (1 - chance)); left-- > 0;) {
        const double count = (double)(state->count - self->fixed),
                     choice = nce_chain_uniform(chain);
        const bool is_birth = choice < chance;
        if (is_birth ? !draw_point(self, chain, &born) : count == 0)
            continue;
        const size_t which = self->fixed + (size_t)(int64_t)(nce_chain_uniform(chain) * count);
        const nce_effect effect = nce_weigh_point(
            self, state, is_birth ? &born : nce_points_of(self, state) + which, !is_birth, &nearby);
        const double gain = share * effect.value - cost * effect.barred,
                     odds = gain == 0     ? rate
                            : gain < -700 ? 0
                                          : rate * exp(gain);
        if (is_birth && choice * (count + 1) < odds * chance)
            nce_add_point(self, state, born, effect, &nearby);
        else if (!is_birth && (choice - chance) * odds < count * (1 - chance))
            nce_remove_point(self, state, which, effect, &nearby);
    }
}

double nce_points_gain(const nce_field *field, const nce_field_chain *chain, double from, double to,
                       double *scratch)
{
    (void)scratch;
    const nce_pattern *self = (const nce_pattern *)field;
    const nce_point_chain *state = (const nce_point_chain *)chain;
    double value = -self->base_shift * (double)(state->count - self->fixed), barred = 0;
    for (size_t row = 0; row < self->pair_rows; row++) {
        value += nce_tallies_of(state)[row] * self->potentials[row][0];
        barred += nce_tallies_of(state)[row] * self->potentials[row][1];
    }
    return (to - from) * value - (barrier(to) - barrier(from)) * barred;
}

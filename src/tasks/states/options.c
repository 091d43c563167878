#include "tasks/states/learning.h"

#include <math.h>
#include <stdlib.h>

nce_states_options *nce_states_options_new(void)
{
    nce_states_options *self = malloc(sizeof *self);
    if (self) {
        *self = (nce_states_options){
            .low = NAN, .high = NAN, .dwell = NAN, .clustering = nce_cluster_defaults()};
        self->clustering.rank = NCE_RANK_FULL;
    }
    return self;
}

void nce_states_options_free(nce_states_options *self)
{
    free(self);
}

void nce_states_set_channels(nce_states_options *self, const char *picked, const char *dropped)
{
    self->picked = picked;
    self->dropped = dropped;
}

void nce_states_set_band(nce_states_options *self, double low, double high)
{
    self->low = low;
    self->high = high;
}

void nce_states_set_segment(nce_states_options *self, double seconds)
{
    self->segment = seconds;
}

void nce_states_set_network(nce_states_options *self, size_t dimensions, size_t layers,
                            size_t components)
{
    self->dimensions = dimensions;
    self->layers = layers;
    self->components = components;
}

void nce_states_set_epochs(nce_states_options *self, size_t epochs)
{
    self->epochs = epochs;
}

void nce_states_set_smoothing(nce_states_options *self, double seconds)
{
    self->smoothing = seconds;
}

void nce_states_set_dwell(nce_states_options *self, double seconds)
{
    self->dwell = seconds;
}

nce_cluster_options *nce_states_clustering(nce_states_options *self)
{
    return &self->clustering;
}

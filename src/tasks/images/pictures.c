/* Pictures in memory, as floats, and their split into those that train and those that measure. */
#include "tasks/images/imaging.h"

#include <math.h>
#include <string.h>

static const size_t MOST_PIXELS = 100000000;

static uint64_t mix(uint64_t hash, float value)
{
    uint32_t word;
    memcpy(&word, &value, sizeof word);
    return (hash ^ word) * 0x100000001b3U;
}

/* Plain values are scaled to vary about as much as logarithms do, in case a folder has both. */
static nce_status convert(nce_context *context, const nce_imaging *self, const nce_table *table,
                          nce_picture *out)
{
    const char *intensity = self->options.intensity;
    const bool wide = table->type == NCE_UINT16,
               logarithmic = strcmp(intensity, "auto") ? !strcmp(intensity, "log") : wide;
    const size_t top = (table->rows - out->height) / 2, left = (table->cols - out->width) / 2;
    const float scale = wide ? 0x1p-14F : table->type == NCE_UINT8 ? 0x1p-6F : 1;
    float *values;
    NCE_NEW(context, values, out->height * out->width);
    for (size_t y = 0, at = 0; y < out->height; y++)
        for (size_t x = 0; x < out->width; x++, at++) {
            const float value = (float)nce_table_value(table, top + y, left + x);
            values[at] = logarithmic ? logf(1 + value) : value * scale;
            if (!isfinite(values[at]))
                return NCE_FAIL(context, NCE_ERROR_INPUT,
                                "%s: line %zu, column %zu, has the intensity %g", table->name,
                                top + y + 1, left + x + 1, value);
            out->hash = mix(out->hash, values[at]);
        }
    out->values = values;
    return NCE_OK;
}

/* Counts the patches that are not flat, and lists them if there is room. `depths` counts, for each
 * column, the lines so far in which a flat run as wide as a patch ends there, with one value. */
static size_t find_corners(const nce_picture *self, size_t side, size_t *depths)
{
    size_t count = 0;
    for (size_t y = 0, at = 0; y < self->height; y++)
        for (size_t x = 0, run = 0; x < self->width; x++, at++) {
            const float *v = self->values + at;
            run = x && v[0] == v[-1] ? run + 1 : 1;
            depths[x] = run < side ? 0 : y && v[0] == *(v - self->width) ? depths[x] + 1 : 1;
            if (x + 1 < side || y + 1 < side || depths[x] >= side)
                continue;
            if (self->corners)
                self->corners[count] = (uint32_t)(at - (side - 1) * (self->width + 1));
            count++;
        }
    return count;
}

static nce_status index_patches(nce_context *context, size_t side, nce_picture *self)
{
    size_t *depths;
    NCE_NEW(context, depths, self->width);
    self->corner_count = find_corners(self, side, depths);
    if (self->corner_count == 0) {
        self->values = NULL;
        return nce_warn_of_input(context, "%s is flat, and is left out", self->name);
    }
    if (4 * self->corner_count < (self->height - side + 1) * (self->width - side + 1)) {
        NCE_NEW(context, self->corners, self->corner_count);
        find_corners(self, side, depths);
    }
    return NCE_OK;
}

static nce_status store(nce_context *context, const nce_imaging *self, const nce_table *table,
                        size_t most, nce_picture *out)
{
    const size_t side = self->options.patch_size;
    *out = (nce_picture){NULL, table->rows, table->cols, .hash = table->cols};
    NCE_FORMAT(context, &out->name, "%s", table->name);
    if (table->rows < side || table->cols < side)
        return nce_warn_of_input(context, "%s is smaller than a patch, and is left out", out->name);
    out->cropped = table->rows * table->cols > most;
    if (out->cropped) {
        out->height = nce_min(
            table->rows, nce_max(side, nce_max((size_t)sqrt((double)most), most / table->cols)));
        out->width = nce_min(table->cols, nce_max(side, most / out->height));
    }
    NCE_TRY(convert(context, self, table, out));
    return index_patches(context, side, out);
}

nce_status nce_picture_load(nce_context *context, const nce_imaging *self, nce_picture_list list,
                            size_t index, size_t most, nce_picture *picture)
{
    nce_table *table = NULL;
    nce_status status = list.read(list.user, context, index, &table);
    status = status == NCE_OK ? store(context, self, table, most, picture) : status;
    nce_table_free(table);
    return status;
}

static nce_status load(nce_context *context, const nce_imaging *self, nce_picture_list list,
                       size_t most, nce_picture_set *set, size_t *cropped)
{
    NCE_NEW(context, set->pictures, list.count);
    for (size_t i = 0; i < list.count; i++) {
        nce_picture *picture = &set->pictures[set->count];
        NCE_TRY(nce_context_progress(context, "reading pictures", (double)i / (double)list.count));
        NCE_TRY(nce_picture_load(context, self, list, i, most, picture));
        *cropped += picture->cropped;
        set->count += picture->values != NULL;
    }
    if (set->count == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "every picture%s is flat, or smaller than a patch of %zu x %zu",
                        set == &self->held ? " to hold out" : "", self->options.patch_size,
                        self->options.patch_size);
    return NCE_OK;
}

static nce_status hold_out_a_tenth(nce_context *context, nce_imaging *self)
{
    const size_t count = self->training.count < 2 ? 0 : (self->training.count + 9) / 10;
    size_t *chosen;
    NCE_NEW(context, chosen, count);
    NCE_NEW(context, self->held.pictures, count);
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SUBSET, 0);
    nce_random_subset(&random, self->training.count, count, chosen);
    for (; self->held.count < count; self->held.count++)
        self->held.pictures[self->held.count] = self->training.pictures[chosen[self->held.count]];
    return count ? NCE_OK
                 : nce_warn(context,
                            "one picture leaves none to hold out, so there is no held-out J");
}

nce_status nce_load_picture_sets(nce_context *context, nce_picture_list list, nce_imaging *self)
{
    const nce_picture_list holdout = self->options.holdout;
    const size_t most = MOST_PIXELS / nce_max(1, list.count + holdout.count);
    size_t cropped = 0, kept = 0;
    NCE_TRY(load(context, self, list, most, &self->training, &cropped));
    NCE_TRY(holdout.read ? load(context, self, holdout, most, &self->held, &cropped)
                         : hold_out_a_tenth(context, self));
    if (cropped)
        NCE_TRY(nce_warn(context,
                         "to bound the memory, large pictures are cropped to their middle %zu "
                         "pixels: %zu in all",
                         most, cropped));
    for (size_t i = 0; i < self->training.count; i++) {
        bool held = false;
        for (size_t j = 0; j < self->held.count; j++)
            held |= self->held.pictures[j].hash == self->training.pictures[i].hash;
        if (!held)
            self->training.pictures[kept++] = self->training.pictures[i];
    }
    self->training.count = kept;
    self->training.mirrored = true;
    return kept ? NCE_OK
                : NCE_FAIL(
                      context, NCE_ERROR_INPUT,
                      "every picture equals one that is held out, which leaves none to train on");
}

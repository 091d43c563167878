/* One symmetric kernel both band-passes and resamples: a difference of two sincs under a Hann
 * window, centred on each output's own time. So it has no phase, and takes any rate. Beyond its
 * ends a span is mirrored. */
#include "preprocess/signals.h"

#include <math.h>
#include <string.h>

static const double LOWEST = 0.05;                   /* hertz */
static const double LOW_CYCLES = 2, HIGH_CYCLES = 6; /* that the kernel reaches on each side */
static const double SAMPLES_A_CYCLE = 4, MOST_TAPS = 1e6;
enum { STEPS_A_CYCLE = 512, BLOCK_ROWS = 256, TOGETHER = 20 };

typedef struct filter {
    const nce_signals *signals;
    nce_maker maker;
    float *kernel; /* from the centre out, and then zeros */
    double steps;  /* of it, in a second */
    size_t end;
    double *factors; /* each track's, for each channel */
    size_t room;     /* for the samples that one block reaches */
} filter;

nce_status nce_check_band(nce_context *context, const nce_signals *self)
{
    if (!((self->low == 0 || self->low >= LOWEST) && self->high > self->low))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the band must rise, from 0 or from %g Hz or more", LOWEST);
    for (size_t t = 0; t < self->count; t++) {
        const nce_track *track = &self->tracks[t];
        if (2 * self->low >= track->rate || (isfinite(self->high) && 2 * self->high > track->rate))
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s is sampled at %g Hz, so it holds nothing above %g Hz, and the band is %g..%g",
                track->recording->name, track->rate, track->rate / 2, self->low, self->high);
    }
    return NCE_OK;
}

/* A whole fraction of the lowest rate, so that those samples need no interpolation. */
double nce_working_rate(const nce_signals *self)
{
    double rate = INFINITY;
    for (size_t t = 0; t < self->count; t++)
        rate = fmin(rate, self->tracks[t].rate);
    return rate / fmax(1, floor(rate / (SAMPLES_A_CYCLE * self->high)));
}

static double upper_edge(const nce_signals *self)
{
    return fmin(self->high, self->rate / 2);
}

double nce_rows_a_sample(const nce_signals *self)
{
    return self->rate / (2 * (upper_edge(self) - self->low));
}

double nce_filter_reach(const nce_signals *self)
{
    const double narrowest =
        fmin(self->low > 0 ? self->low : INFINITY, upper_edge(self) - self->low);
    return fmax(LOW_CYCLES / narrowest, HIGH_CYCLES / upper_edge(self));
}

static double low_pass(double edge, double time)
{
    return time > 0 ? sin(2 * M_PI * edge * time) / (M_PI * time) : 2 * edge;
}

static nce_status tabulate(nce_context *context, filter *self)
{
    const nce_signals *signals = self->signals;
    const double reach = nce_filter_reach(signals);
    self->steps = STEPS_A_CYCLE * upper_edge(signals);
    self->end = (size_t)ceil(reach * self->steps);
    NCE_NEW(context, self->kernel, self->end + 2);
    for (size_t i = 0; i < self->end; i++) {
        const double time = (double)i / self->steps, window = (1 + cos(M_PI * time / reach)) / 2;
        self->kernel[i] =
            (float)(window * (low_pass(upper_edge(signals), time) - low_pass(signals->low, time)));
    }
    return NCE_OK;
}

/* The weights of `count` samples for an output at `place` among them. They sum to exactly 0, or to
 * 1 with no high-pass, since an offset may be far larger than the signal. */
static void find_weights(const filter *self, double rate, double place, float *weights,
                         size_t count)
{
    const double reach = nce_filter_reach(self->signals) * rate, pace = self->steps / rate;
    const size_t first = (size_t)ceil(fmax(0, place - reach)),
                 end = nce_min(count, (size_t)(place + reach) + 1);
    double total = 0;
    memset(weights, 0, count * sizeof *weights);
    for (size_t i = first; i < end; i++) {
        const double at = fabs((double)(ptrdiff_t)i - place) * pace;
        const float *near = self->kernel + (ptrdiff_t)at;
        total += weights[i] =
            (near[0] + (near[1] - near[0]) * (float)(at - (double)(ptrdiff_t)at)) *
            (float)(1 / rate);
    }
    const float excess = (float)((total - (self->signals->low == 0)) / (double)(end - first));
    for (size_t i = first; i < end; i++)
        weights[i] -= excess;
}

/* Reads `count` samples of the span from `from` on, which may lie beyond its ends. */
static void read_mirrored(const nce_span *span, size_t channel, ptrdiff_t from, size_t count,
                          double *x)
{
    const ptrdiff_t last = (ptrdiff_t)span->samples - 1, end = from + (ptrdiff_t)count;
    const ptrdiff_t low = from < 0 ? 0 : from, high = end > last ? last + 1 : end;
    nce_recording_read(span->track->recording, span->track->channels[channel],
                       span->first + (size_t)low, (size_t)(high - low), x + (low - from));
    for (ptrdiff_t i = from; i < low; i++)
        x[i - from] = x[(-i < high ? -i : high - 1) - from];
    for (ptrdiff_t i = high; i < end; i++)
        x[i - from] = x[(2 * last - i > low ? 2 * last - i : low) - from];
}

/* Makes `count` rows of one span, from its row `first` on. */
static void filter_span(const filter *self, const nce_block *block, const nce_span *span,
                        size_t first, size_t count, float *rows, float *spare)
{
    const nce_signals *signals = self->signals;
    const size_t cols = signals->cols, room = self->room;
    const double rate = span->track->rate, pace = rate / signals->rate,
                 reach = nce_filter_reach(signals) * rate;
    const double from = floor((double)first * pace - reach), size = exp(span->track->log_size),
                 *factors = self->factors + (size_t)(span->track - signals->tracks) * cols;
    const size_t length = (size_t)((double)(count - 1) * pace + 2 * reach) + 3 + NCE_LANES;
    double *raw = (double *)spare, *products = raw + room;
    float *weights = (float *)(products + TOGETHER * nce_padded(cols)),
          *samples = weights + TOGETHER * room;
    for (size_t j = 0; j < cols; j++) {
        const double factor = factors[j], centre = signals->centre[j],
                     gain = signals->gains[j] / size;
        read_mirrored(span, j, (ptrdiff_t)from, length, raw);
        for (size_t i = 0; i < length; i++)
            samples[j * room + i] = (float)((raw[i] * factor - centre) * gain);
    }
    for (size_t row = 0; row < count; row += TOGETHER) {
        const size_t group = nce_min(TOGETHER, count - row);
        const double place = (double)(first + row) * pace - from,
                     skipped = floor(fmax(0, place - reach));
        const size_t taps =
            nce_padded((size_t)(place - skipped + (double)(group - 1) * pace + reach) + 1);
        for (size_t i = 0; i < group; i++)
            find_weights(self, rate, place - skipped + (double)i * pace, weights + i * room, taps);
        block->kernels->floats->inner(&(nce_product){
            group, cols, taps, weights, samples + (size_t)skipped, products, room, room, cols});
        for (size_t i = 0; i < group; i++)
            for (size_t j = 0; j < cols; j++)
                rows[(row + i) * block->stride + j] = (float)products[i * cols + j];
    }
}

static void make_rows(const nce_maker *maker, const nce_block *block, float *rows, float *spare)
{
    const filter *self = maker->arguments;
    const nce_span *span = self->signals->spans;
    memset(rows, 0, block->padded * block->stride * sizeof *rows);
    for (size_t done = 0, count; done < block->rows; done += count) {
        while (span->row + span->rows <= block->first + done)
            span++;
        const size_t first = block->first + done - span->row;
        count = nce_min(block->rows - done, span->rows - first);
        filter_span(self, block, span, first, count, rows + done * block->stride, spare);
    }
}

nce_status nce_filtered_source(nce_context *context, const nce_signals *signals, nce_source *source)
{
    const size_t cols = signals->cols;
    filter *self;
    NCE_NEW(context, self, 1);
    NCE_NEW(context, self->factors, signals->count * cols);
    self->signals = signals;
    for (size_t t = 0; t < signals->count; t++) {
        const nce_track *track = &signals->tracks[t];
        const double taps =
            track->rate * (BLOCK_ROWS / signals->rate + 2 * nce_filter_reach(signals));
        if (!(taps < MOST_TAPS))
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: the band %g..%g is too low or too narrow for its %g Hz; downsample it first",
                track->recording->name, signals->low, signals->high, track->rate);
        self->room = nce_max(self->room, nce_float_stride((size_t)taps + 3 + NCE_LANES));
        for (size_t j = 0; j < cols; j++)
            self->factors[t * cols + j] = nce_unit_factor(signals, track, j);
    }
    NCE_TRY(tabulate(context, self));
    const size_t spare =
        (2 + TOGETHER + cols) * self->room + (size_t)2 * TOGETHER * nce_padded(cols);
    self->maker = (nce_maker){make_rows, self, 0, spare / BLOCK_ROWS + 1, BLOCK_ROWS, BLOCK_ROWS};
    *source = (nce_source){signals->rows, cols, NCE_FEATURES, .maker = &self->maker, .weight = 1};
    return NCE_OK;
}

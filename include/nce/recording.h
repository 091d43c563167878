/*
 * A recording is a set of channels of evenly spaced samples, which someone else holds, with
 * annotations and pauses.
 */
#ifndef NCE_RECORDING_H
#define NCE_RECORDING_H

#include <nce/table.h>

/** The input of nce_states and nce_predict_states. */
typedef struct nce_recording nce_recording;

/**
 * Supplies a run of one channel's samples. Several threads call it at once.
 *
 * @param user The pointer given to nce_recording_new.
 * @param channel The channel's number, from 0 in the order in which they were added.
 * @param first The number of the first sample, from 0.
 * @param count The number of samples.
 * @param values Set these to the samples, with NaN for a missing one.
 */
typedef void (*nce_samples_fn)(void *user, size_t channel, size_t first, size_t count,
                               double *values);

/**
 * Makes a recording with no channels, whose samples will come from a function.
 *
 * @param name What messages call the recording. It is copied.
 * @param read Supplies the samples.
 * @param release nce_recording_free calls it once, but a failure of this call does not. It may be
 *     NULL.
 * @param user Is passed to both functions.
 * @param recording Receives the recording. Free it with nce_recording_free.
 * @return NCE_OK, unless memory is short.
 */
NCE_API nce_status nce_recording_new(nce_context *context, const char *name, nce_samples_fn read,
                                     void (*release)(void *user), void *user,
                                     nce_recording **recording);

/**
 * Makes a recording whose channels are a table's columns of measurements; or its rows, if the table
 * is wider than long and has no names.
 *
 * @param table The samples. The call takes the table over even if it fails, so the caller must not
 *     free it.
 * @param rate The sampling rate, in hertz.
 * @param recording Receives the recording. Free it with nce_recording_free, which frees the table
 *     too.
 * @return NCE_ERROR_USAGE unless the rate is finite and above 0; NCE_ERROR_INPUT if the table has
 *     no rows, or a column mixes numbers and text.
 */
NCE_API nce_status nce_recording_of_table(nce_context *context, nce_table *table, double rate,
                                          nce_recording **recording);

/** Frees a recording, and calls its `release`. `self` may be NULL. */
NCE_API void nce_recording_free(nce_recording *self);

/**
 * Adds a channel after those that the recording has.
 *
 * @param name The channel's name. It is copied.
 * @param unit Its unit, such as "uV", or an empty text. It is copied.
 * @param rate Its sampling rate, in hertz.
 * @param samples The number of its samples.
 * @return NCE_ERROR_USAGE unless the rate is finite and above 0.
 */
NCE_API nce_status nce_recording_add_channel(nce_context *context, nce_recording *self,
                                             const char *name, const char *unit, double rate,
                                             size_t samples);

/**
 * Says what a channel measures, where its name does not.
 *
 * @param index The channel's number, from 0.
 * @param unit Replaces its unit. It is copied.
 * @param of_brain Whether a search for states takes it unasked. With NCE_UNKNOWN, its name and
 *     unit decide.
 * @return NCE_ERROR_USAGE if there is no such channel.
 */
NCE_API nce_status nce_recording_describe_channel(nce_context *context, nce_recording *self,
                                                  size_t index, const char *unit,
                                                  nce_answer of_brain);

/**
 * Adds a warning, which every task that uses the recording will give.
 *
 * @param text The warning. It is copied.
 * @return NCE_OK, unless memory is short.
 */
NCE_API nce_status nce_recording_add_warning(nce_context *context, nce_recording *self,
                                             const char *text);

/**
 * Adds a note on a span of time.
 *
 * @param onset The span's start, in seconds from the first sample.
 * @param duration Its length, in seconds.
 * @param text The note, which is copied. If it begins with "bad", in any letter case, the span is
 *     left out of fits and predictions.
 * @return NCE_ERROR_INPUT if the onset is not finite, or the duration is negative or NaN.
 */
NCE_API nce_status nce_recording_add_annotation(nce_context *context, nce_recording *self,
                                                double onset, double duration, const char *text);

/**
 * Records a gap in time between two samples. Add pauses in their order.
 *
 * @param held How many seconds of samples come before the pause.
 * @param onset The time at which the recording went on, in seconds from the first sample.
 * @return NCE_ERROR_INPUT if the pause has no length, or does not come after the last one.
 */
NCE_API nce_status nce_recording_add_pause(nce_context *context, nce_recording *self, double held,
                                           double onset);

/**
 * Gives the name by which messages call the recording.
 *
 * @return A text that lives as long as the recording.
 */
NCE_API const char *nce_recording_name(const nce_recording *self);

/**
 * Describes a channel. The texts live as long as the recording.
 *
 * @param index The channel's number, from 0.
 * @param unit Receives its unit, unless this is NULL.
 * @param rate Receives its rate in hertz, unless this is NULL.
 * @param samples Receives the number of its samples, unless this is NULL.
 * @return The channel's name; or NULL past the last channel, and then nothing is set.
 */
NCE_API const char *nce_recording_channel(const nce_recording *self, size_t index,
                                          const char **unit, double *rate, size_t *samples);

/**
 * Describes an annotation.
 *
 * @param index The annotation's number, from 0.
 * @param onset Receives its start in seconds, unless this is NULL.
 * @param duration Receives its length in seconds, unless this is NULL.
 * @return Its text, which lives as long as the recording; or NULL past the last annotation, and
 *     then nothing is set.
 */
NCE_API const char *nce_recording_annotation(const nce_recording *self, size_t index, double *onset,
                                             double *duration);

/**
 * Gives the time of a sample, with the pauses before it counted.
 *
 * @param held How many seconds of samples come before it.
 * @return Its time, in seconds from the first sample.
 */
NCE_API double nce_recording_time(const nce_recording *self, double held);

/**
 * Reads a run of one channel's samples, which must lie within the channel.
 *
 * @param channel The channel's number, from 0.
 * @param first The number of the first sample, from 0.
 * @param count The number of samples.
 * @param values Receives the samples, with NaN for a missing one. The caller provides the room.
 */
NCE_API void nce_recording_read(const nce_recording *self, size_t channel, size_t first,
                                size_t count, double *values);

#endif

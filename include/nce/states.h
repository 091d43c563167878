/*
 * Brain states: features by time-contrastive learning (Hyvärinen and Morioka 2016), and then a
 * clustering of the time points.
 *
 * docs/reference/states.md describes the options. The setters check nothing: nce_states reports a
 * bad value as NCE_ERROR_USAGE.
 */
#ifndef NCE_STATES_H
#define NCE_STATES_H

#include <nce/cluster.h>
#include <nce/recording.h>

/**
 * The settings of a search for states. The options keep pointers to the strings that they are
 * given, so those must live until the last call that uses the options.
 */
typedef struct nce_states_options nce_states_options;

/**
 * Makes options with the defaults, which seek two states.
 *
 * @return The options, which the caller frees with nce_states_options_free; or NULL if memory is
 *     short.
 */
NCE_API nce_states_options *nce_states_options_new(void);

/** Frees the options, with those of their clustering. `self` may be NULL. */
NCE_API void nce_states_options_free(nce_states_options *self);

/**
 * Picks channels by name. Each list has commas between its names, in which `*` stands for any text.
 *
 * @param picked The channels to use, or NULL for those of the brain.
 * @param dropped The channels to leave out, or NULL for none.
 */
NCE_API void nce_states_set_channels(nce_states_options *self, const char *picked,
                                     const char *dropped);

/**
 * Sets the band that the filter passes. From 0 to INFINITY, nothing is filtered.
 *
 * @param low The lower edge in hertz: 0, or from 0.05. The default is 4.
 * @param high The upper edge in hertz, or INFINITY. The default is 30, or less if the
 *     sampling rate is under 60.
 */
NCE_API void nce_states_set_band(nce_states_options *self, double low, double high);

/**
 * Sets the length of the segments that the network learns to tell apart. There must be at least
 * 4. Of a long recording, it learns a sample.
 *
 * @param seconds The length. The default, 0, means 2 seconds.
 */
NCE_API void nce_states_set_segment(nce_states_options *self, double seconds);

/**
 * Sets the sizes of the network. A size of 0 gives its default.
 *
 * @param dimensions The most dimensions that whitening keeps; 64 by default.
 * @param layers The maxout layers, at most 8; 2 by default.
 * @param components The features that come out, at most 256; 20 by default.
 */
NCE_API void nce_states_set_network(nce_states_options *self, size_t dimensions, size_t layers,
                                    size_t components);

/**
 * Sets the length of the training.
 *
 * @param epochs At most 100,000. The default, 0, means 30, held within 2,000 to 8,000 steps.
 */
NCE_API void nce_states_set_epochs(nce_states_options *self, size_t epochs);

/**
 * Averages the components over time before they are clustered.
 *
 * @param seconds The length of the average. The default is 0.
 */
NCE_API void nce_states_set_smoothing(nce_states_options *self, double seconds);

/**
 * Says how long a state is expected to last.
 *
 * @param seconds The mean length of a visit, or 0 to judge each time point alone. The default, NaN,
 *     learns it; or for a baseline method, means 0.
 */
NCE_API void nce_states_set_dwell(nce_states_options *self, double seconds);

/**
 * Gives the options of the clustering, to be changed with nce_cluster_set_k and the like. Here the
 * default rank is full, the default ridge is 1, and a head or reference is ignored.
 *
 * @return Options that belong to `self`. Do not free them.
 */
NCE_API nce_cluster_options *nce_states_clustering(nce_states_options *self);

/**
 * Learns features from recordings, and clusters their time points. The result's `warnings` name the
 * channels and spans that were left out. If no states carry over to unseen stretches, its `k` is 1.
 *
 * @param options The settings.
 * @param recordings The recordings, whose channels are matched by name.
 * @param count The number of recordings, from 1.
 * @param fit Receives the model, and refers to none of the other arguments. Free it with
 *     nce_result_free.
 * @return NCE_ERROR_USAGE for options that are out of range; NCE_ERROR_INPUT if no usable channel
 *     or sample is left, or the recordings do not suit the band or the segments; NCE_ERROR_NUMERIC
 *     if the computation breaks down; NCE_ERROR_SYSTEM if a GPU fails.
 */
NCE_API nce_status nce_states(nce_context *context, const nce_states_options *options,
                              const nce_recording *const *recordings, size_t count,
                              nce_result **fit);

/**
 * Gives the state of each sample, and a summary of each recording.
 *
 * @param fit A result of nce_states.
 * @param recordings The recordings, which need all the model's channels.
 * @param count The number of recordings, from 1.
 * @param with_features Whether the result also holds each sample's components, as `features`.
 * @param prediction Receives `time`, `cluster` and `posterior` for the samples of all recordings in
 *     turn, and the summaries. A sample that was left out has NaN for its state. Free it with
 *     nce_result_free.
 * @return NCE_ERROR_USAGE if there is no recording; NCE_ERROR_INPUT if the model is damaged or from
 *     another task, or a recording lacks a channel or has no usable sample.
 */
NCE_API nce_status nce_predict_states(nce_context *context, const nce_result *fit,
                                      const nce_recording *const *recordings, size_t count,
                                      bool with_features, nce_result **prediction);

#endif

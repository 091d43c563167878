/*
 * The two models of natural images of Gutmann and Hyvärinen (2010).
 *
 * docs/reference/images.md gives the defaults and ranges of the sizes, and a size of 0 picks the
 * default. The setters check nothing: nce_images reports a bad value as NCE_ERROR_USAGE.
 */
#ifndef NCE_IMAGES_H
#define NCE_IMAGES_H

#include <nce/result.h>
#include <nce/table.h>

/**
 * Supplies one picture. Pictures are asked for one at a time, on the thread that called the task.
 * nce_read_listed_picture is such a function.
 *
 * @param user The pointer that was given with the function.
 * @param index The picture's number, from 0.
 * @param picture Set it to a table of grey values, with one row for each line. The library frees
 *     it.
 * @return NCE_OK; or an error, made with NCE_FAIL, which the task then returns.
 */
typedef nce_status (*nce_picture_fn)(void *user, nce_context *context, size_t index,
                                     nce_table **picture);

/**
 * The settings of an image model. The options keep pointers to what they are given, so that must
 * live until the last call that uses the options.
 */
typedef struct nce_images_options nce_images_options;

/**
 * Makes options with the defaults, which are the paper's sizes.
 *
 * @return The options, which the caller frees with nce_images_options_free; or NULL if memory is
 *     short.
 */
NCE_API nce_images_options *nce_images_options_new(void);

/** Frees the options, but nothing that they were given. `self` may be NULL. */
NCE_API void nce_images_options_free(nce_images_options *self);

/**
 * Picks the model and its main sizes.
 *
 * @param name "two-layer" or "mrf". NULL gives the default, "two-layer".
 * @param units The number of filters.
 * @param patch_side The side of a patch, in pixels.
 */
NCE_API void nce_images_set_model(nce_images_options *self, const char *name, size_t units,
                                  size_t patch_side);

/**
 * Sets the sizes that only "two-layer" has. "mrf" refuses any but 0.
 *
 * @param dimensions How many dimensions whitening keeps.
 * @param layers 2 or 3.
 */
NCE_API void nce_images_set_network(nce_images_options *self, size_t dimensions, size_t layers);

/**
 * Sets the sizes that only "mrf" has. "two-layer" refuses any but 0.
 *
 * @param filter_side The side of the model's filters, in pixels.
 * @param whitening_side The side of the whitening filter, which is odd.
 */
NCE_API void nce_images_set_field(nce_images_options *self, size_t filter_side,
                                  size_t whitening_side);

/**
 * Says how a grey value v is taken.
 *
 * @param name "log" for log(1 + v), or "plain" for v. The default, "auto" or NULL, is "log" for
 *     pictures of 16 bits.
 */
NCE_API void nce_images_set_intensity(nce_images_options *self, const char *name);

/**
 * Sets the length of the training.
 *
 * @param patches How many patches it draws in all.
 */
NCE_API void nce_images_set_patches(nce_images_options *self, size_t patches);

/**
 * Gives pictures that only measure the fit. Without them, a tenth of the training pictures is held
 * out.
 *
 * @param read Supplies each picture.
 * @param user Is passed to `read`.
 * @param count The number of pictures.
 */
NCE_API void nce_images_set_holdout(nce_images_options *self, nce_picture_fn read, void *user,
                                    size_t count);

/**
 * Goes on from where a cancelled call stopped. The pictures, the seed and the other options must be
 * as they were then.
 *
 * @param checkpoint What that call left in `fit`, or NULL to start anew.
 */
NCE_API void nce_images_set_checkpoint(nce_images_options *self, const nce_result *checkpoint);

/**
 * Learns a model from patches of pictures.
 *
 * @param options The settings.
 * @param read Supplies each picture.
 * @param user Is passed to `read`.
 * @param count The number of pictures.
 * @param fit Receives the model. If the call is cancelled once training has begun, it receives a
 *     checkpoint instead, although the status is NCE_ERROR_CANCELLED. Free either with
 *     nce_result_free.
 * @return NCE_ERROR_USAGE for sizes that are out of range or belong to the other model;
 *     NCE_ERROR_INPUT if the pictures are too small or too plain, or the checkpoint is from another
 *     run; NCE_ERROR_SYSTEM if a GPU fails; or the error of `read`.
 */
NCE_API nce_status nce_images(nce_context *context, const nce_images_options *options,
                              nce_picture_fn read, void *user, size_t count, nce_result **fit);

/**
 * Gives each picture's mean log density for a patch.
 *
 * @param fit A result of nce_images.
 * @param read Supplies each picture.
 * @param user Is passed to `read`.
 * @param count The number of pictures.
 * @param prediction Receives the pictures' names in `files`, their `log_density`, and
 *     `mean_log_density`. Free it with nce_result_free.
 * @return NCE_ERROR_INPUT if the model is damaged or from another task; or the error of `read`.
 */
NCE_API nce_status nce_predict_pictures(nce_context *context, const nce_result *fit,
                                        nce_picture_fn read, void *user, size_t count,
                                        nce_result **prediction);

#endif

/* The two models of natural images of Gutmann and Hyvärinen (2010), which docs/images.md describes.
 */
#ifndef NCE_IMAGES_H
#define NCE_IMAGES_H

#include <nce/result.h>
#include <nce/table.h>

/* Gives picture `index` as a table of grey values, line by line, which the library frees. Pictures
 * are asked for one at a time, on the calling thread. */
typedef nce_status (*nce_picture_fn)(void *user, nce_context *context, size_t index,
                                     nce_table **picture);

/* Options keep what they are given, without copying it. A size of 0 gives the default. */
typedef struct nce_images_options nce_images_options;

/* NULL if memory is short. */
NCE_API nce_images_options *nce_images_options_new(void);
NCE_API void nce_images_options_free(nce_images_options *self);

/* "two-layer" (the default) or "mrf"; its number of filters; and the side of a patch. */
NCE_API void nce_images_set_model(nce_images_options *self, const char *name, size_t units,
                                  size_t patch_side);
/* For the two-layer model: the dimensions that whitening keeps, and 2 or 3 layers. */
NCE_API void nce_images_set_network(nce_images_options *self, size_t dimensions, size_t layers);
/* For the random field: the side of its filters, and that of the whitening filter. */
NCE_API void nce_images_set_field(nce_images_options *self, size_t filter_side,
                                  size_t whitening_side);
/* "log" takes log(1 + v), and "plain" v. "auto", the default, is "log" for 16-bit pictures. */
NCE_API void nce_images_set_intensity(nce_images_options *self, const char *name);
/* How many patches training draws. */
NCE_API void nce_images_set_patches(nce_images_options *self, size_t patches);
/* Pictures that only measure the fit. The default is a tenth of the others. */
NCE_API void nce_images_set_holdout(nce_images_options *self, nce_picture_fn read, void *user,
                                    size_t count);
/* Goes on from what a cancelled call left. All else must be as it was then. */
NCE_API void nce_images_set_checkpoint(nce_images_options *self, const nce_result *checkpoint);

/* If it is cancelled once training has begun, it still sets `fit`, to a checkpoint. */
NCE_API nce_status nce_images(nce_context *context, const nce_images_options *options,
                              nce_picture_fn read, void *user, size_t count, nce_result **fit);

/* Gives each picture's name, and its mean log density a patch. */
NCE_API nce_status nce_predict_pictures(nce_context *context, const nce_result *fit,
                                        nce_picture_fn read, void *user, size_t count,
                                        nce_result **prediction);

#endif

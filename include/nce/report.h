/*
 * libnce-report shows a fit as text and as a picture, as the command does. Its functions neither
 * flush nor close their stream, so check that afterwards for a failed write.
 */
#ifndef NCE_REPORT_H
#define NCE_REPORT_H

#include <nce/result.h>
#include <nce/table.h>
#include <stdio.h>

/**
 * Prints a fit's table of estimates, with at most 200 parameters of each component.
 *
 * @param fit A result of nce_fit.
 * @param stream Where to write.
 * @return NCE_ERROR_INPUT for any other result, or a damaged one.
 */
NCE_API nce_status nce_write_summary(nce_context *context, const nce_result *fit, FILE *stream);

/**
 * Draws the plot that the command's --plot gives.
 *
 * @param fit A result of nce_fit, nce_cluster, nce_images or nce_states.
 * @param data For a result of nce_fit, its rows. Otherwise it may be NULL.
 * @param prediction For a mixture, a clustering or states, the prediction of the rows to draw.
 *     Otherwise it may be NULL. A clustering is drawn on its map, if nce_map has added one.
 * @param format "png" or "svg"; or for a clustering, "html".
 * @param stream Where to write.
 * @return NCE_ERROR_USAGE for another format, or if the data or the prediction is needed and
 *     missing; NCE_ERROR_SYSTEM if drawing fails.
 */
NCE_API nce_status nce_draw(nce_context *context, const nce_result *fit, const nce_table *data,
                            const nce_result *prediction, const char *format, FILE *stream);

/**
 * Supplies the photo of one row, for a contact sheet or a page.
 *
 * @param user The pointer given to nce_draw_sheet or nce_draw_page.
 * @param row The row's number, from 0.
 * @param side The most pixels that are of use along a side.
 * @param photo Set it to a table like that of nce_read_photo, which the library frees. If it is
 *     left NULL, a blank is drawn.
 * @return NCE_OK; or an error, made with NCE_FAIL, which nce_draw_sheet then returns.
 */
typedef nce_status (*nce_photo_fn)(void *user, nce_context *context, size_t row, size_t side,
                                   nce_table **photo);

/**
 * Draws a contact sheet of the surest and the most doubtful rows of each of the first 24 clusters.
 *
 * @param prediction A prediction with clusters, to which the caller has added each row's name as
 *     the entry `files`.
 * @param truth Each row's true label, by which the errors are marked; or NULL.
 * @param read Supplies each photo that is shown.
 * @param user Is passed to `read`.
 * @param format "png" or "svg".
 * @param stream Where to write.
 * @return NCE_ERROR_USAGE for another format, or if clusters or names are missing; NCE_ERROR_SYSTEM
 *     if drawing fails; or an error of nce_confusion or of `read`.
 */
NCE_API nce_status nce_draw_sheet(nce_context *context, const nce_result *prediction,
                                  const nce_table *truth, nce_photo_fn read, void *user,
                                  const char *format, FILE *stream);

/**
 * Writes a clustering's map as one page of HTML, to zoom and to search. It makes no request.
 *
 * @param prediction A prediction of a clustering. The page shows its `map`, `texts`, `files` and
 *     `cluster_names`, if it has them.
 * @param read Supplies the photos of up to 5,000 rows, evenly spread; or NULL for none.
 * @param user Is passed to `read`.
 * @param stream Where to write.
 * @return NCE_ERROR_USAGE for another prediction; NCE_ERROR_SYSTEM if drawing fails; or an error of
 *     `read`.
 */
NCE_API nce_status nce_draw_page(nce_context *context, const nce_result *prediction,
                                 nce_photo_fn read, void *user, FILE *stream);

#endif

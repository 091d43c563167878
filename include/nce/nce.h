/*
 * libnce: noise-contrastive estimation. This header includes all of that library. The manual's page
 * docs/guides/c.md shows how to use it.
 *
 * These rules hold for every function of the three libraries, unless its comment says otherwise:
 *
 * - `self` is the object that the function acts on. `context` gives the settings of a call, and
 *   keeps the message of a failure for nce_context_message.
 * - A function that returns an nce_status returns NCE_OK when it succeeds. Each comment names the
 *   errors that are its own. Any such function that allocates may also return NCE_ERROR_MEMORY, and
 *   any task may return NCE_ERROR_CANCELLED.
 * - A new object comes back through the last argument. The caller owns it, and frees it with the
 *   function for its type, such as nce_result_free. After a failure that argument is NULL.
 * - A pointer must not be NULL, and an index must be in range. Neither is checked.
 * - Texts are UTF-8, and end with a zero byte.
 */
#ifndef NCE_NCE_H
#define NCE_NCE_H

#include <nce/cluster.h>
#include <nce/context.h>
#include <nce/fields.h>
#include <nce/fit.h>
#include <nce/images.h>
#include <nce/options.h>
#include <nce/ranks.h>
#include <nce/recording.h>
#include <nce/result.h>
#include <nce/states.h>
#include <nce/table.h>

/**
 * Applies a fitted density or a clustering to each row of a table. Columns are found by name where
 * both sides have names, and otherwise by position.
 *
 * @param fit A result of nce_fit or nce_cluster, or a model that nce_read_model read.
 * @param data The rows.
 * @param prediction Receives one value for each row in `log_density`, `cluster`, `posterior` and
 *     `outlier`, or a regression's `mean`, `lower`, `upper` and `residuals`, as far as the model
 *     and the table give them. Free it with nce_result_free.
 * @return NCE_ERROR_INPUT if the table lacks a column of the model or holds values that it cannot
 *     take, if the model is damaged, or if it is one of images or of states.
 */
NCE_API nce_status nce_predict(nce_context *context, const nce_result *fit, const nce_table *data,
                               nce_result **prediction);

/**
 * Gives the change in log density from an alignment's first sequence to each mutant of it.
 *
 * @param fit The fit of an alignment.
 * @param name What messages call the list.
 * @param mutants Texts such as "H24A" and "H24A:K30R"; or NULL for every single mutant.
 * @param count The number of those.
 * @param prediction Receives `mutants` and `log_density_change`. That is NaN, with a warning, for a
 *     residue that is not modelled. Free it with nce_result_free.
 * @return NCE_ERROR_INPUT if a mutant cannot be read or has a wrong first letter, or if the model
 *     holds no first sequence.
 */
NCE_API nce_status nce_predict_mutants(nce_context *context, const nce_result *fit,
                                       const char *name, const char *const *mutants, size_t count,
                                       nce_result **prediction);

/**
 * Describes this build as the context would run it.
 *
 * @param info Receives the entries `version`, `kernels`, `available_kernels`, `blas`,
 *     `blas_threading` and `threads`. Free it with nce_result_free.
 * @return NCE_OK, unless memory is short.
 */
NCE_API nce_status nce_info(nce_context *context, nce_result **info);

#endif

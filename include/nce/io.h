/* libnce-io: tables, heads and models in files. docs/files.md describes the formats. */
#ifndef NCE_IO_H
#define NCE_IO_H

#include <nce/recording.h>
#include <nce/result.h>
#include <nce/table.h>
#include <stdio.h>

/* Reads .npy, .npz, .safetensors or delimited text, by its content. "FILE:name" picks an array, and
 * "-" is standard input. `encoding` is that of text; NULL means UTF-8. */
NCE_API nce_status nce_read_table(nce_context *context, const char *path, const char *encoding,
                                  nce_table **table);
/* The same for a list of labels. `rows`, the number expected or else 0, tells whether the first
 * line of text is a header. */
NCE_API nce_status nce_read_labels(nce_context *context, const char *path, const char *encoding,
                                   size_t rows, nce_table **table);
/* Reads a frame's column of words as a file's would be. `cells` is that column of `table`: adjacent
 * doubles, each NaN or an index into `words`. They become numbers, or indices of its levels. */
NCE_API nce_status nce_read_words(nce_context *context, nce_table *table, size_t column,
                                  const char *const *words, double *cells, bool labels);
/* Reads a path from each line, as the entry `files`. A relative one starts at the list's own
 * folder. */
NCE_API nce_status nce_read_shard_list(nce_context *context, const char *path, const char *encoding,
                                       nce_result **list);
/* Reads "weight" and "bias", or with "FILE:fc", "fc.weight" and "fc.bias". A head may lack a bias,
 * which is then NULL. */
NCE_API nce_status nce_read_head(nce_context *context, const char *path, nce_table **weight,
                                 nce_table **bias);
NCE_API nce_status nce_read_model(nce_context *context, const char *path, nce_result **fit);
/* Reads EDF, EDF+, BDF or BDF+, or else a table, by its content. Only a table needs `rate`, in
 * hertz; 0 means that none was given. With a NULL `encoding`, EDF's header is Latin-1, and its
 * annotations are UTF-8. */
NCE_API nce_status nce_read_recording(nce_context *context, const char *path, const char *encoding,
                                      double rate, nce_recording **recording);

/* Reads PNG, JPEG or van Hateren's .iml and .imc, as grey values of 8 or 16 bits. */
NCE_API nce_status nce_read_picture(nce_context *context, const char *path, nce_table **picture);
/* Reads PNG or JPEG as a viewer shows it: upright, and on white where it is transparent. Each line
 * holds the 8-bit red, green and blue of one pixel after another. A picture with a longer side than
 * `side` is reduced to that, unless it is 0. */
NCE_API nce_status nce_read_photo(nce_context *context, const char *path, size_t side,
                                  nce_table **picture);
/* Reads names, one a line or as the column `file` of CSV, into the entry `files`. The entry `paths`
 * has the file that each names, or "". A blank line gives an empty name. docs/cluster.md says where
 * that is looked for. */
NCE_API nce_status nce_read_names(nce_context *context, const char *path, const char *encoding,
                                  nce_result **names);
/* Reads texts in the same way, into the entry `texts`: one a line, or the column `text` of CSV, or
 * with "FILE:name" that column. */
NCE_API nce_status nce_read_texts(nce_context *context, const char *path, const char *encoding,
                                  nce_result **texts);
/* Lists the pictures in a folder and those within it, by name, as the entry `files`. The entry
 * `skipped` counts the other files. A path to one picture gives that. */
NCE_API nce_status nce_list_pictures(nce_context *context, const char *path, nce_result **list);
/* An nce_picture_fn whose `user` is such a list. */
NCE_API nce_status nce_read_listed_picture(void *list, nce_context *context, size_t index,
                                           nce_table **picture);

/* A file that appears whole, when it is committed, or not at all. "-" is standard output. */
typedef struct nce_output nce_output;

NCE_API nce_status nce_output_open(nce_context *context, const char *path, nce_output **output);
NCE_API FILE *nce_output_stream(const nce_output *self);
/* Reports any failed write. Flush several outputs before committing one, to get all or none. */
NCE_API nce_status nce_output_flush(nce_context *context, nce_output *self);
NCE_API nce_status nce_output_commit(nce_context *context, nce_output *self);
/* Discards what was not committed. */
NCE_API void nce_output_free(nce_output *self);

NCE_API nce_status nce_write_model(nce_context *context, const nce_result *fit, FILE *stream);
/* CSV: the file, where there are `files`, and also the time, for recordings; log_density where
 * asked for and present, then cluster,p0,p1,... where there are clusters. */
NCE_API nce_status nce_write_prediction(nce_context *context, const nce_result *prediction,
                                        bool with_density, FILE *stream);

/* The visits to states, as the text that MNE reads as annotations. Recordings follow one another.
 */
NCE_API nce_status nce_write_annotations(nce_context *context, const nce_result *prediction,
                                         FILE *stream);
/* The `features` of nce_predict_states, as .npy. */
NCE_API nce_status nce_write_features(nce_context *context, const nce_result *prediction,
                                      FILE *stream);

/* CSV, with the columns' names. */
NCE_API nce_status nce_write_sample(nce_context *context, const nce_result *sample, FILE *stream);

/* An image model's `filters`, `thresholds`, `norms` and any `pooling`, as .npz. */
NCE_API nce_status nce_write_filters(nce_context *context, const nce_result *fit, FILE *stream);

#endif

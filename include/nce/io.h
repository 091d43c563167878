/*
 * libnce-io reads and writes tables, heads, recordings, pictures and models.
 * docs/reference/files.md describes the formats.
 *
 * Every reader returns NCE_ERROR_SYSTEM if it cannot read its file, and NCE_ERROR_INPUT if the
 * content is damaged, of another kind, or past a limit. An `encoding` names that of text, and NULL
 * means UTF-8; an unknown one is NCE_ERROR_USAGE. No reader keeps its `path` or `encoding`
 * argument.
 *
 * The writers neither flush nor close their stream, and do not report a failed write. Check the
 * stream afterwards, or write to an nce_output, which does so.
 */
#ifndef NCE_IO_H
#define NCE_IO_H

#include <nce/recording.h>
#include <nce/result.h>
#include <nce/table.h>
#include <stdio.h>

/**
 * Reads a table from .npy, .npz, .safetensors or delimited text. The content decides the format,
 * and nce_context_set_layout settles the layout of text.
 *
 * @param path The file. "FILE:name" picks one array of several, and "-" is standard input.
 * @param encoding That of text, or NULL.
 * @param table Receives the table. It may map the file, which must not change until nce_table_free
 *     frees it.
 * @return The errors of every reader. Text with two plausible readings is refused too.
 */
NCE_API nce_status nce_read_table(nce_context *context, const char *path, const char *encoding,
                                  nce_table **table);

/**
 * Reads a list of labels, from the same formats as nce_read_table.
 *
 * @param path The file.
 * @param encoding That of text, or NULL.
 * @param rows How many labels are expected, which tells whether the first line of text is a header.
 *     With 0 the call is nce_read_table.
 * @param table Receives the labels. Free it with nce_table_free.
 * @return The errors of every reader.
 */
NCE_API nce_status nce_read_labels(nce_context *context, const char *path, const char *encoding,
                                   size_t rows, nce_table **table);

/**
 * Reads the labels of a table's rows. Those that have ids are put in its order, by
 * nce_match_labels. The other arguments are those of nce_read_labels.
 *
 * @param data The rows, or NULL.
 * @param letter_case "ignore" or "keep"; or NULL, to refuse labels that differ only in case.
 */
NCE_API nce_status nce_read_labels_of(nce_context *context, const char *path, const char *encoding,
                                      size_t rows, const nce_table *data, const char *letter_case,
                                      nce_table **table);

/**
 * Interprets a column of words from memory, such as a data frame's, as that of a file would be: as
 * numbers, as a binary column, or as text.
 *
 * @param table The table, whose column gets its levels.
 * @param column The column's number, from 0.
 * @param words The different words of the column.
 * @param cells The table's values in that column, as adjacent doubles: each is NaN or an index into
 *     `words`. They are overwritten with numbers, or with indices of the levels.
 * @param labels Whether the column holds labels, and not measurements.
 * @return NCE_OK, unless memory is short.
 */
NCE_API nce_status nce_read_words(nce_context *context, nce_table *table, size_t column,
                                  const char *const *words, double *cells, bool labels);

/**
 * Reads a list of files, one on each line. A relative path starts at the list's own folder. Read
 * each with nce_read_table, and join them with nce_table_join.
 *
 * @param path The list.
 * @param encoding That of the list, or NULL.
 * @param list Receives the paths, as the entry `files`. Free it with nce_result_free.
 * @return The errors of every reader.
 */
NCE_API nce_status nce_read_shard_list(nce_context *context, const char *path, const char *encoding,
                                       nce_result **list);

/**
 * Reads a network's last layer from .npz or .safetensors.
 *
 * @param path The file, with the arrays "weight" and "bias". "FILE:fc" takes "fc.weight" and
 *     "fc.bias".
 * @param weight Receives the weights, as classes × features. Free it with nce_table_free.
 * @param bias Receives the biases, or NULL if the file has none. Free it with nce_table_free.
 * @return The errors of every reader.
 */
NCE_API nce_status nce_read_head(nce_context *context, const char *path, nce_table **weight,
                                 nce_table **bias);

/**
 * Reads a model that nce_write_model or the command saved. The task that is given the model checks
 * its entries.
 *
 * @param path The file.
 * @param fit Receives the model. Free it with nce_result_free.
 * @return The errors of every reader.
 */
NCE_API nce_status nce_read_model(nce_context *context, const char *path, nce_result **fit);

/**
 * Reads a recording from EDF, EDF+, BDF or BDF+, or else from a table. The content decides the
 * format.
 *
 * @param path The file.
 * @param encoding That of text. With NULL, EDF's header is Latin-1 and its annotations are UTF-8.
 * @param rate The sampling rate of a table, in hertz, or 0 for none. EDF and BDF ignore it.
 * @param recording Receives the recording. It may map the file, which must not change until
 *     nce_recording_free frees it.
 * @return The errors of every reader; and NCE_ERROR_USAGE for a table with no rate.
 */
NCE_API nce_status nce_read_recording(nce_context *context, const char *path, const char *encoding,
                                      double rate, nce_recording **recording);

/**
 * Reads a picture as grey values of 8 or 16 bits, for nce_images.
 *
 * @param path A PNG or JPEG file, or van Hateren's .iml or .imc.
 * @param picture Receives a table with one row for each line. Free it with nce_table_free.
 * @return The errors of every reader.
 */
NCE_API nce_status nce_read_picture(nce_context *context, const char *path, nce_table **picture);

/**
 * Reads a picture as a viewer shows it: in colour, upright, and on white where it is transparent.
 *
 * @param path A PNG or JPEG file.
 * @param side The picture is reduced until its longer side has at most this many pixels. 0 keeps
 *     its size.
 * @param picture Receives a table with one row for each line, which holds the 8-bit red, green and
 *     blue of one pixel after another. Free it with nce_table_free.
 * @return The errors of every reader.
 */
NCE_API nce_status nce_read_photo(nce_context *context, const char *path, size_t side,
                                  nce_table **picture);

/**
 * Reads a name for each row: one on each line, or the column `file` of CSV. A blank line gives an
 * empty name.
 *
 * @param path The list.
 * @param encoding That of the list, or NULL.
 * @param names Receives the names in the entry `files`, and in `paths` the file that each one
 *     names, or an empty text. A relative name is looked for beside the list, and then in the
 *     working folder. Free it with nce_result_free.
 * @return The errors of every reader.
 */
NCE_API nce_status nce_read_names(nce_context *context, const char *path, const char *encoding,
                                  nce_result **names);

/**
 * Reads a text for each row: one on each line, or the column `text` of CSV.
 *
 * @param path The file. "FILE:name" picks another column.
 * @param encoding That of the file, or NULL.
 * @param texts Receives them, as the entry `texts`. Free it with nce_result_free.
 * @return The errors of every reader.
 */
NCE_API nce_status nce_read_texts(nce_context *context, const char *path, const char *encoding,
                                  nce_result **texts);

/**
 * Reads mutants for nce_predict_mutants: one on each line, or the column `mutant` of CSV. Blank
 * lines and comments are skipped.
 *
 * @param path The file. "FILE:name" picks another column.
 * @param encoding That of the file, or NULL.
 * @param list Receives them, as the entry `mutants`. Free it with nce_result_free.
 * @return The errors of every reader.
 */
NCE_API nce_status nce_read_mutants(nce_context *context, const char *path, const char *encoding,
                                    nce_result **list);

/**
 * Lists the pictures in a folder and in the folders within it, in order of name.
 *
 * @param path The folder, or one picture.
 * @param list Receives the paths in the entry `files`, and the number of other files in `skipped`.
 *     Free it with nce_result_free.
 * @return NCE_ERROR_SYSTEM if the folder cannot be read; NCE_ERROR_INPUT if it holds no picture.
 */
NCE_API nce_status nce_list_pictures(nce_context *context, const char *path, nce_result **list);

/**
 * Reads one picture of a list, as nce_read_picture does. This is an nce_picture_fn.
 *
 * @param list A result of nce_list_pictures.
 * @param index The picture's place in the list, from 0.
 * @param picture Receives the picture. The caller frees it with nce_table_free.
 * @return The errors of every reader.
 */
NCE_API nce_status nce_read_listed_picture(void *list, nce_context *context, size_t index,
                                           nce_table **picture);

/** A file that appears whole, when it is committed, or not at all. */
typedef struct nce_output nce_output;

/**
 * Begins a file. Any old file of that name stays as it is until nce_output_commit. Standard output,
 * a pipe or a device is written directly.
 *
 * @param path The file, or "-" for standard output. It is copied.
 * @param output Receives the output. Free it with nce_output_free, committed or not.
 * @return NCE_ERROR_SYSTEM if the file or its folder cannot be written.
 */
NCE_API nce_status nce_output_open(nce_context *context, const char *path, nce_output **output);

/**
 * Gives the stream to write to.
 *
 * @return A stream that belongs to the output. Do not close it.
 */
NCE_API FILE *nce_output_stream(const nce_output *self);

/**
 * Sends all that was written to the disk. To get all of several outputs or none, flush each before
 * you commit the first.
 *
 * @return NCE_ERROR_SYSTEM if this or any earlier write failed.
 */
NCE_API nce_status nce_output_flush(nce_context *context, nce_output *self);

/**
 * Flushes the output, and gives the file its name, in place of any old one.
 *
 * @return NCE_ERROR_SYSTEM if a write or the renaming failed. The old file is then unchanged.
 */
NCE_API nce_status nce_output_commit(nce_context *context, nce_output *self);

/** Closes an output, and discards it unless it was committed. `self` may be NULL. */
NCE_API void nce_output_free(nce_output *self);

/**
 * Writes a model as JSON, without the warnings and entries that tell of the input.
 *
 * @param fit A result of nce_fit, nce_cluster, nce_images or nce_states.
 * @param stream Where to write.
 * @return NCE_OK, unless memory is short.
 */
NCE_API nce_status nce_write_model(nce_context *context, const nce_result *fit, FILE *stream);

/**
 * Writes a prediction as CSV. The columns are `file`, `time`, `log_density`, `cluster`, `p0`, `p1`
 * and so on, and `outlier`, as far as the prediction has them; or `mutant` and
 * `log_density_change`.
 *
 * @param prediction A result of nce_predict, nce_predict_mutants, nce_predict_pictures or
 * nce_predict_states.
 * @param with_density Whether to write `log_density`.
 * @param stream Where to write.
 * @return NCE_ERROR_USAGE if there are neither clusters nor densities to write.
 */
NCE_API nce_status nce_write_prediction(nce_context *context, const nce_result *prediction,
                                        bool with_density, FILE *stream);

/**
 * Writes each visit to a state, as the text that MNE reads as annotations. Recordings follow one
 * another.
 *
 * @param prediction A result of nce_predict_states.
 * @param stream Where to write.
 * @return NCE_ERROR_USAGE for any other result.
 */
NCE_API nce_status nce_write_annotations(nce_context *context, const nce_result *prediction,
                                         FILE *stream);

/**
 * Writes CSV with a row for each recording and state: its share of the time, its mean lifetime in
 * seconds, and its visits in a second.
 *
 * @param prediction A result of nce_predict_states.
 * @param stream Where to write.
 * @return NCE_ERROR_USAGE for any other result.
 */
NCE_API nce_status nce_write_occupancy(nce_context *context, const nce_result *prediction,
                                       FILE *stream);

/**
 * Writes each sample's components, as .npy of float32.
 *
 * @param prediction A result of nce_predict_states, made with `with_features`.
 * @param stream Where to write.
 * @return NCE_ERROR_USAGE if the result has no `features`.
 */
NCE_API nce_status nce_write_features(nce_context *context, const nce_result *prediction,
                                      FILE *stream);

/**
 * Writes drawn rows as CSV, under the columns' names; or those of an alignment as FASTA.
 *
 * @param sample A result of nce_sample.
 * @param stream Where to write.
 * @return NCE_OK, unless memory is short.
 */
NCE_API nce_status nce_write_sample(nce_context *context, const nce_result *sample, FILE *stream);

/**
 * Writes the edges of a pairwise model as CSV, with the columns a, b, strength, se and p.
 *
 * @param fit A result of nce_fit.
 * @param stream Where to write.
 * @return NCE_ERROR_USAGE if the result has no `edges`.
 */
NCE_API nce_status nce_write_edges(nce_context *context, const nce_result *fit, FILE *stream);

/**
 * Writes an image model's `filters`, `thresholds`, `norms` and any `pooling`, as .npz.
 *
 * @param fit A result of nce_images.
 * @param stream Where to write.
 * @return NCE_OK, unless memory is short.
 */
NCE_API nce_status nce_write_filters(nce_context *context, const nce_result *fit, FILE *stream);

#endif

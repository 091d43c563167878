/* What the commands share: their options, what they hold, and their outputs. */
#ifndef NCE_CLI_COMMAND_H
#define NCE_CLI_COMMAND_H

#include <nce/io.h>
#include <nce/nce.h>
#include <nce/report.h>
#include <popt.h>

enum { MOST_MODELS = 64, MOST_OF_TASK = 64 };

/* Every option is taken as a string: popt would read 010 as 8, and an empty number as 0. */
typedef enum option {
    OPTION_HELP = 1,
    OPTION_JSON,
    OPTION_QUIET,
    OPTION_SEED,
    OPTION_THREADS,
    OPTION_DEVICE,
    OPTION_ENCODING,
    OPTION_HEADER,
    OPTION_DELIMITER,
    OPTION_DECIMAL,
    OPTION_OUTPUT,
    OPTION_ASSIGNMENTS,
    OPTION_PLOT,
    OPTION_EDGES,
    OPTION_TRUTH,
    OPTION_LABELS,
    OPTION_CLUSTERS,
    OPTION_LETTER_CASE,
    OPTION_REFERENCE,
    OPTION_REFERENCE_LABELS,
    OPTION_HEAD,
    OPTION_CLASS_NAMES,
    OPTION_NAMES,
    OPTION_TEXTS,
    OPTION_SHEET,
    OPTION_NOISE_FILE,
    OPTION_GIVEN_ROWS,
    OPTION_ROWS,
    OPTION_HOLDOUT,
    OPTION_FILTERS,
    OPTION_CHECKPOINT,
    OPTION_RESUME,
    OPTION_RATE,
    OPTION_FEATURES,
    OPTION_ANNOTATIONS,
    OPTION_OCCUPANCY,
    OPTION_MUTANTS,
    OPTION_IMPUTE,
    OPTION_COVARIATES,
    OPTION_OF_TASK, /* and on: the rows of its table in nce/options.h */
    OPTION_COUNT = OPTION_OF_TASK + MOST_OF_TASK
} option;

#define VALUE_OPTION(name, letter, id, value, help)                                                \
    {                                                                                              \
        name, letter, POPT_ARG_STRING, NULL, id, help, value                                       \
    }
#define FLAG_OPTION(name, letter, id, help)                                                        \
    {                                                                                              \
        name, letter, POPT_ARG_NONE, NULL, id, help, NULL                                          \
    }

#define MORE_OPTIONS(table)                                                                        \
    {                                                                                              \
        NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)(table), 0, NULL, NULL                            \
    }

/* One run of a command. All that it points to is freed when the run ends. */
typedef struct run {
    nce_context *context;
    const nce_option *table;
    char *options[OPTION_COUNT]; /* NULL if not given; a flag is "" */
    const char **arguments;
    size_t argument_count;

    nce_table *data, *truth, *labels, *reference, *reference_labels, *weight, *bias, *class_names,
        *noise, *covariates;
    nce_table *places; /* a window's corners, or a list of neighbours */
    nce_result *fit, *prediction, *confusion;
    nce_result *pictures, *holdout, *checkpoint, *names, *texts;
    nce_recording **recordings;
    size_t recording_count;
    nce_result *models[MOST_MODELS], *noise_fits[MOST_MODELS];
    nce_fit_options *settings[MOST_MODELS];
    nce_output *outputs[OPTION_COUNT];
    bool has_map; /* its plot may be a page */
    bool converged;
    bool takes_stdout; /* an output goes there, so the report does not */
} run;

typedef struct command {
    const char *name, *arguments, *summary;
    size_t least_arguments, most_arguments;
    const struct poptOption *options;
    nce_status (*execute)(run *self);
} command;

extern const command cluster_command, fit_command, points_command, images_command, states_command,
    predict_command, sample_command, compare_command, info_command;

/* cluster.c: the options that states has too. */
extern const struct poptOption clustering_options[];
nce_status configure_clustering(const run *self, void *settings);

/* states.c: what predict shares. The recordings are the arguments from `first` on. */
extern const struct poptOption recording_options[];
nce_status read_recordings(run *self, size_t first);
/* Also writes the features, the annotations and the plot. */
nce_status predict_states(run *self);

/* fit.c: the options that compare has too. */
extern const struct poptOption fitting_options[];
nce_status configure_noise(run *self, nce_fit_options *settings);

/* points.c: the option that sample and compare have too. */
extern const struct poptOption covariate_options[];

/* names.c: each does nothing without --names. */
extern const struct poptOption naming_options[];
/* Drops the empty rows of a list of names or texts, unless they make up the number of the data's.
 */
nce_status fit_list(const run *self, nce_result **list);
/* Checks the names against the data. If they are photos and will be `clustered`, a contact sheet is
 * planned beside the output `table`, or else the plot. */
nce_status read_names(run *self, option table, bool clustered);
/* Puts the names in the prediction. */
nce_status name_rows(run *self);
/* Draws a clustering's map and its contact sheet, where they were asked for. Pictures that cannot
 * be shown add a warning to `warned`. */
nce_status write_pictures(run *self, nce_result *warned);

/* label_files.c: reads --labels, if given, for the rows of the data. */
nce_status read_given_labels(run *self);

/* mutants.c */
nce_status predict_mutants(run *self);

/* texts.c: each does nothing without --texts. The second adds to the prediction. */
nce_status read_texts(run *self);
nce_status describe_texts(run *self);

/* values.c. The text may be NULL. */
uint64_t hash_text(uint64_t hash, const char *text);
/* Leaves its result alone if the option was not given. */
nce_status parse_count(const run *self, option id, const char *name, uint64_t least,
                       uint64_t *value);
const struct poptOption *task_options(const char *task);
/* What was given for a row of the task's table, or NULL. */
char *task_option(const run *self, const char *name);
/* Hands all those to the library's options, which are NULL if memory was short. */
nce_status set_task_options(const run *self, void *settings);

/* inputs.c */
/* A path that begins with @ is a file that lists shards. */
nce_status read_table(const run *self, const char *path, nce_table **table);
/* Reads the table that a task's option names, unless its value is a list. */
nce_status read_if_file(const run *self, const char *name, nce_table **table);
/* Does nothing if the option was not given. */
nce_status read_labels(const run *self, option id, size_t rows, nce_table **table);
/* Reads --truth, if given, and checks it against the rows of `owner`. */
nce_status read_truth(run *self, size_t rows, const char *owner);
/* Applies the fit to the data, and compares the clusters with the truth, if there is one. */
nce_status predict_rows(run *self);
/* Lists the pictures at `path`, if it is given, none of which may be an output. */
nce_status list_pictures(const run *self, const char *path, nce_result **list);
/* Puts a model file's name before the message of bad input, and returns the status. */
nce_status blame_model(const run *self, const char *path, nce_status status);

/* outputs.c */
/* Fails if an output would replace this file. */
nce_status refuse_as_output(const run *self, const char *path);
/* Fails now, not after the work, if an output cannot be written or would replace an input. */
nce_status check_outputs(run *self);
/* The same for an output that the command has named itself. */
nce_status check_late_output(run *self, option id);
/* "png", "svg" or "html", by the path's ending, or else NULL. */
const char *plot_format(const char *path);
/* `stream` is NULL if the option was not given, and on all ranks but the first. From here on each
 * rank works alone. */
nce_status open_output(run *self, option id, FILE **stream);
/* Writes the model, the edges and the assignments, where they were asked for. */
nce_status write_fit(run *self);
/* Draws the fit, if that was asked for. */
nce_status write_plot(run *self);
nce_status commit_outputs(run *self);

/* alone.c, or in nce-mpi, mpi/ranks.c. Every rank runs the command, and the first speaks and
 * writes. */
void start_ranks(void);
bool is_first_rank(void);
bool is_only_rank(void);
/* `threads` is left alone unless it is 0, and several ranks share a machine's cores. */
nce_status join_ranks(nce_context *context, uint64_t *threads);
/* Fails unless all ranks give the same number. */
nce_status compare_ranks(nce_context *context, uint64_t hash);
/* Gives every rank the status and the message of the first that failed. */
nce_status settle_ranks(nce_context *context, nce_status status);
void end_ranks(void);

/* progress.c: shows progress on a terminal, and turns Ctrl-C into a cancelled call. */
void start_progress(nce_context *context, bool shown);
void end_progress(void); /* before the context is freed */
void clear_progress(void);
bool was_signalled(void);
/* Dies of the signal that cancelled the run, if one did. */
void pass_on_signal(void);

#endif

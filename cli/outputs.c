/* What a run writes. Its outputs appear together, after all are written. */
#include "command.h"

#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const option outputs[] = {
    OPTION_OUTPUT,   OPTION_ASSIGNMENTS, OPTION_PLOT,      OPTION_FILTERS, OPTION_CHECKPOINT,
    OPTION_FEATURES, OPTION_ANNOTATIONS, OPTION_OCCUPANCY, OPTION_SHEET,   OPTION_EDGES};
static const option inputs[] = {OPTION_GIVEN_ROWS,       OPTION_TRUTH,  OPTION_REFERENCE,
                                OPTION_REFERENCE_LABELS, OPTION_HEAD,   OPTION_CLASS_NAMES,
                                OPTION_NOISE_FILE,       OPTION_NAMES,  OPTION_TEXTS,
                                OPTION_MUTANTS,          OPTION_LABELS, OPTION_COVARIATES};

/* `other` may end in :name. */
static bool is_same_file(const struct stat *target, const char *other)
{
    struct stat about;
    if (!other)
        return false;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", other);
    char *colon = strrchr(path, ':');
    if (colon && stat(path, &about) != 0)
        *colon = '\0';
    const int failed = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &about) : stat(path, &about);
    return !failed && about.st_dev == target->st_dev && about.st_ino == target->st_ino;
}

nce_status refuse_as_output(const run *self, const char *path)
{
    struct stat about;
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++) {
        const char *output = self->options[outputs[i]];
        if (output && stat(output, &about) == 0 && S_ISREG(about.st_mode) &&
            is_same_file(&about, path))
            return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                            "%s is an input, and cannot be an output too", output);
    }
    return NCE_OK;
}

/* Whether two paths, which need not exist yet, have one name in one folder. */
static bool is_same_place(const char *first, const char *second)
{
    char folders[2][PATH_MAX];
    struct stat about;
    snprintf(folders[0], PATH_MAX, "%.*s.", (int)(basename(first) - first), first);
    snprintf(folders[1], PATH_MAX, "%.*s.", (int)(basename(second) - second), second);
    return strcmp(basename(first), basename(second)) == 0 && stat(folders[0], &about) == 0 &&
           is_same_file(&about, folders[1]);
}

static nce_status check_output(run *self, option id)
{
    const char *path = self->options[id];
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs && outputs[i] != id; i++)
        if (self->options[outputs[i]] && is_same_place(self->options[outputs[i]], path))
            return NCE_FAIL(self->context, NCE_ERROR_USAGE, "two outputs cannot both go to %s",
                            path);
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        if (self->options[OPTION_JSON])
            return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                            "--json needs standard output for itself");
        self->takes_stdout = true;
    }
    struct stat about;
    if (stat(path, &about) == 0 && S_ISFIFO(about.st_mode))
        return NCE_OK; /* its reader would take a trial for the end */
    nce_output *trial;
    NCE_TRY(nce_output_open(self->context, path, &trial));
    nce_output_free(trial);
    return NCE_OK;
}

const char *plot_format(const char *path)
{
    const char *dot = strrchr(path, '.');
    return !dot                            ? NULL
           : strcasecmp(dot, ".png") == 0  ? "png"
           : strcasecmp(dot, ".svg") == 0  ? "svg"
           : strcasecmp(dot, ".html") == 0 ? "html"
                                           : NULL;
}

static nce_status check_format(const run *self, option id, const char *name)
{
    const char *path = self->options[id];
    const bool takes_page = id == OPTION_PLOT && self->has_map;
    if (path && (!plot_format(path) || (!takes_page && strcmp(plot_format(path), "html") == 0)))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "%s takes a .png%s file, not '%s'", name,
                        takes_page ? ", .svg or .html" : " or .svg", path);
    return NCE_OK;
}

static nce_status protect_inputs(const run *self)
{
    for (size_t i = 0; i < self->argument_count; i++)
        NCE_TRY(refuse_as_output(self, self->arguments[i]));
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        NCE_TRY(refuse_as_output(self, self->options[inputs[i]]));
    return NCE_OK;
}

nce_status check_late_output(run *self, option id)
{
    if (!is_first_rank())
        return NCE_OK;
    NCE_TRY(protect_inputs(self));
    return check_output(self, id);
}

nce_status check_outputs(run *self)
{
    NCE_TRY(check_format(self, OPTION_PLOT, "--plot"));
    NCE_TRY(check_format(self, OPTION_SHEET, "--sheet"));
    NCE_TRY(protect_inputs(self));
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++)
        if (self->options[outputs[i]])
            NCE_TRY(check_output(self, outputs[i]));
    return NCE_OK;
}

nce_status open_output(run *self, option id, FILE **stream)
{
    *stream = NULL;
    nce_context_set_ranks(self->context, 0, 1, NULL, NULL);
    if (!self->options[id] || !is_first_rank())
        return NCE_OK;
    NCE_TRY(nce_output_open(self->context, self->options[id], &self->outputs[id]));
    *stream = nce_output_stream(self->outputs[id]);
    return NCE_OK;
}

nce_status write_fit(run *self)
{
    FILE *stream;
    NCE_TRY(open_output(self, OPTION_OUTPUT, &stream));
    if (stream)
        NCE_TRY(nce_write_model(self->context, self->fit, stream));
    NCE_TRY(open_output(self, OPTION_EDGES, &stream));
    if (stream)
        NCE_TRY(nce_write_edges(self->context, self->fit, stream));
    NCE_TRY(open_output(self, OPTION_ASSIGNMENTS, &stream));
    return stream ? nce_write_prediction(self->context, self->prediction, false, stream) : NCE_OK;
}

nce_status write_plot(run *self)
{
    FILE *stream;
    NCE_TRY(open_output(self, OPTION_PLOT, &stream));
    return stream ? nce_draw(self->context, self->fit, self->data, self->prediction,
                             plot_format(self->options[OPTION_PLOT]), stream)
                  : NCE_OK;
}

nce_status commit_outputs(run *self)
{
    for (size_t id = 0; id < OPTION_COUNT; id++)
        if (self->outputs[id])
            NCE_TRY(nce_output_flush(self->context, self->outputs[id]));
    NCE_TRY(nce_context_progress(self->context, "writing", 1));
    for (size_t id = 0; id < OPTION_COUNT; id++)
        if (self->outputs[id])
            NCE_TRY(nce_output_commit(self->context, self->outputs[id]));
    return NCE_OK;
}

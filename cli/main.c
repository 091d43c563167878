/* Finds the command, parses its options, runs it, and turns its status into an exit status. */
#include "report.h"

#include <stdlib.h>
#include <string.h>

enum { DONE, FAILED, MISUSED, NOT_CONVERGED };

static const command *const commands[] = {
    &cluster_command, &fit_command,    &points_command,  &images_command, &states_command,
    &predict_command, &sample_command, &compare_command, &info_command,   NULL};

static const struct poptOption shared_options[] = {
    FLAG_OPTION("json", 0, OPTION_JSON, "print the report as one JSON object"),
    FLAG_OPTION("quiet", 'q', OPTION_QUIET, "print no text report and no progress"),
    VALUE_OPTION("seed", 0, OPTION_SEED, "N", "the random seed (1)"),
    VALUE_OPTION("threads", 0, OPTION_THREADS, "N", "the number of threads (all cores)"),
    VALUE_OPTION("device", 0, OPTION_DEVICE, "NAME", "cpu or cuda (cpu)"),
    VALUE_OPTION("encoding", 0, OPTION_ENCODING, "NAME", "the encoding of text files (UTF-8)"),
    VALUE_OPTION("header", 0, OPTION_HEADER, "yes|no", "whether a text table has one"),
    VALUE_OPTION("delimiter", 0, OPTION_DELIMITER, "C",
                 "its delimiter: a character, tab, space or none"),
    VALUE_OPTION("decimal", 0, OPTION_DECIMAL, ".|,", "its decimal mark"),
    FLAG_OPTION("help", 'h', OPTION_HELP, "show this help"),
    POPT_TABLEEND,
};

static void print_commands(FILE *stream)
{
    fputs("Fits and clusters with models whose normalizing constant is unknown.\n\n", stream);
    for (const command *const *c = commands; *c; c++)
        fprintf(stream, "  nce %-8s %-18s %s\n", (*c)->name, (*c)->arguments, (*c)->summary);
    fputs("\n'nce COMMAND --help' lists a command's options.\n", stream);
}

/* Takes over `value`. A list that is given again grows, and any other option keeps its last value.
 */
static char *join(const run *self, option id, char *value)
{
    const nce_option_kind kind =
        id < OPTION_OF_TASK ? NCE_OPTION_TEXT : self->table[id - OPTION_OF_TASK].kind;
    const char *before = self->options[id],
               *mark = kind == NCE_OPTION_LINES                              ? ";"
                       : kind == NCE_OPTION_LIST || kind == NCE_OPTION_NAMES ? ","
                                                                             : NULL;
    char *list = NULL;
    if (!value || !before || !mark)
        return value ? value : strdup("");
    const int length = asprintf(&list, "%s%s%s", before, mark, value);
    free(value);
    return length < 0 ? NULL : list;
}

static nce_status parse(run *self, poptContext parser)
{
    int id;
    while ((id = poptGetNextOpt(parser)) > 0) {
        char *value = join(self, (option)id, poptGetOptArg(parser));
        free(self->options[id]);
        if ((self->options[id] = value) == NULL)
            return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    }
    if (id != -1)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "%s: %s", poptBadOption(parser, 0),
                        poptStrerror(id));
    self->arguments = poptGetArgs(parser);
    while (self->arguments && self->arguments[self->argument_count])
        self->argument_count++;
    return NCE_OK;
}

static nce_status configure(run *self)
{
    uint64_t seed = 1, threads = 0;
    const char *device = self->options[OPTION_DEVICE], *kernels = getenv("NCE_KERNELS");
    NCE_TRY(parse_count(self, OPTION_SEED, "--seed", 0, &seed));
    NCE_TRY(parse_count(self, OPTION_THREADS, "--threads", 1, &threads));
    nce_context_set_seed(self->context, seed);
    NCE_TRY(nce_context_set_layout(self->context, self->options[OPTION_HEADER],
                                   self->options[OPTION_DELIMITER], self->options[OPTION_DECIMAL]));
    if (device)
        NCE_TRY(nce_context_set_device(self->context, device));
    start_progress(self->context, !self->options[OPTION_QUIET] && is_first_rank());
    if (kernels && *kernels)
        NCE_TRY(nce_context_set_kernels(self->context, kernels));
    NCE_TRY(join_ranks(self->context, &threads));
    nce_context_set_threads(self->context, threads);
    return NCE_OK;
}

static nce_status compare_words(const run *self)
{
    uint64_t hash = 0;
    for (size_t id = 0; id < OPTION_COUNT; id++)
        hash = id == OPTION_THREADS ? hash : hash_text(hash, self->options[id]);
    for (size_t a = 0; a < self->argument_count; a++)
        if (!is_only_rank() && strcmp(self->arguments[a], "-") == 0)
            return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                            "several ranks cannot share standard input: give a file");
    return compare_ranks(self->context, hash);
}

static nce_status execute(run *self, const command *chosen, poptContext parser)
{
    NCE_TRY(parse(self, parser));
    if (self->options[OPTION_HELP]) {
        char usage[128];
        snprintf(usage, sizeof usage, "%s %s [OPTION...]", chosen->name, chosen->arguments);
        poptSetOtherOptionHelp(parser, usage);
        poptPrintHelp(parser, stdout, 0);
        return NCE_OK;
    }
    if (self->argument_count < chosen->least_arguments ||
        self->argument_count > chosen->most_arguments)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "the form is: nce %s %s [OPTION...]",
                        chosen->name, chosen->arguments);
    NCE_TRY(configure(self));
    NCE_TRY(compare_words(self));
    self->has_map = chosen == &cluster_command || chosen == &predict_command;
    if (is_first_rank())
        NCE_TRY(check_outputs(self));
    return chosen->execute(self);
}

static void release(run *self)
{
    nce_table *tables[] = {
        self->data,   self->truth, self->reference,   self->labels, self->reference_labels,
        self->weight, self->bias,  self->class_names, self->noise,  self->covariates,
        self->places};
    for (size_t t = 0; t < sizeof tables / sizeof(nce_table *); t++)
        nce_table_free(tables[t]);
    nce_result *results[] = {self->fit,     self->prediction, self->confusion, self->pictures,
                             self->holdout, self->checkpoint, self->names,     self->texts};
    for (size_t r = 0; r < sizeof results / sizeof(nce_result *); r++)
        nce_result_free(results[r]);
    for (size_t m = 0; m < MOST_MODELS; m++) {
        nce_result_free(self->models[m]);
        nce_result_free(self->noise_fits[m]);
        nce_fit_options_free(self->settings[m]);
    }
    for (size_t r = 0; r < self->recording_count; r++)
        nce_recording_free(self->recordings[r]);
    free(self->recordings);
    for (size_t id = 0; id < OPTION_COUNT; id++) {
        nce_output_free(self->outputs[id]);
        free(self->options[id]);
    }
    end_progress();
    nce_context_free(self->context);
}

static int run_command(const command *chosen, int count, const char **words)
{
    const struct poptOption own[] = {MORE_OPTIONS(task_options(chosen->name)),
                                     MORE_OPTIONS(chosen->options), POPT_TABLEEND};
    const struct poptOption options[] = {
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)own, 0, chosen->summary, NULL},
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)shared_options, 0, "on every command", NULL},
        POPT_TABLEEND,
    };
    run self = {nce_context_new(), nce_options_of(chosen->name), .converged = true};
    if (!self.context) {
        print_message("nce", "out of memory");
        return FAILED;
    }
    poptContext parser = poptGetContext("nce", count, words, options, 0);
    const nce_status status = settle_ranks(self.context, execute(&self, chosen, parser));
    clear_progress();
    if (status != NCE_OK && !was_signalled())
        print_message("nce", nce_context_message(self.context));
    if (status == NCE_ERROR_USAGE && is_first_rank())
        fprintf(stderr, "See 'nce %s --help'.\n", chosen->name);
    release(&self);
    poptFreeContext(parser);
    if (status == NCE_OK)
        return self.converged ? DONE : NOT_CONVERGED;
    return status == NCE_ERROR_USAGE ? MISUSED : FAILED;
}

static int dispatch(int count, const char **words)
{
    const char *name = count > 1 ? words[1] : "";
    name = strcmp(name, "--version") == 0 ? "info" : name;
    for (const command *const *c = commands; *c; c++)
        if (strcmp((*c)->name, name) == 0) {
            words[1] = "nce";
            return run_command(*c, count - 1, words + 1);
        }
    const bool asked = !strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help");
    if (!is_first_rank())
        return asked ? DONE : MISUSED;
    if (!asked && count > 1)
        fprintf(stderr, "nce: there is no command '%s'\n\n", name);
    print_commands(asked ? stdout : stderr);
    return asked ? DONE : MISUSED;
}

int main(int count, const char **words)
{
    start_ranks();
    const int status = dispatch(count, words);
    end_ranks();
    pass_on_signal();
    return status;
}

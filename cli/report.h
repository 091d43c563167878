/* The parts of reports that the commands share, as JSON and as text. */
#ifndef NCE_CLI_REPORT_H
#define NCE_CLI_REPORT_H

#include "../src/report/text.h"
#include "command.h"

#include <jansson.h>

/* A value that does not exist becomes null. */
json_t *json_number(double value);
json_t *json_whole(double value);
json_t *json_wholes(const double *values, size_t count);
json_t *json_text(const char *text);
/* Copies entries of the result into the report, each under its name and as its declared type. */
#define ADD_ENTRIES(report, result, ...)                                                           \
    add_entries(report, result, (const char *[]){__VA_ARGS__, NULL})
void add_entries(json_t *report, const nce_result *result, const char *const *names);
json_t *json_entry(const nce_result *result, const char *name);

/* The confusion table and the table of numbers of clusters, where the run has them. */
void add_confusion(const run *self, json_t *report);
void print_confusion(const run *self);
void add_choices(const run *self, json_t *report);

/* summary.c: the report of a fit. */
json_t *summary_as_json(const run *self);
void print_summary(const run *self);

/* dynamics.c: the report of states, from the run's prediction. */
void add_dynamics(const run *self, json_t *report);
void print_dynamics(const run *self);

/* names.c: where the contact sheet went. */
void add_sheet(const run *self, json_t *report);
void print_sheet(const run *self);

/* texts.c */
/* A cluster's label, or else its first keywords; NULL if it has neither. */
const char *cluster_name(const run *self, size_t cluster);
void add_texts(const run *self, size_t cluster, json_t *report);
void print_texts(const run *self);
/* As much of a text as fits a line. */
void print_start(const char *text);

/* labels.c: each does nothing without its option. */
void add_labels(const run *self, json_t *report);
void print_label_check(const run *self);
void print_asked(const run *self);

/* On standard error. */
void print_message(const char *kind, const char *text);

/* Commits the outputs. Then prints the JSON report, which it frees, or else calls `print`. The
 * warnings and the verdict on convergence are those of `result`. */
nce_status finish(run *self, const nce_result *result, json_t *report,
                  void (*print)(const run *self));

#endif

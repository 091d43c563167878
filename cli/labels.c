/* What the reports say of --labels and --ask. They count rows from 1, as the messages do. */
#include "report.h"

void add_labels(const run *self, json_t *report)
{
    const double *rows = nce_result_values(self->fit, nce_key_ask),
                 *ends = nce_result_values(self->fit, nce_key_errors_interval);
    if (self->labels) {
        ADD_ENTRIES(report, self->fit, nce_key_labels_checked, nce_key_label_errors);
        json_object_set_new(report, nce_key_errors_interval,
                            ends ? json_wholes(ends, 2) : json_null());
    }
    if (!task_option(self, "ask"))
        return;
    json_t *list = json_array();
    for (size_t i = 0; i < nce_result_rows(self->fit, nce_key_ask); i++)
        json_array_append_new(list, json_whole(rows[i] + 1));
    json_object_set_new(report, nce_key_ask, list);
}

void print_label_check(const run *self)
{
    const double *ends = nce_result_values(self->fit, nce_key_errors_interval);
    if (!self->labels)
        return;
    printf("Held out in turn, %.0f of %.0f labelled rows fall in a wrong cluster.\n",
           nce_result_number(self->fit, nce_key_label_errors),
           nce_result_number(self->fit, nce_key_labels_checked));
    if (ends)
        printf("If they were drawn at random, the errors are from %.0f to %.0f (95%% interval).\n",
               ends[0], ends[1]);
    else
        puts("They do not look like a random draw, so the errors have no interval.");
}

void print_asked(const run *self)
{
    const double *rows = nce_result_values(self->fit, nce_key_ask);
    if (!rows)
        return;
    puts("\nRows to label, counted from 1, the most telling first:");
    for (size_t i = 0; i < nce_result_rows(self->fit, nce_key_ask); i++) {
        printf("%9.0f", rows[i] + 1);
        if (self->names) {
            fputs("  ", stdout);
            print_padded(stdout, nce_result_text(self->names, nce_key_files, (size_t)rows[i]), 0);
        }
        if (self->texts) {
            fputs("  ", stdout);
            print_start(nce_result_text(self->texts, nce_key_texts, (size_t)rows[i]));
        }
        putchar('\n');
    }
    puts("--labels takes your answers as a table with the columns row and label.");
}

/* --texts, and what the reports say of them. */
#include "report.h"

#include <string.h>

enum { SHOWN_BYTES = 90, SHOWN_EXAMPLES = 2 };

nce_status read_texts(run *self)
{
    const char *path = self->options[OPTION_TEXTS];
    if (!path)
        return NCE_OK;
    NCE_TRY(nce_read_texts(self->context, path, self->options[OPTION_ENCODING], &self->texts));
    /* One line too many may be a header, and then dropping an empty text would shift the rest. */
    if (nce_result_rows(self->texts, nce_key_texts) != nce_table_rows(self->data) + 1)
        NCE_TRY(fit_list(self, &self->texts));
    const size_t count = nce_result_rows(self->texts, nce_key_texts),
                 rows = nce_table_rows(self->data);
    if (count != rows)
        return NCE_FAIL(self->context, NCE_ERROR_INPUT, "%s has %zu texts, but %s has %zu rows%s",
                        path, count, nce_table_name(self->data), rows,
                        count > rows ? "; for a column of a table, write FILE:COLUMN" : "");
    return NCE_OK;
}

nce_status describe_texts(run *self)
{
    return self->texts ? nce_describe_texts(self->context, self->texts, self->prediction) : NCE_OK;
}

const char *cluster_name(const run *self, size_t cluster)
{
    const char *name = nce_result_text(self->prediction ? self->prediction : self->fit,
                                       nce_key_cluster_names, cluster);
    return name && *name ? name : NULL;
}

/* NULL past a cluster's last. */
static const char *picked(const run *self, const char *name, size_t cluster, size_t index)
{
    const size_t each = nce_result_rows(self->prediction, name) /
                        nce_result_columns(self->prediction, nce_key_posterior);
    const char *text =
        index < each ? nce_result_text(self->prediction, name, cluster * each + index) : "";
    return *text ? text : NULL;
}

void add_texts(const run *self, size_t cluster, json_t *report)
{
    static const char *const names[] = {"keywords", "examples", "doubtful"};
    for (size_t n = 0; self->texts && n < sizeof names / sizeof *names; n++) {
        json_t *list = json_array();
        for (size_t i = 0; picked(self, names[n], cluster, i); i++)
            json_array_append_new(list, json_text(picked(self, names[n], cluster, i)));
        json_object_set_new(report, names[n], list);
    }
}

void print_start(const char *text)
{
    char shown[SHOWN_BYTES + 1];
    snprintf(shown, sizeof shown, "%s", text);
    shown[nce_utf8_length(shown)] = '\0';
    for (char *at = shown; (at = strchr(at, '\n')) != NULL;)
        *at = ' ';
    print_padded(stdout, shown, 0);
    fputs(strlen(text) > SHOWN_BYTES ? "..." : "", stdout);
}

static void print_examples(const run *self, const char *name, size_t cluster, const char *title)
{
    const char *text;
    for (size_t i = 0; i < SHOWN_EXAMPLES && (text = picked(self, name, cluster, i)) != NULL; i++) {
        printf("  %-10s", i ? "" : title);
        print_start(text);
        putchar('\n');
    }
}

void print_texts(const run *self)
{
    for (size_t c = 0; self->texts && c < nce_result_columns(self->prediction, nce_key_posterior);
         c++) {
        const char *label = self->options[OPTION_CLUSTERS]
                                ? NULL
                                : nce_result_text(self->fit, nce_key_cluster_names, c);
        printf("\nCluster %zu%s", c, label && *label ? ", " : "");
        print_padded(stdout, label ? label : "", 0);
        putchar(':');
        for (size_t i = 0; picked(self, "keywords", c, i); i++)
            printf("%s %s", i ? "," : "", picked(self, "keywords", c, i));
        putchar('\n');
        print_examples(self, "examples", c, "surest");
        print_examples(self, "doubtful", c, "doubtful");
    }
}

/* One call of the library from R. Its arguments are a named list. */
#ifndef NCE_R_CALL_H
#define NCE_R_CALL_H

#define R_NO_REMAP
#include <Rinternals.h>
#include <nce/io.h>
#include <nce/nce.h>

enum { MOST_TABLES = 6 };

/* It owns all that it points to, however the call ends. */
typedef struct call {
    SEXP arguments;
    nce_context *context;
    nce_table *tables[MOST_TABLES];
    size_t table_count;
    nce_result *fit, *prediction, *texts, *result, **noise_fits; /* the last ends with NULL */
    nce_fit_options *fit_options;
    nce_cluster_options *cluster_options;
    nce_output *output;
    SEXP jump; /* an error or an interrupt in R, which goes on once the library has returned */
    bool jumping;
    double next_check;
} call;

/* values.c. An argument that is absent is NULL, or `otherwise`. */
SEXP element(SEXP list, const char *name);
const char **texts_of(SEXP strings); /* up to a NULL */
const char *text_of(const call *self, const char *name);
double number_of(const call *self, const char *name, double otherwise);
nce_status table_of(call *self, const char *name, nce_table **table);
nce_status result_of(const call *self, SEXP entries, nce_result **result);
SEXP entries_of(const nce_result *result);

/* callbacks.c */
bool check_interrupt(void *user, const char *stage, double done);
void evaluate_function(void *user, const double *theta, const double *columns, size_t stride,
                       size_t rows, double *log_density, double *scores);

/* options.c */
nce_status set_fit_options(call *self);
nce_status set_points_options(call *self);
nce_status set_cluster_options(call *self);

#endif

/* R code that runs within the library, out of which R must not jump. */
#include "call.h"

#include <setjmp.h>
#include <string.h>
#include <time.h>

static const double BETWEEN_CHECKS = 0.05; /* seconds */

static void stop_jump(void *back, Rboolean jumping)
{
    if (jumping)
        longjmp(*(jmp_buf *)back, 1);
}

static void run_guarded(call *self, SEXP (*work)(void *), void *arguments)
{
    jmp_buf back;
    if (self->jumping)
        return;
    if (setjmp(back) == 0) {
        R_UnwindProtect(work, arguments, stop_jump, &back, self->jump);
        return;
    }
    self->jumping = true;
    nce_context_cancel(self->context);
}

static SEXP take_interrupt(void *unused)
{
    (void)unused;
    R_CheckUserInterrupt();
    return R_NilValue;
}

bool check_interrupt(void *user, const char *stage, double done)
{
    (void)stage, (void)done;
    call *self = user;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    if (now > self->next_check) {
        self->next_check = now + BETWEEN_CHECKS;
        run_guarded(self, take_interrupt, NULL);
    }
    return !self->jumping;
}

typedef struct block {
    const call *owner;
    const double *theta, *columns;
    size_t stride, rows;
    double *log_density;
} block;

/* The function is that of as_callback, which gives a double for each row. */
static SEXP evaluate_block(void *arguments)
{
    const block *self = arguments;
    const size_t size = (size_t)number_of(self->owner, "size", 0),
                 cols = (size_t)number_of(self->owner, "width", 0);
    SEXP theta = PROTECT(Rf_allocVector(REALSXP, (R_xlen_t)size));
    SEXP rows = PROTECT(Rf_allocMatrix(REALSXP, (int)self->rows, (int)cols));
    memcpy(REAL(theta), self->theta, size * sizeof(double));
    for (size_t j = 0; j < cols; j++)
        memcpy(REAL(rows) + j * self->rows, self->columns + j * self->stride,
               self->rows * sizeof(double));
    SEXP asked = PROTECT(Rf_lang3(element(self->owner->arguments, "callback"), theta, rows));
    memcpy(self->log_density, REAL(Rf_eval(asked, R_GlobalEnv)), self->rows * sizeof(double));
    UNPROTECT(3);
    return R_NilValue;
}

void evaluate_function(void *user, const double *theta, const double *columns, size_t stride,
                       size_t rows, double *log_density, double *scores)
{
    (void)scores;
    memset(log_density, 0, rows * sizeof *log_density);
    run_guarded(user, evaluate_block, &(block){user, theta, columns, stride, rows, log_density});
}

/* What the C tests share. */
#ifndef NCE_TESTS_SUPPORT_H
#define NCE_TESTS_SUPPORT_H

#include "core/random.h"
#include "engine/engine.h"
#include "models/density.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* |actual − expected| ≤ tolerance · max(1, |expected|). Unlike cmocka's own, it fails on NaN. */
#define assert_close(actual, expected, tolerance)                                                  \
    check_close(actual, expected, tolerance, __FILE__, __LINE__)
void check_close(double actual, double expected, double tolerance, const char *file, int line);

#define assert_ok(call) check_ok(call, __FILE__, __LINE__)
void check_ok(nce_status status, const char *file, int line);

/* Each test runs inside a call of this context, whose memory is freed after it. */
extern nce_context *context;
int begin_test(void **state);
int end_test(void **state);
#define TEST(function) cmocka_unit_test_setup_teardown(function, begin_test, end_test)

double *new_doubles(size_t count);
/* Standard normal values times `scale`; every call gives others. */
double *new_normals(size_t count, double scale);
/* So that a case's values do not depend on the cases before it. */
void restart_normals(void);
/* Stored columns of standard normal values, with offsets of that kind too. */
nce_source new_normal_rows(size_t rows, size_t cols);
/* A pairwise model of spins, or else of those categories, with no estimate. */
nce_density new_discrete_graph(const nce_source *rows, const nce_categories *categories);

#endif

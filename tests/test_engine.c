#include "support.h"

#include "core/team.h"
#include "stats/moments.h"

#include <nce/nce.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A team has room for the threads of its call. */
static void use_threads(size_t count)
{
    nce_team_end(context);
    context->threads = count;
}

static void sum_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)arguments;
    for (size_t i = 0; i < block->rows; i++) {
        sums[0] += 1;
        sums[1] += exp(5 * nce_block_column(block, 0)[i]);
    }
}

static const nce_job summing = {sum_block, .sums = 2};

static void every_row_counts_once(void **state)
{
    (void)state;
    const size_t sizes[] = {1, 15, 16, 257, 512, 513, 70001};
    for (size_t s = 0; s < NCE_LENGTH(sizes); s++) {
        const nce_source sources[] = {new_normal_rows(sizes[s], 1), new_normal_rows(300, 1)};
        double sums[2], expected = 0;
        assert_ok(nce_run(context, &summing, sources, 2, sums));
        for (size_t part = 0; part < 2; part++)
            for (size_t i = 0; i < sources[part].rows; i++)
                expected += exp(5 * nce_source_column(&sources[part], 0)[i]);
        assert_close(sums[0], (double)sizes[s] + 300, 0);
        assert_close(sums[1], expected, 1e-12);
    }
}

static void threads_change_no_byte(void **state)
{
    (void)state;
    const nce_source source = new_normal_rows(200000, 1);
    double first[2], sums[2];
    use_threads(1);
    assert_ok(nce_run(context, &summing, &source, 1, first));
    for (use_threads(2); context->threads < 8; use_threads(context->threads + 1)) {
        assert_ok(nce_run(context, &summing, &source, 1, sums));
        assert_memory_equal(sums, first, sizeof sums);
    }
}

static bool refuse(void *user, const char *stage, double done)
{
    (void)user, (void)stage, (void)done;
    return false;
}

static void a_callback_cancels(void **state)
{
    (void)state;
    const nce_source source = new_normal_rows(200000, 1);
    double sums[2];
    use_threads(1);
    nce_context_set_progress(context, refuse, NULL);
    assert_int_equal(nce_run(context, &summing, &source, 1, sums), NCE_ERROR_CANCELLED);
}

static nce_status fit_gaussian(const double *values, size_t rows)
{
    nce_context *own = nce_context_new();
    nce_fit_options *options = nce_fit_options_new();
    nce_table *table = NULL;
    nce_result *fit = NULL;
    nce_context_set_threads(own, 2);
    nce_fit_set_model(options, "gaussian");
    nce_status status = nce_table_new(own, "rows", values, NCE_FLOAT64, rows, 1, &table);
    if (status == NCE_OK)
        status = nce_fit(own, options, table, &fit);
    nce_result_free(fit);
    nce_table_free(table);
    nce_fit_options_free(options);
    nce_context_free(own);
    return status;
}

static void a_forked_child_can_work(void **state)
{
    (void)state;
    const double *values = new_normals(100, 1);
    assert_int_equal(fit_gaussian(values, 100), NCE_OK);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(fit_gaussian(values, 100) != NCE_OK);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* In single precision, 10,000 ± 1 keeps its variance only if it is centred before any product. */
static void float_rows_are_centred_first(void **state)
{
    (void)state;
    enum { ROWS = 1000, COLS = 3 };
    static float values[ROWS][COLS];
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < COLS; j++)
            values[i][j] = i % 2 ? 10001 : 9999;
    nce_table *table;
    assert_ok(nce_table_new(context, "rows", values, NCE_FLOAT32, ROWS, COLS, &table));
    const float centre[COLS] = {1e4F, 1e4F, 1e4F};
    const nce_source source = nce_source_of_table(table, NCE_FEATURES, centre, 1);
    double mean[COLS], mean_square;
    assert_ok(nce_mean(context, &source, 1, mean, &mean_square));
    assert_close(mean[2], 0, 0);
    assert_close(mean_square, COLS, 0);
    nce_table_free(table);
}

static void count_item(void *counts, size_t item, size_t member)
{
    ((size_t *)counts)[item] += member < context->threads;
}

/* With far more threads than cores, most come late or not at all. Some jobs find them asleep. */
static void a_team_takes_each_item_once(void **state)
{
    (void)state;
    enum { ITEMS = 40, ROUNDS = 100 };
    size_t counts[ITEMS] = {0};
    use_threads(17);
    for (size_t job = 0; job < (size_t)ITEMS * ROUNDS; job++) {
        nce_team_run(context, job % ITEMS, count_item, counts);
        if (job % 500 == 0)
            usleep(5000);
    }
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(counts[i], (ITEMS - 1 - i) * ROUNDS);
}

static void write_below(const char *root, const char *name, const char *text)
{
    char *path = nce_format(context, "%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    fputs(text, file);
    fclose(file);
}

static void the_tightest_quota_holds(void **state)
{
    (void)state;
    char root[] = "quota-XXXXXX";
    assert_non_null(mkdtemp(root));
    assert_true(isinf(nce_cpu_quota(root)));
    write_below(root, "proc/self/cgroup", "4:cpu,cpuacct:/docker/a\n0::/jobs/one\n");
    write_below(root, "sys/fs/cgroup/jobs/one/cpu.max", "max 100000\n");
    write_below(root, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000\n");
    write_below(root, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_true(isinf(nce_cpu_quota(root)));
    write_below(root, "sys/fs/cgroup/jobs/cpu.max", "350000 100000\n");
    assert_close(nce_cpu_quota(root), 3.5, 0);
    write_below(root, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
    assert_close(nce_cpu_quota(root), 2, 0);
}

static void a_quota_is_found_under_either_order_of_controllers(void **state)
{
    (void)state;
    char root[] = "quota-XXXXXX";
    assert_non_null(mkdtemp(root));
    write_below(root, "sys/fs/cgroup/cpu,cpuacct/pod/cpu.cfs_period_us", "100000\n");
    write_below(root, "sys/fs/cgroup/cpu,cpuacct/pod/cpu.cfs_quota_us", "150000\n");
    write_below(root, "proc/self/cgroup", "5:cpuset:/pod\n4:cpuacct,cpu:/\n");
    assert_true(isinf(nce_cpu_quota(root)));
    write_below(root, "proc/self/cgroup", "5:cpuset:/\n4:cpuacct,cpu:/pod/a\n");
    assert_close(nce_cpu_quota(root), 1.5, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_row_counts_once),
        TEST(threads_change_no_byte),
        TEST(a_callback_cancels),
        TEST(a_forked_child_can_work),
        TEST(float_rows_are_centred_first),
        TEST(a_team_takes_each_item_once),
        TEST(the_tightest_quota_holds),
        TEST(a_quota_is_found_under_either_order_of_controllers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

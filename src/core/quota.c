/* A container's share of the processors, as Linux's control groups of either version give it. */
#include "core/team.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The word at that place of a file, if it is a positive number; else NaN. */
static double read_number(const char *folder, const char *name, size_t place)
{
    char path[2 * PATH_MAX], line[64] = "", *rest = line;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    long value = 0;
    if (file && fgets(line, sizeof line, file))
        for (size_t i = 0; i <= place; i++)
            value = strtol(rest, &rest, 10);
    if (file)
        fclose(file);
    return value > 0 ? (double)value : NAN;
}

/* The folders of version 1. Their controllers need not have the order of a process's own list. */
static const char *const MOUNTS[] = {"cpu", "cpu,cpuacct", "cpuacct,cpu"};

static bool lists_cpu(const char *controllers)
{
    for (const char *at = controllers; (at = strstr(at, "cpu")); at++)
        if ((at == controllers || at[-1] == ',') && (at[3] == ',' || !at[3]))
            return true;
    return false;
}

/* A group is bound by those above it. In a container, only the top one may be mounted. */
static double quota_of(const char *root, const char *controllers, const char *group)
{
    char folder[PATH_MAX];
    const int top = snprintf(NULL, 0, "%s/sys/fs/cgroup/%s", root, controllers);
    snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s/", root, controllers, group);
    double least = INFINITY;
    for (char *end; (end = strrchr(folder, '/')) - folder >= top;) {
        *end = '\0';
        least = fmin(least, *controllers ? read_number(folder, "cpu.cfs_quota_us", 0) /
                                               read_number(folder, "cpu.cfs_period_us", 0)
                                         : read_number(folder, "cpu.max", 0) /
                                               read_number(folder, "cpu.max", 1));
    }
    return least;
}

double nce_cpu_quota(const char *root)
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    double least = INFINITY;
    while (groups && fgets(line, sizeof line, groups)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group || (*controllers && !lists_cpu(controllers)))
            continue;
        least = fmin(least, quota_of(root, controllers, group));
        for (size_t m = 0; *controllers && m < NCE_LENGTH(MOUNTS); m++)
            least = fmin(least, quota_of(root, MOUNTS[m], group));
    }
    if (groups)
        fclose(groups);
    return least;
}

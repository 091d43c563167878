#include "command.h"

#include <math.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static const double PATIENCE = 2,
                    PAUSE = 0.1; /* seconds before the first line, and between lines */

static const double RECENT = 10;

static volatile sig_atomic_t caught;
static nce_context *_Atomic running;
static struct {
    bool enabled, visible;
    double start, due;
    double times[2], shares[2]; /* two earlier moments of this stage, for its recent pace */
} line;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void catch_signal(int number)
{
    nce_context *context = running;
    caught = number;
    if (context)                     /* its threads then stop within a block */
        nce_context_cancel(context); /* NOLINT(bugprone-signal-handler): one atomic store */
}

static void print_time_left(double done)
{
    const bool anew = done < line.shares[1] || line.shares[1] == 0;
    if (anew || now() > line.times[1] + RECENT) {
        line.times[0] = anew ? now() : line.times[1];
        line.shares[0] = anew ? done : line.shares[1];
        line.times[1] = now();
        line.shares[1] = done;
    }
    if (done > line.shares[0] && now() > line.times[0] + 1) {
        const long left = lround((1 - done) * (now() - line.times[0]) / (done - line.shares[0]));
        fprintf(stderr, ", %ld:%02ld left", left / 60, left % 60);
    }
}

static bool show(void *user, const char *stage, double done)
{
    (void)user;
    if (line.enabled && now() >= line.due) {
        line.due = now() + PAUSE;
        line.visible = true;
        fprintf(stderr, "\r%.0f s: %s", now() - line.start, stage);
        if (done > 0)
            fprintf(stderr, ", %.0f%%", 100 * done);
        print_time_left(done);
        fputs("\033[K", stderr);
    }
    return !caught;
}

/* A second signal of the same kind ends the process at once. */
void start_progress(nce_context *context, bool shown)
{
    line.enabled = shown && isatty(STDERR_FILENO);
    line.start = now();
    line.due = line.start + PATIENCE;
    running = context;
    nce_context_set_progress(context, show, NULL);
    const struct sigaction action = {.sa_handler = catch_signal, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, catch_signal);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* unless nohup has set it */
        sigaction(SIGHUP, &action, NULL);
    signal(SIGXFSZ, SIG_IGN); /* so that a size limit is a failed write */
}

void end_progress(void)
{
    running = NULL;
}

void clear_progress(void)
{
    if (line.visible)
        fputs("\r\033[K", stderr);
    line.visible = false;
}

bool was_signalled(void)
{
    return caught != 0;
}

void pass_on_signal(void)
{
    if (caught && signal(caught, SIG_DFL) != SIG_ERR)
        raise(caught);
}

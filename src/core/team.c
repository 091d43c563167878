#include "core/team.h"

#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In seconds. A thread polls for so long before it sleeps, or until one poll takes so long that
 * another thread must have wanted the core. */
static const double PATIENCE = 2e-3, CROWDED = 3e-5;

enum { IDLE, ASKED, WORKING, ENDED, SLEEPER = 4 }; /* the last marks a state that someone awaits */

typedef struct helper {
    _Alignas(128) _Atomic unsigned state;
    pthread_t thread;
    struct nce_team *team;
} helper;

typedef struct nce_team {
    nce_team_task *task;
    void *arguments;
    size_t items, started;
    _Atomic size_t next;
    helper helpers[];
} nce_team;

static void set_state(helper *self, unsigned state)
{
    if (atomic_exchange(&self->state, state) & SLEEPER)
        syscall(SYS_futex, &self->state, FUTEX_WAKE_PRIVATE, 1);
}

static bool change_state(helper *self, unsigned from, unsigned to)
{
    return atomic_compare_exchange_strong(&self->state, &from, to);
}

static void wait_while(helper *self, unsigned state)
{
    const double start = omp_get_wtime();
    for (double before = start, now = start;
         self->state == state && now - start < PATIENCE && now - before < CROWDED;
         before = now, now = omp_get_wtime())
        sched_yield();
    if (change_state(self, state, state | SLEEPER))
        while (self->state == (state | SLEEPER))
            syscall(SYS_futex, &self->state, FUTEX_WAIT_PRIVATE, state | SLEEPER, NULL);
}

static void take_items(nce_team *self, size_t member)
{
    for (size_t item; (item = self->next++) < self->items;)
        self->task(self->arguments, item, member);
}

/* Under OMP_PROC_BIND the caller has been bound to one place, which its threads would inherit. */
static void spread_over_places(void)
{
    cpu_set_t cores;
    int own[CPU_SETSIZE];
    CPU_ZERO(&cores);
    for (int place = 0; place < omp_get_num_places(); place++) {
        omp_get_place_proc_ids(place, own);
        for (int i = 0; i < omp_get_place_num_procs(place); i++)
            CPU_SET((size_t)own[i], &cores);
    }
    if (CPU_COUNT(&cores))
        sched_setaffinity(0, sizeof cores, &cores);
}

static void *help(void *argument)
{
    helper *self = argument;
    omp_set_num_threads(1); /* or BLAS would start threads of its own */
    spread_over_places();
    while (wait_while(self, IDLE), self->state != ENDED)
        if (change_state(self, ASKED, WORKING)) {
            take_items(self->team, (size_t)(self - self->team->helpers) + 1);
            set_state(self, IDLE);
        }
    return NULL;
}

/* Returns how many of them there are: fewer, if the system refuses a thread. */
static size_t start_helpers(nce_context *context, size_t wanted)
{
    const size_t bytes = sizeof(nce_team) + context->threads * sizeof(helper);
    if (wanted && !context->team && (context->team = aligned_alloc(_Alignof(nce_team), bytes)))
        memset(context->team, 0, bytes);
    nce_team *team = context->team;
    for (; team && team->started < wanted; team->started++) {
        helper *next = &team->helpers[team->started];
        next->team = team;
        if (pthread_create(&next->thread, NULL, help, next) != 0)
            return team->started;
    }
    return team ? wanted : 0;
}

void nce_team_run(nce_context *context, size_t items, nce_team_task *task, void *arguments)
{
    const size_t count = items ? start_helpers(context, nce_min(items, context->threads) - 1) : 0;
    if (count == 0) {
        for (size_t item = 0; item < items; item++)
            task(arguments, item, 0);
        return;
    }
    nce_team *team = context->team;
    team->task = task;
    team->arguments = arguments;
    team->items = items;
    team->next = 1;
    for (helper *one = team->helpers; one < team->helpers + count; one++)
        set_state(one, ASKED);
    task(arguments, 0, 0);
    take_items(team, 0);
    for (helper *one = team->helpers; one < team->helpers + count; one++)
        if (!change_state(one, ASKED, IDLE))
            wait_while(one, WORKING);
}

void nce_team_end(nce_context *context)
{
    nce_team *team = context->team;
    for (size_t i = 0; team && i < team->started; i++)
        set_state(&team->helpers[i], ENDED);
    for (size_t i = 0; team && i < team->started; i++)
        pthread_join(team->helpers[i].thread, NULL);
    free(team);
    context->team = NULL;
}

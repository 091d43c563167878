/* The threads of a call. */
#ifndef NCE_CORE_TEAM_H
#define NCE_CORE_TEAM_H

#include "core/context.h"

/* `member` is under context->threads, and is 0 on the calling thread. */
typedef void nce_team_task(void *arguments, size_t item, size_t member);

/* Runs the task on each item. They begin in order, and the caller takes the first. It never waits
 * for a thread that has not begun, so a busy machine costs little. */
void nce_team_run(nce_context *context, size_t items, nce_team_task *task, void *arguments);
void nce_team_end(nce_context *context);

/* How many cores' worth of time the control groups allow, or infinity. `root` is "" but in tests.
 */
double nce_cpu_quota(const char *root);

#endif

/* The ranks of nce-mpi. Every exchange begins with a vote, and so does a rank's end. So a rank that
 * fails alone meets the others at their next exchange, and all end with its message. */
#include "../command.h"

#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EAGER_POLLS = 2000, MESSAGE_ROOM = 1024 };
enum { NAP = 50, PARTING = 300000 }; /* microseconds */

static struct {
    int rank, count;
    int neighbours; /* on this machine, with itself */
    MPI_Request *requests;
    bool failed;
    struct verdict {
        nce_status status;
        char message[MESSAGE_ROOM];
    } verdict;
} team;

/* MPICH's own wait spins, which starves the others where ranks outnumber cores. */
static void wait_for(MPI_Request *requests, int count)
{
    for (int r = 0, done = 0, polls = 0; r < count; r += done)
        if (MPI_Test(requests + r, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
            polls < EAGER_POLLS ? (polls++, sched_yield()) : usleep(NAP);
}

static nce_status vote(nce_context *context, nce_status status, uint64_t step)
{
    if (!team.failed) {
        const int64_t half = (int64_t)(step >> 1);
        int64_t least[] = {status == NCE_OK ? team.count : team.rank, half, -half};
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, least, 3, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD, &request);
        wait_for(&request, 1);
        if (least[0] == team.count && least[1] == -least[2])
            return NCE_OK;
        team.failed = true;
        team.verdict = (struct verdict){NCE_ERROR_INPUT,
                                        "the ranks are out of step: all need the same options, the "
                                        "same files and the same kind of processor"};
        if (least[0] == team.rank) {
            team.verdict.status = status;
            const int length =
                team.rank ? snprintf(team.verdict.message, MESSAGE_ROOM, "on rank %d: ", team.rank)
                          : 0;
            snprintf(team.verdict.message + length, (size_t)(MESSAGE_ROOM - length), "%s",
                     nce_context_message(context));
        }
        if (least[0] < team.count)
            MPI_Bcast(&team.verdict, sizeof team.verdict, MPI_BYTE, (int)least[0], MPI_COMM_WORLD);
    }
    return NCE_FAIL(context, team.verdict.status, "%s", team.verdict.message);
}

static nce_status exchange(void *user, nce_context *context, uint64_t step, const nce_message *out,
                           const nce_message *in)
{
    (void)user;
    NCE_TRY(vote(context, NCE_OK, step));
    int count = 0;
    for (int shift = 1; shift < team.count; shift++) {
        const int to = (team.rank + shift) % team.count,
                  from = (team.rank + team.count - shift) % team.count;
        if (in[from].size)
            MPI_Irecv_c(in[from].bytes, (MPI_Count)in[from].size, MPI_BYTE, from, 0, MPI_COMM_WORLD,
                        &team.requests[count++]);
        if (out[to].size)
            MPI_Isend_c(out[to].bytes, (MPI_Count)out[to].size, MPI_BYTE, to, 0, MPI_COMM_WORLD,
                        &team.requests[count++]);
    }
    wait_for(team.requests, count);
    return NCE_OK;
}

void start_ranks(void)
{
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &team.count);
    if (team.rank > 0 && !(freopen("/dev/null", "w", stdout) && freopen("/dev/null", "r", stdin)))
        MPI_Abort(MPI_COMM_WORLD, 1);
}

bool is_first_rank(void)
{
    return team.rank == 0;
}

bool is_only_rank(void)
{
    return team.count == 1;
}

nce_status compare_ranks(nce_context *context, uint64_t hash)
{
    return vote(context, NCE_OK, hash << 1);
}

/* Under the launcher of another MPI, each process would be a whole job, and all would write. */
static nce_status check_launcher(nce_context *context)
{
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS",
                                        "MPI_LOCALNRANKS"};
    for (size_t i = 0; team.count == 1 && i < sizeof sizes / sizeof *sizes; i++) {
        const char *size = getenv(sizes[i]);
        if (size && strtol(size, NULL, 10) > 1)
            return NCE_FAIL(context, NCE_ERROR_USAGE,
                            "%s is %s, but this rank is alone: start nce-mpi with MPICH's mpiexec, "
                            "or srun --mpi=pmi2",
                            sizes[i], size);
    }
    return NCE_OK;
}

/* The steps that every rank takes whole must round alike. */
static nce_status compare_machines(nce_context *context)
{
    nce_result *info;
    uint64_t hash = 0;
    NCE_TRY(nce_info(context, &info));
    for (const char *const *key = (const char *const[]){"version", "kernels", "blas", NULL}; *key;
         key++)
        hash = hash_text(hash, nce_result_text(info, *key, 0));
    nce_result_free(info);
    return compare_ranks(context, hash);
}

/* `allowed` is what a process alone would take, which a CPU quota may bound. */
static uint64_t own_cores(size_t allowed)
{
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &team.neighbours);
    cpu_set_t own, all;
    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof own, &own);
    MPI_Allreduce(&own, &all, sizeof own, MPI_BYTE, MPI_BOR, machine);
    MPI_Comm_free(&machine);
    const int share =
        ((int)allowed < CPU_COUNT(&own) ? (int)allowed : CPU_COUNT(&all)) / team.neighbours;
    return share < 1 ? 1 : (uint64_t)(share < CPU_COUNT(&own) ? share : CPU_COUNT(&own));
}

nce_status join_ranks(nce_context *context, uint64_t *threads)
{
    NCE_TRY(check_launcher(context));
    if ((team.requests = calloc(2 * (size_t)team.count, sizeof(MPI_Request))) == NULL)
        return NCE_FAIL(context, NCE_ERROR_MEMORY, "out of memory");
    NCE_TRY(compare_machines(context));
    const uint64_t cores = own_cores(nce_context_threads(context));
    *threads = *threads || getenv("OMP_NUM_THREADS") ? *threads : cores;
    nce_context_set_ranks(context, (size_t)team.rank, (size_t)team.count, exchange, NULL);
    return NCE_OK;
}

nce_status settle_ranks(nce_context *context, nce_status status)
{
    return vote(context, status, 0);
}

/* Over TCP, MPICH 4.0 hangs in MPI_Finalize if one rank enters it while another still polls. */
void end_ranks(void)
{
    if (team.neighbours < team.count)
        usleep(PARTING);
    free(team.requests);
    MPI_Finalize();
}

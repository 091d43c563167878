/* What this host can do at best. Each function returns its seconds. */
#include <nce/context.h>
#include <omp.h>

#if defined(__AVX512F__)
enum { BYTES = 64 };
#elif defined(__AVX__)
enum { BYTES = 32 };
#else
enum { BYTES = 16 };
#endif
typedef float floats __attribute__((vector_size(BYTES)));
enum { LANES = BYTES / sizeof(float), CHAINS = 12 };

/* Sums one value of each cache line, in that many streams a thread, and fetches `ahead` lines.
 * Which of those fills the memory bus depends on the host. */
NCE_API double bench_read(const float *values, size_t count, int threads, int streams, int ahead,
                          double *total)
{
    enum { LINE = 64 / sizeof(float) };
    const double start = omp_get_wtime();
    const size_t run = count / LINE / (size_t)streams - (size_t)ahead;
    float sum = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : sum)
    for (size_t i = 0; i < run; i++) {
        float lines = 0;
        for (size_t s = 0; s < (size_t)streams; s++) {
            const float *line = values + (s * run + i) * LINE;
            __builtin_prefetch(line + (size_t)ahead * LINE, 0, 2);
            lines += *line;
        }
        sum += lines;
    }
    *total = sum;
    return omp_get_wtime() - start;
}

/* Does `operations` multiplications and additions of floats, in registers. */
NCE_API double bench_compute(double operations, float factor, int threads, double *total)
{
    const double start = omp_get_wtime();
    const size_t steps = (size_t)(operations / (2.0 * LANES * CHAINS * threads));
    double sum = 0;
#pragma omp parallel num_threads(threads) reduction(+ : sum)
    {
        floats chains[CHAINS];
        for (size_t c = 0; c < CHAINS; c++)
            chains[c] = (floats){1, 2, 3, 4} * (float)c;
        for (size_t i = 0; i < steps; i++)
            for (size_t c = 0; c < CHAINS; c++)
                chains[c] = chains[c] * factor + factor;
        for (size_t c = 0; c < CHAINS; c++)
            for (size_t lane = 0; lane < LANES; lane++)
                sum += chains[c][lane];
    }
    *total = sum;
    return omp_get_wtime() - start;
}

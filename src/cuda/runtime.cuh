/* Failures, memory and launches. All work goes to the default stream, and so runs in order. */
#ifndef NCE_CUDA_RUNTIME_CUH
#define NCE_CUDA_RUNTIME_CUH

#include "core/backend.h"

#include <algorithm>
#include <cmath>
#include <cuda_runtime.h>
#include <vector>

namespace nce
{

/* Thrown within the module, and turned into a status at its seam. */
struct failure {
    nce_status status;
    const char *doing, *reason; /* NULL if libnce has the message already */
};

void check(cudaError_t error, const char *doing);

inline size_t groups_of(size_t size, size_t count)
{
    return (count + size - 1) / size;
}

/* Owns arrays, which begin with any values. COUNTED memory only adds up their sizes. */
class memory
{
  public:
    enum place { DEVICE, PINNED, COUNTED };

    explicit memory(place kind) : where(kind)
    {
    }
    memory(const memory &) = delete;
    memory &operator=(const memory &) = delete;
    ~memory();

    template <class T> T *allocate(size_t count)
    {
        return static_cast<T *>(allocate_bytes(count * sizeof(T)));
    }
    size_t bytes() const
    {
        return taken;
    }

  private:
    void *allocate_bytes(size_t count);

    place where;
    size_t taken = 0;
    std::vector<void *> arrays;
};

/* What is free on the device, less what cuBLAS may want. */
size_t free_bytes();
/* The share of `spare` for one slab and its work. Slabs set the order of the sums, so it is a power
 * of two, and the same for any 4 GiB or more. */
size_t slab_bytes(size_t spare);

/* It returns once `from` may be written again. */
void upload(void *to, const void *from, size_t bytes);
void download(void *to, const void *from, size_t bytes);
void clear(double *values, size_t count);

template <class Body> __global__ void run_threads(size_t count, Body body)
{
    const size_t at = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (at < count)
        body(at);
}

/* Calls body(0) to body(count − 1) on the device, in any order: no call may touch what another
 * writes. Write bodies in free functions, where they cannot capture `this`, a host pointer. */
template <class Body> void for_each(size_t count, Body body)
{
    const unsigned threads = 256;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(static_cast<unsigned>(groups_of(threads, count)));
    config.blockDim = dim3(threads);
    if (count > 0)
        check(cudaLaunchKernelEx(&config, run_threads<Body>, count, body), "launching a kernel");
}

template <class To, class From> void convert(To *to, const From *from, size_t count)
{
    for_each(count, [=] __device__(size_t at) { to[at] = static_cast<To>(from[at]); });
}

} // namespace nce

#endif

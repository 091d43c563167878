#include "cuda/runtime.cuh"

namespace nce
{

void check(cudaError_t error, const char *doing)
{
    if (error == cudaSuccess)
        return;
    cudaGetLastError(); /* or the next library to ask would take it for its own */
    throw failure{error == cudaErrorMemoryAllocation ? NCE_ERROR_MEMORY : NCE_ERROR_SYSTEM, doing,
                  cudaGetErrorString(error)};
}

memory::~memory()
{
    for (void *array : arrays)
        where == DEVICE ? cudaFree(array) : cudaFreeHost(array);
}

void *memory::allocate_bytes(size_t count)
{
    taken += count;
    if (where == COUNTED || count == 0)
        return nullptr;
    arrays.push_back(nullptr);
    void **array = &arrays.back();
    check(where == DEVICE ? cudaMalloc(array, count) : cudaMallocHost(array, count),
          "allocating memory");
    return *array;
}

size_t free_bytes()
{
    size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "measuring the memory");
    return free - std::min(free / 2, size_t{256} << 20);
}

size_t slab_bytes(size_t spare)
{
    size_t bytes = size_t{1} << 30;
    while (bytes > spare / 4)
        bytes /= 2;
    return bytes;
}

void download(void *to, const void *from, size_t bytes)
{
    check(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost), "computing");
}

void upload(void *to, const void *from, size_t bytes)
{
    check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice), "copying to the device");
}

void clear(double *values, size_t count)
{
    check(cudaMemsetAsync(values, 0, count * sizeof *values), "clearing memory");
}

} // namespace nce

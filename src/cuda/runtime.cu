#include "cuda/runtime.cuh"

namespace nce
{

void check(cudaError_t error, const char *doing)
{
    if (error != cudaSuccess)
        throw failure{error == cudaErrorMemoryAllocation ? NCE_ERROR_MEMORY : NCE_ERROR_SYSTEM,
                      doing, cudaGetErrorString(error)};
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

void upload(void *to, const void *from, size_t bytes)
{
    check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice), "copying to the device");
}

void clear(double *values, size_t count)
{
    check(cudaMemsetAsync(values, 0, count * sizeof *values), "clearing memory");
}

} // namespace nce

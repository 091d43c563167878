/* Stands in for the part of the CUDA runtime that src/cuda uses, so that its kernels run on the
 * CPU, one thread after another. It serves one host thread at a time. */
#ifndef NCE_TESTS_CUDA_RUNTIME_H
#define NCE_TESTS_CUDA_RUNTIME_H

#include <cstddef>

#define __global__ /* NOLINT(bugprone-reserved-identifier) */
#define __device__ /* NOLINT(bugprone-reserved-identifier) */

enum cudaError_t {
    cudaSuccess,
    cudaErrorInvalidValue,
    cudaErrorMemoryAllocation,
    cudaErrorNoDevice,
    cudaErrorNoKernelImageForDevice
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };

const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetLastError();
cudaError_t cudaMemGetInfo(size_t *free, size_t *total);
cudaError_t cudaMalloc(void **array, size_t bytes);
cudaError_t cudaMallocHost(void **array, size_t bytes);
cudaError_t cudaFree(void *array);
cudaError_t cudaFreeHost(void *array);
cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemsetAsync(void *array, int value, size_t bytes);

namespace stand_in
{

/* Whether the bytes lie within one of the device's arrays. */
bool on_device(const void *first, size_t bytes);
bool has_arrays();
/* Whether STAND_IN_FAULT is that word. */
bool has_fault(const char *word);
/* It flips with each result, so threads that depend on each other give other bytes next time. */
inline bool backwards;

} // namespace stand_in

struct dim3 {
    unsigned x;
    constexpr dim3(unsigned count = 1) : x(count)
    {
    }
};

inline dim3 blockIdx, blockDim, threadIdx;

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
};

template <class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Arguments...),
                               Arguments... arguments)
{
    const unsigned blocks = config->gridDim.x, threads = config->blockDim.x;
    if (blocks == 0 || threads == 0 || threads > 1024)
        return cudaErrorInvalidValue;
    if (stand_in::has_fault("old-driver"))
        return cudaErrorNoKernelImageForDevice;
    blockDim.x = threads;
    for (unsigned b = 0; b < blocks; b++)
        for (unsigned t = 0; t < threads; t++) {
            blockIdx.x = stand_in::backwards ? blocks - 1 - b : b;
            threadIdx.x = stand_in::backwards ? threads - 1 - t : t;
            kernel(arguments...);
        }
    return cudaSuccess;
}

#endif

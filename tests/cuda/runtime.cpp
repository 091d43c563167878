/* Each array of the device is an allocation of its own, full of NaN. So AddressSanitizer sees an
 * index that is out of bounds, and a value that was never written spoils the result. */
#include "cuda_runtime.h"

#include <cstdlib>
#include <cstring>
#include <map>

static std::map<const char *, size_t> arrays;
static size_t taken;
constexpr size_t CAPACITY = size_t{8} << 30, SMALL = 400000;
static int current = 1; /* as another library may have left it; only device 0 gives memory */

bool stand_in::on_device(const void *first, size_t bytes)
{
    const char *start = static_cast<const char *>(first);
    auto array = arrays.upper_bound(start);
    return array-- != arrays.begin() && start + bytes <= array->first + array->second;
}

bool stand_in::has_arrays()
{
    return !arrays.empty();
}

bool stand_in::has_fault(const char *word)
{
    const char *fault = getenv("STAND_IN_FAULT");
    return fault && strcmp(fault, word) == 0;
}

cudaError_t cudaGetDevice(int *device)
{
    *device = current;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    current = device;
    return cudaSuccess;
}

cudaError_t cudaGetLastError()
{
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaErrorMemoryAllocation         ? "out of memory"
           : error == cudaErrorNoKernelImageForDevice ? "no kernel image is available"
           : error == cudaErrorNoDevice               ? "no CUDA-capable device is detected"
                                                      : "invalid argument";
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = 13000;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    *count = visible && strcmp(visible, "-1") == 0 ? 0 : 1;
    return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    *free = (stand_in::has_fault("crowded") ? SMALL : CAPACITY) - taken;
    *total = CAPACITY;
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **array, size_t bytes)
{
    if (posix_memalign(array, 256, bytes) != 0)
        return cudaErrorMemoryAllocation;
    memset(*array, 0xff, bytes);
    return cudaSuccess;
}

/* It reports more memory than NCE_CUDA_MEMORY but gives no more, to see that the cap is kept. When
 * it is crowded, it gives less than half of the little that is free. */
cudaError_t cudaMalloc(void **array, size_t bytes)
{
    const char *cap = getenv("NCE_CUDA_MEMORY");
    const size_t most = cap && *cap ? static_cast<size_t>(strtod(cap, nullptr) * 1e6) : CAPACITY;
    if (current != 0)
        return cudaErrorInvalidValue;
    if (taken + bytes > (stand_in::has_fault("crowded") ? SMALL / 3 : most) ||
        cudaMallocHost(array, bytes) != cudaSuccess)
        return cudaErrorMemoryAllocation;
    arrays[static_cast<char *>(*array)] = bytes;
    taken += bytes;
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *array)
{
    free(array);
    return cudaSuccess;
}

cudaError_t cudaFree(void *array)
{
    if (array)
        taken -= arrays.extract(static_cast<char *>(array)).mapped();
    return cudaFreeHost(array);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind)
{
    const bool up = kind == cudaMemcpyHostToDevice;
    if (stand_in::on_device(to, bytes) != up || stand_in::on_device(from, bytes) == up)
        return cudaErrorInvalidValue;
    memcpy(to, from, bytes);
    stand_in::backwards ^= !up;
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *array, int value, size_t bytes)
{
    if (!stand_in::on_device(array, bytes))
        return cudaErrorInvalidValue;
    memset(array, value, bytes);
    return cudaSuccess;
}

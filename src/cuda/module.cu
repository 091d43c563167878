/* The seam, which no exception may cross. */
#include "cuda/job.cuh"
#include "cuda/search.cuh"

#include <cstdio>

struct nce_device {
    cublasHandle_t blas = nullptr;

    ~nce_device()
    {
        if (blas)
            cublasDestroy(blas);
    }
};

namespace nce
{

/* While it lives, the thread uses the first visible GPU, whichever another library left it on. */
class on_first_gpu
{
  public:
    on_first_gpu()
    {
        check(cudaGetDevice(&before), "choosing the GPU");
        check(cudaSetDevice(0), "choosing the GPU");
    }
    on_first_gpu(const on_first_gpu &) = delete;
    on_first_gpu &operator=(const on_first_gpu &) = delete;
    ~on_first_gpu()
    {
        cudaSetDevice(before);
    }

  private:
    int before = 0;
};

static void find_device()
{
    int driver = 0, count = 0;
    check(cudaDriverGetVersion(&driver), "looking for a driver");
    if (driver == 0)
        throw failure{NCE_ERROR_SYSTEM, "looking for a GPU", "no NVIDIA driver is installed"};
    check(cudaGetDeviceCount(&count), "looking for a GPU"); /* it fails if there are none */
}

template <class Work> static nce_status guarded(char *message, Work work)
{
    failure caught = {NCE_OK, nullptr, nullptr};
    try {
        find_device();
        const on_first_gpu chosen;
        work();
    } catch (const failure &thrown) {
        caught = thrown;
    } catch (const std::exception &) {
        caught = {NCE_ERROR_MEMORY, "allocating memory", "the host has too little"};
    }
    if (caught.doing)
        snprintf(message, NCE_DEVICE_MESSAGE, "the device cuda failed in %s: %s", caught.doing,
                 caught.reason);
    return caught.status;
}

/* A GPU that is there may still lack code for its architecture, or a driver that can compile it. */
static void try_device(cublasHandle_t blas)
{
    memory device(memory::DEVICE);
    float *values = device.allocate<float>(2), square = 0;
    for_each(1, [=] __device__(size_t) { *values = 3; });
    multiply<float>({blas}, {values + 1, 1, 1}, {values, 1, 1}, {values, 1, 1});
    download(&square, values + 1, sizeof square);
    if (square != 9)
        throw failure{NCE_ERROR_SYSTEM, "trying the GPU", "it gave a wrong product"};
}

static nce_status open_device(nce_device **out, char *message)
{
    return guarded(message, [=] {
        auto device = std::make_unique<nce_device>();
        check(cublasCreate(&device->blas), "starting cuBLAS");
        /* This mode keeps all of a float's bits: it is the one without TF32. */
        check(cublasSetMathMode(device->blas, CUBLAS_DEFAULT_MATH), "starting cuBLAS");
        check(cublasSetAtomicsMode(device->blas, CUBLAS_ATOMICS_NOT_ALLOWED), "starting cuBLAS");
        try_device(device->blas);
        *out = device.release();
    });
}

static nce_status hold(nce_device *device, const nce_device_problem *problem, nce_device_job **job,
                       char *message)
{
    return guarded(message, [=] { *job = new nce_device_job(device->blas, *problem); });
}

static nce_status evaluate(nce_device_job *job, const double *theta, size_t sets,
                           const double *moving, double *sums, char *message)
{
    return guarded(message, [=] { job->evaluate(theta, sets, moving, sums); });
}

static void release(nce_device_job *job)
{
    char unread[NCE_DEVICE_MESSAGE];
    guarded(unread, [=] { delete job; });
}

static nce_status search(nce_device *device, const nce_device_problem *queries,
                         const nce_device_search *wanted, char *message)
{
    return guarded(message, [=] { find_nearest(device->blas, *queries, *wanted); });
}

static void close_device(nce_device *device)
{
    char unread[NCE_DEVICE_MESSAGE];
    guarded(unread, [=] { delete device; });
}

} // namespace nce

NCE_API const nce_backend NCE_BACKEND = {nce::open_device, nce::hold,   nce::evaluate,
                                         nce::release,     nce::search, nce::close_device};

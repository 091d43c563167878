/* The device's versions of the models, each named as the file in models/ that has its formula.
 *
 * As on the CPU, a vector has one value for each of the slab's n rows, and vectors lie end to end.
 */
#ifndef NCE_CUDA_MODEL_CUH
#define NCE_CUDA_MODEL_CUH

#include "cuda/products.cuh"

#include <memory>

namespace nce
{

/* The rows that are computed together. */
struct slab {
    size_t n, cols;
    void *values;
    nce_device_terms *terms;

    template <class Real> matrix<Real> rows() const
    {
        return {static_cast<Real *>(values), n, cols};
    }
};

/* The loaded sets, `stride` apart, and their gradients, which lie as they do. */
struct parameters {
    size_t sets, stride;
    double *exact, *gradient;
    void *rounded;        /* to the precision of the rows */
    const double *moving; /* on the host; may be NULL */

    template <class Real> Real *theta() const
    {
        return static_cast<Real *>(rounded);
    }
    bool moves(size_t at) const
    {
        return !moving || moving[at] != 0;
    }
};

class model
{
  public:
    virtual ~model() = default;
    /* Gives the outputs of each set, as vectors. */
    virtual void forward(const algebra &with, const slab &x, const parameters &p, double *out) = 0;
    /* Adds Σ_i weights[i] · ∂out[i]/∂θ, once after `forward`. */
    virtual void gradient(const algebra &with, const slab &x, const parameters &p,
                          const double *weights) = 0;
};

/* Making a model only takes its work from `work`, in proportion to the rows. */
struct capacity {
    memory &work;
    size_t rows, sets;

    template <class Real> Real *vectors(size_t count) const
    {
        return work.allocate<Real>(count * rows);
    }
};

template <class Real> std::unique_ptr<model> new_linear(const nce_device_model &, capacity);
std::unique_ptr<model> new_ica(const nce_device_model &, capacity);
std::unique_ptr<model> new_two_layer(const nce_device_model &, capacity);
std::unique_ptr<model> new_mrf(const nce_device_model &, capacity);
std::unique_ptr<model> new_maxout(const nce_device_model &, capacity);
std::unique_ptr<model> new_sitewise(const nce_device_model &, bool spins, capacity);
/* Here the capacity is the component's. */
std::unique_ptr<model> new_mixture(std::unique_ptr<model> part, const nce_device_model &, capacity);

} // namespace nce

#endif

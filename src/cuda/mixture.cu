#include "cuda/model.cuh"
#include "cuda/softmax.cuh"

namespace nce
{

/* Adds each component's c to its terms. With `out`, they then become its posterior. */
static void mix(double *terms, parameters parts, size_t k, size_t n, double *out)
{
    for_each(parts.sets / k * n, [=] __device__(size_t at) {
        const size_t first = at / n * k;
        double *own = terms + first * n + at % n;
        for (size_t c = 0; c < k; c++)
            own[c * n] += parts.exact[(first + c + 1) * parts.stride - 1];
        if (out)
            out[at] = softmax(own, k, n);
    });
}

static void share_weights(double *posterior, const double *weights, size_t sets, size_t k, size_t n)
{
    for_each(sets * k * n,
             [=] __device__(size_t at) { posterior[at] *= weights[at / (k * n) * n + at % n]; });
}

class mixture : public model
{
  public:
    mixture(std::unique_ptr<model> component, const nce_device_model &shape, capacity most)
        : part(std::move(component)), k(shape.k), pooled(k > 1 && !shape.logits),
          posterior(most.vectors<double>(pooled ? most.sets : 0))
    {
    }

    void forward(const algebra &with, const slab &x, const parameters &p, double *out) override
    {
        double *terms = pooled ? posterior : out;
        part->forward(with, x, parts_of(p), terms);
        mix(terms, parts_of(p), k, x.n, pooled ? out : nullptr);
    }

    void gradient(const algebra &with, const slab &x, const parameters &p,
                  const double *weights) override
    {
        const parameters parts = parts_of(p);
        const double *shares = pooled ? posterior : weights;
        if (pooled)
            share_weights(posterior, weights, p.sets, k, x.n);
        part->gradient(with, x, parts, shares);
        add_vector_totals(with.totals, {p.gradient + parts.stride - 1, parts.sets, 1, parts.stride},
                          shares, x.n);
    }

  private:
    parameters parts_of(parameters p) const
    {
        p.sets *= k;
        p.stride /= k;
        return p;
    }

    std::unique_ptr<model> part;
    size_t k;
    bool pooled;
    double *posterior;
};

std::unique_ptr<model> new_mixture(std::unique_ptr<model> part, const nce_device_model &shape,
                                   capacity most)
{
    return std::make_unique<mixture>(std::move(part), shape, most);
}

} // namespace nce

#include "cuda/model.cuh"

namespace nce
{

static void sum_magnitudes(double *out, const double *sources, size_t sets, size_t count, size_t n)
{
    for_each(sets * n, [=] __device__(size_t at) {
        const double *own = sources + at / n * count * n + at % n;
        double total = 0;
        for (size_t j = 0; j < count; j++)
            total += fabs(own[j * n]);
        out[at] = -M_SQRT2 * total;
    });
}

static void weighted_signs(double *sources, const double *weights, size_t sets, size_t count,
                           size_t n)
{
    for_each(sets * count * n, [=] __device__(size_t at) {
        sources[at] = -copysign(M_SQRT2, sources[at]) * weights[at / (count * n) * n + at % n];
    });
}

class ica : public model
{
  public:
    ica(const nce_device_model &shape, capacity most)
        : count(shape.size / shape.cols), sources(most.vectors<double>(most.sets * count))
    {
    }

    void forward(const algebra &with, const slab &x, const parameters &p, double *out) override
    {
        for (size_t s = 0; s < p.sets; s++)
            multiply<double>(with, sources_of(s, x), {p.exact + s * p.stride, count, x.cols},
                             x.rows<double>().transpose());
        sum_magnitudes(out, sources, p.sets, count, x.n);
    }

    void gradient(const algebra &with, const slab &x, const parameters &p,
                  const double *weights) override
    {
        weighted_signs(sources, weights, p.sets, count, x.n);
        for (size_t s = 0; s < p.sets; s++)
            accumulate(with, {p.gradient + s * p.stride, count, x.cols}, sources_of(s, x),
                       x.rows<double>());
    }

  private:
    matrix<double> sources_of(size_t set, const slab &x) const
    {
        return {sources + set * count * x.n, count, x.n};
    }

    size_t count;
    double *sources;
};

std::unique_ptr<model> new_ica(const nce_device_model &shape, capacity most)
{
    return std::make_unique<ica>(shape, most);
}

} // namespace nce

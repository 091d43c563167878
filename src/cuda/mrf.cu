/* The windows of all the pictures are the columns of one matrix, so that the filters and their
 * gradient take one product each. */
#include "cuda/model.cuh"

namespace nce
{

struct field {
    size_t side, filter_side, filters;
    size_t valid = side - filter_side + 1, places = valid * valid;
    size_t length = filter_side * filter_side + 1; /* of a filter with its b */
};

/* The last value of a window is the 1 that multiplies b. */
static void unfold(field f, float *windows, const float *pictures, size_t n)
{
    const size_t count = n * f.places;
    for_each(count, [=] __device__(size_t window) {
        const size_t place = window % f.places;
        const float *corner =
            pictures + (window / f.places * f.side + place / f.valid) * f.side + place % f.valid;
        for (size_t y = 0; y < f.filter_side; y++)
            for (size_t x = 0; x < f.filter_side; x++)
                windows[(y * f.filter_side + x) * count + window] = corner[y * f.side + x];
        windows[(f.length - 1) * count + window] = 1;
    });
}

/* Adds each picture's ¼ softplus(4u) and constants, and replaces each u by its derivative. */
static void threshold(totals_room room, field f, float *responses, double constant, size_t n,
                      double *out)
{
    add_totals(room, {out, 1, n}, f.filters * f.places, adjacent::terms,
               [=] __device__(size_t i, size_t term) {
                   float *cell = responses + (term / f.places * n + i) * f.places + term % f.places;
                   const float u = *cell, tail = expf(-4 * fabsf(u));
                   *cell = (u > 0 ? 1 : tail) / (1 + tail);
                   return fmaxf(u, 0) + log1pf(tail) / 4 + constant;
               });
}

static void scale_by_weights(field f, float *derivs, const double *weights, size_t n)
{
    for_each(f.filters * n * f.places, [=] __device__(size_t at) {
        derivs[at] *= static_cast<float>(weights[at / f.places % n]);
    });
}

class mrf : public model
{
  public:
    mrf(const nce_device_model &shape, capacity most)
        : f{static_cast<size_t>(lround(sqrt(static_cast<double>(shape.cols)))), shape.filter_side,
            shape.units},
          constant(shape.threshold_constant), windows(most.vectors<float>(f.length * f.places)),
          responses(most.vectors<float>(f.filters * f.places))
    {
    }

    void forward(const algebra &with, const slab &x, const parameters &p, double *out) override
    {
        const size_t count = x.n * f.places;
        unfold(f, windows, x.rows<float>().values, x.n);
        multiply<float>(with, {responses, f.filters, count},
                        {p.theta<float>(), f.filters, f.length}, {windows, f.length, count});
        clear(out, x.n);
        threshold(with.totals, f, responses, constant, x.n, out);
    }

    void gradient(const algebra &with, const slab &x, const parameters &p,
                  const double *weights) override
    {
        const size_t count = x.n * f.places;
        scale_by_weights(f, responses, weights, x.n);
        accumulate<float>(with, {p.gradient, f.filters, f.length}, {responses, f.filters, count},
                          matrix<float>{windows, f.length, count}.transpose());
    }

  private:
    field f;
    double constant;
    float *windows, *responses;
};

std::unique_ptr<model> new_mrf(const nce_device_model &shape, capacity most)
{
    return std::make_unique<mrf>(shape, most);
}

} // namespace nce

/* On the way back, each layer's inputs are replaced by the derivatives in them. */
#include "cuda/model.cuh"

namespace nce
{

struct pooling {
    size_t at, units; /* where V begins in θ */
    float *inputs, *derivs, *shares;
    float *outputs; /* NULL in the last layer */
};

static void multiply_cells(float *out, const float *a, const float *b, float scale, size_t count)
{
    for_each(count, [=] __device__(size_t at) { out[at] = a[at] * b[at] * scale; });
}

/* With z in the derivs and q = exp(4b) (z + 1)⁴, a term is ¼ log(1 + q) and the constant. Its
 * derivatives in z and in b are left in the derivs and the shares. */
static void pool(totals_room room, pooling layer, const float *theta, double constant, size_t n,
                 double *out)
{
    const float *b = theta + layer.at + layer.units * layer.units;
    add_totals(room, {out, 1, n}, layer.units, adjacent::totals,
               [=] __device__(size_t i, size_t unit) {
                   const size_t at = unit * n + i;
                   const float base = layer.derivs[at] + 1, square = base * base;
                   const float q = expf(4 * fmaxf(-10, b[unit])) * square * square;
                   const float value = log1pf(q) / 4, share = q / (q + 1);
                   layer.shares[at] = share;
                   layer.derivs[at] = share / base;
                   if (layer.outputs)
                       layer.outputs[at] = value;
                   return value + constant;
               });
}

/* Turns the derivs into the derivatives of the loss in z, and adds those in b. */
static void backpropagate(totals_room room, pooling layer, const double *weights, size_t n,
                          double *gradient)
{
    add_totals(room, {gradient + layer.at + layer.units * layer.units, 1, layer.units}, n,
               adjacent::terms, [=] __device__(size_t unit, size_t i) {
                   const size_t at = unit * n + i;
                   const float pull =
                       static_cast<float>(weights[i]) + (layer.outputs ? layer.outputs[at] : 0);
                   layer.derivs[at] *= pull;
                   return layer.shares[at] * pull;
               });
}

class two_layer : public model
{
  public:
    two_layer(const nce_device_model &shape, capacity most)
        : units(shape.units), constant(shape.threshold_constant),
          responses(most.vectors<float>(units)), squares(most.vectors<float>(units))
    {
        for (size_t at = units * shape.cols; at < shape.size; at += units * (units + 1)) {
            const bool last = at + units * (units + 1) == shape.size;
            layers.push_back({at, units, layers.empty() ? squares : layers.back().outputs,
                              most.vectors<float>(units), most.vectors<float>(units),
                              most.vectors<float>(last ? 0 : units)});
        }
    }

    void forward(const algebra &with, const slab &x, const parameters &p, double *out) override
    {
        float *theta = p.theta<float>();
        multiply<float>(with, {responses, units, x.n}, {theta, units, x.cols},
                        x.rows<float>().transpose());
        multiply_cells(squares, responses, responses, 1, units * x.n);
        clear(out, x.n);
        for (const pooling &layer : layers) {
            multiply<float>(with, {layer.derivs, units, x.n}, {theta + layer.at, units, units},
                            {layer.inputs, units, x.n});
            pool(with.totals, layer, theta, constant, x.n, out);
        }
    }

    void gradient(const algebra &with, const slab &x, const parameters &p,
                  const double *weights) override
    {
        for (size_t l = layers.size(); l-- > 0;) {
            const pooling &layer = layers[l];
            const matrix<float> derivs = {layer.derivs, units, x.n},
                                inputs = {layer.inputs, units, x.n},
                                v = {p.theta<float>() + layer.at, units, units};
            backpropagate(with.totals, layer, weights, x.n, p.gradient);
            if (p.moves(layer.at))
                accumulate(with, {p.gradient + layer.at, units, units}, derivs, inputs.transpose());
            if (l > 0 || p.moves(0))
                multiply(with, inputs, v.transpose(), derivs);
        }
        if (!p.moves(0))
            return;
        multiply_cells(squares, squares, responses, 2, units * x.n);
        accumulate<float>(with, {p.gradient, units, x.cols}, {squares, units, x.n},
                          x.rows<float>());
    }

  private:
    size_t units;
    double constant;
    float *responses, *squares;
    std::vector<pooling> layers;
};

std::unique_ptr<model> new_two_layer(const nce_device_model &shape, capacity most)
{
    return std::make_unique<two_layer>(shape, most);
}

} // namespace nce

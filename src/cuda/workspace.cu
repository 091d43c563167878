#include "cuda/workspace.cuh"

#include <string>

namespace nce
{

static std::unique_ptr<model> new_family(const nce_device_problem &problem, capacity most)
{
    const nce_device_model &shape = problem.model;
    const std::string kernels = shape.kernels;
    const bool as_network = !problem.doubles && most.sets == 1;
    if (kernels == "linear")
        return problem.doubles ? new_linear<double>(shape, most) : new_linear<float>(shape, most);
    if (kernels == "ica" && problem.doubles)
        return new_ica(shape, most);
    if ((kernels == "spins" || kernels == "categories") && problem.doubles && most.sets == 1)
        return new_sitewise(shape, kernels == "spins", most);
    if (kernels == "two-layer" && as_network)
        return new_two_layer(shape, most);
    if (kernels == "mrf" && as_network)
        return new_mrf(shape, most);
    if (kernels == "maxout" && as_network && shape.classes > 0)
        return new_maxout(shape, most);
    throw failure{NCE_ERROR_USAGE, "making the model", "it has no version for such rows and sets"};
}

workspace::workspace(const nce_device_problem &problem, cublasHandle_t blas, size_t rows,
                     memory &from)
{
    const nce_device_model &shape = problem.model;
    size = shape.k ? shape.k * (shape.size + 1) : shape.size;
    outputs = shape.outputs;
    const size_t before = from.bytes(), count = problem.sets * size;
    const capacity most = {from, rows, problem.sets * std::max(shape.k, size_t{1})};
    network = new_family(problem, most);
    if (shape.k)
        network = new_mixture(std::move(network), shape, most);

    /* A row's room for partial sums grows with its work. With less, they only take more turns. */
    const size_t work = rows ? (from.bytes() - before) / rows / sizeof(double) : 0;
    const size_t partial = count + rows * (2 + (work + shape.cols) / 16);
    with = {blas,
            {from.allocate<double>(partial), partial},
            from.allocate<double>(partial),
            partial * sizeof(double)};
    theta = from.allocate<double>(count);
    sums = from.allocate<double>(problem.sets + count + 1);
    floats = from.allocate<float>(problem.doubles ? 0 : count);
    values = from.allocate<double>(problem.sets * outputs * rows);
    losses = from.allocate<double>(problem.loss == NCE_MULTINOMIAL_LOSS ? problem.sets * rows : 0);
}

} // namespace nce

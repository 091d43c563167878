#include "cuda/job.cuh"

#include "cuda/estimators.cuh"

namespace nce
{

constexpr size_t WARP = 32;

static size_t workspace_bytes(const nce_device_problem &problem, size_t rows)
{
    memory counted(memory::COUNTED);
    const workspace work(problem, nullptr, rows, counted);
    return counted.bytes();
}

static size_t beyond(size_t bytes, size_t taken)
{
    return bytes - std::min(bytes, taken);
}

static size_t choose_slab_rows(const nce_device_problem &problem)
{
    const size_t fixed = workspace_bytes(problem, 0);
    const size_t row = workspace_bytes(problem, 1) - fixed + store::row_bytes(problem);
    const size_t spare = beyond(std::min(problem.most_bytes, free_bytes()), fixed);
    if (spare < row)
        throw failure{NCE_ERROR_MEMORY, "allocating memory",
                      "the device, or NCE_CUDA_MEMORY, has too little for this model and one row"};
    const size_t most = std::max(slab_bytes(spare) / row, size_t{1});
    if (problem.rows <= most || most < WARP)
        return std::clamp(problem.rows, size_t{1}, most);
    const size_t warps = groups_of(WARP, problem.rows), slabs = groups_of(most / WARP, warps);
    return WARP * groups_of(slabs, warps);
}

static size_t bytes_for_rows(const nce_device_problem &problem, size_t taken)
{
    return std::min(beyond(problem.most_bytes, taken), free_bytes());
}

} // namespace nce

nce_device_job::nce_device_job(cublasHandle_t blas, const nce_device_problem &given)
    : problem(given), slab_rows(nce::choose_slab_rows(given)), work(given, blas, slab_rows, device),
      rows(given, slab_rows, nce::bytes_for_rows(given, device.bytes()))
{
}

void nce_device_job::add_slab(const nce::slab &x, const nce::parameters &p)
{
    const nce::totals_room room = work.with.totals;
    const nce::matrix<double> losses = {work.sums, 1, p.sets};
    work.network->forward(work.with, x, p, work.values);
    if (problem.sums_noise)
        add_noise_outputs(room, x, work.values, p.gradient + p.sets * p.stride);
    if (problem.loss == NCE_MULTINOMIAL_LOSS)
        multinomial_loss(room, x, work.values, work.outputs, work.losses, losses);
    else if (problem.loss == NCE_LOG_LOSS)
        log_loss(room, x, work.values, losses);
    else
        contrastive_loss(room, x, work.values, losses);
    work.network->gradient(work.with, x, p, work.values);
}

void nce_device_job::evaluate(const double *theta, size_t sets, const double *moving, double *sums)
{
    const size_t count = sets * work.size, results = sets + count + (problem.sums_noise ? 1 : 0);
    nce::parameters p = {sets, work.size, work.theta, work.sums + sets, work.theta, moving};
    nce::upload(work.theta, theta, count * sizeof *theta);
    if (work.floats) {
        nce::convert(work.floats, work.theta, count);
        p.rounded = work.floats;
    }
    nce::clear(work.sums, results);
    for (size_t number = 0; number < rows.slabs(); number++)
        add_slab(rows.fetch(work.with.totals, number), p);
    nce::download(sums, work.sums, results * sizeof *sums);
}

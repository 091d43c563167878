/* cuBLAS stores by column, and so sees each of our matrices as its transpose. We therefore ask it
 * for outᵀ = bᵀ · aᵀ. */
#include "cuda/products.cuh"

#include <climits>

namespace nce
{

constexpr size_t RUN = 512, MOST_RUNS = 32768;

void check(cublasStatus_t status, const char *doing)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        throw failure{status == CUBLAS_STATUS_ALLOC_FAILED ? NCE_ERROR_MEMORY : NCE_ERROR_SYSTEM,
                      doing, cublasGetStatusString(status)};
}

template <class Real> constexpr auto gemm = cublasSgemm;
template <> constexpr auto gemm<double> = cublasDgemm;
template <class Real> constexpr auto batched_gemm = cublasSgemmStridedBatched;
template <> constexpr auto batched_gemm<double> = cublasDgemmStridedBatched;

static int as_int(size_t size)
{
    if (size > INT_MAX)
        throw failure{NCE_ERROR_MEMORY, "multiplying", "a matrix is too large"};
    return static_cast<int>(size);
}

template <class Real> static cublasOperation_t operation(matrix<Real> a)
{
    return a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

template <class Real>
void multiply(const algebra &with, matrix<Real> out, matrix<Real> a, matrix<Real> b)
{
    const Real one = 1, zero = 0;
    check(gemm<Real>(with.blas, operation(b), operation(a), as_int(b.cols), as_int(a.rows),
                     as_int(a.cols), &one, b.values, as_int(b.pitch), a.values, as_int(a.pitch),
                     &zero, out.values, as_int(out.pitch)),
          "multiplying");
}

/* Cuts the inner side into equal runs, and gives their products one after another. */
template <class Real>
static void multiply_runs(const algebra &with, Real *out, matrix<Real> a, matrix<Real> b,
                          size_t runs)
{
    const Real one = 1, zero = 0;
    const size_t run = a.cols / runs;
    check(batched_gemm<Real>(with.blas, operation(b), operation(a), as_int(b.cols), as_int(a.rows),
                             as_int(run), &one, b.values, as_int(b.pitch),
                             as_int(run * b.row_step()), a.values, as_int(a.pitch),
                             as_int(run * a.col_step()), &zero, out, as_int(b.cols),
                             as_int(a.rows * b.cols), as_int(runs)),
          "multiplying");
}

template <class Real>
void accumulate(const algebra &with, matrix<double> sums, matrix<Real> a, matrix<Real> b)
{
    Real *products = static_cast<Real *>(with.products);
    const size_t cells = a.rows * b.cols;
    const size_t most = RUN * std::min(MOST_RUNS, with.product_bytes / sizeof(Real) / cells);
    for (size_t first = 0; first < a.cols; first += most) {
        const size_t count = std::min(most, a.cols - first), runs = count / RUN, rest = count % RUN;
        const size_t whole = count - rest;
        if (runs > 0)
            multiply_runs(with, products, a.some_cols(first, whole), b.some_rows(first, whole),
                          runs);
        if (rest > 0)
            multiply<Real>(with, {products + runs * cells, a.rows, b.cols},
                           a.some_cols(first + whole, rest), b.some_rows(first + whole, rest));
        add_totals(with.totals, sums, groups_of(RUN, count), adjacent::totals,
                   [=] __device__(size_t j, size_t run) { return products[run * cells + j]; });
    }
}

template void multiply(const algebra &, matrix<float>, matrix<float>, matrix<float>);
template void multiply(const algebra &, matrix<double>, matrix<double>, matrix<double>);
template void accumulate(const algebra &, matrix<double>, matrix<float>, matrix<float>);
template void accumulate(const algebra &, matrix<double>, matrix<double>, matrix<double>);

} // namespace nce

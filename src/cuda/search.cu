/* A slab of queries meets a panel of targets at a time. Until the end, the lists hold |t|² − 2 x·t.
 */
#include "cuda/search.cuh"

#include "cuda/store.cuh"

namespace nce
{

constexpr size_t MOST_QUERIES = size_t{1} << 16, QUERIES_A_TARGET = 32;

static void squared_norms(float *out, matrix<float> points)
{
    for_each(points.rows, [=] __device__(size_t i) {
        float total = 0;
        for (size_t j = 0; j < points.cols; j++)
            total += points.values[i * points.pitch + j] * points.values[i * points.pitch + j];
        out[i] = total;
    });
}

/* `products` has a row for each target from `first` on. */
static void offer(nce_neighbour *lists, size_t k, matrix<float> products, const float *norms,
                  size_t first)
{
    for_each(products.cols, [=] __device__(size_t i) {
        nce_neighbour *list = lists + i * k;
        for (size_t place = 0; first == 0 && place < k; place++)
            list[place] = {0, INFINITY};
        double last = list[k - 1].distance;
        for (size_t t = 0; t < products.rows; t++) {
            const double distance = norms[t] - 2 * products.values[t * products.cols + i];
            if (!(distance < last))
                continue;
            size_t place = k - 1;
            for (; place > 0 && list[place - 1].distance > distance; place--)
                list[place] = list[place - 1];
            list[place] = {first + t, distance};
            last = list[k - 1].distance;
        }
    });
}

static void add_own_norms(nce_neighbour *lists, size_t k, const float *norms, size_t n)
{
    for_each(n * k, [=] __device__(size_t at) {
        lists[at].distance = fmax(0.0, lists[at].distance + norms[at / k]);
    });
}

void find_nearest(cublasHandle_t blas, const nce_device_problem &queries,
                  const nce_device_search &wanted)
{
    const size_t cols = queries.model.cols, k = wanted.k;
    const size_t room = slab_bytes(std::min(queries.most_bytes, free_bytes()));
    const size_t row = store::row_bytes(queries) + k * sizeof(nce_neighbour) + wanted.stride;
    size_t most = MOST_QUERIES;
    while (most > 1 && most * (row + most / QUERIES_A_TARGET * sizeof(float)) > room)
        most /= 2;
    const size_t n = std::clamp(queries.rows, size_t{1}, most);
    const size_t panel = std::min(groups_of(QUERIES_A_TARGET, most), wanted.count);

    memory device(memory::DEVICE);
    store rows(queries, n, 0);
    nce_neighbour *lists = device.allocate<nce_neighbour>(n * k);
    float *targets = device.allocate<float>(panel * wanted.stride);
    float *products = device.allocate<float>(panel * n);
    float *norms = device.allocate<float>(std::max(panel, n));
    for (size_t number = 0; number < rows.slabs(); number++) {
        const slab x = rows.fetch({}, number);
        for (size_t first = 0; first < wanted.count; first += panel) {
            const size_t count = std::min(panel, wanted.count - first);
            const matrix<float> some = {targets, count, cols, wanted.stride};
            upload(targets, wanted.targets + first * wanted.stride,
                   count * wanted.stride * sizeof *targets);
            squared_norms(norms, some);
            multiply<float>({blas}, {products, count, x.n}, some, x.rows<float>().transpose());
            offer(lists, k, {products, count, x.n}, norms, first);
        }
        squared_norms(norms, x.rows<float>());
        add_own_norms(lists, k, norms, x.n);
        download(wanted.nearest + number * n * k, lists, x.n * k * sizeof *lists);
    }
}

} // namespace nce

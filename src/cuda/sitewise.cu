/* Each row's log pseudo-likelihood, as in estimators/sitewise.c. A row holds centred statistics. */
#include "cuda/model.cuh"
#include "cuda/softmax.cuh"

namespace nce
{

/* Row i of J has as many values as there are statistics before i's site. */
struct sites {
    size_t width;
    bool spins; /* or else categories */
    size_t *begins;
    double *means;

    __device__ size_t first_of(size_t i) const
    {
        return begins[i + 1] - begins[i];
    }
};

static void unfold(sites graph, const double *theta, double *square)
{
    for_each(graph.width * graph.width, [=] __device__(size_t at) {
        const size_t i = at / graph.width, j = at % graph.width;
        const size_t later = i > j ? i : j, earlier = i + j - later;
        square[at] = earlier < graph.first_of(later) ? theta[graph.begins[later] + earlier] : 0;
    });
}

static void fold(sites graph, const double *square, double *gradient)
{
    for_each(graph.width * graph.width, [=] __device__(size_t at) {
        const size_t i = at / graph.width, j = at % graph.width;
        if (j < graph.first_of(i))
            gradient[graph.begins[i] + j] += square[at] + square[j * graph.width + i];
    });
}

/* Replaces the fields by each statistic less its conditional mean. A site's first statistic does
 * the work, and gets the site's term. */
static void condition(sites graph, slab x, const double *theta, double *fields, double *terms)
{
    const double *rows = x.rows<double>().values;
    for_each(graph.width * x.n, [=] __device__(size_t at) {
        const size_t first = at / x.n;
        const double *row = rows + at % x.n * graph.width;
        double *own = fields + at, term = 0;
        size_t count = 0;
        for (size_t i = first; i < graph.width && graph.first_of(i) == first; i++, count++) {
            own[count * x.n] += theta[i];
            term += own[count * x.n] * (row[i] + graph.means[i]);
        }
        if (graph.spins) {
            term -= fabs(*own) + log1p(exp(-2 * fabs(*own)));
            *own = tanh(*own);
        } else if (count > 0) {
            term -= softmax(own, count, x.n);
        }
        for (size_t t = 0; t < count; t++)
            own[t * x.n] = row[first + t] + graph.means[first + t] - own[t * x.n];
        terms[at] = term;
    });
}

static void sum_sites(double *out, const double *terms, size_t width, size_t n)
{
    for_each(n, [=] __device__(size_t row) {
        double total = 0;
        for (size_t i = 0; i < width; i++)
            total += terms[i * n + row];
        out[row] = total;
    });
}

static void weigh_rows(double *vectors, const double *weights, size_t count, size_t n)
{
    for_each(count * n, [=] __device__(size_t at) { vectors[at] *= weights[at % n]; });
}

class sitewise : public model
{
  public:
    sitewise(const nce_device_model &shape, bool spins, capacity most)
        : graph{shape.cols, spins, most.work.allocate<size_t>(shape.cols + 1),
                most.work.allocate<double>(shape.cols)},
          square{most.work.allocate<double>(shape.cols * shape.cols), shape.cols, shape.cols},
          fields(most.vectors<double>(shape.cols)), terms(most.vectors<double>(shape.cols))
    {
        if (!graph.means) /* the memory is only being counted */
            return;
        upload(graph.begins, shape.begins, (shape.cols + 1) * sizeof *shape.begins);
        upload(graph.means, shape.means, shape.cols * sizeof *shape.means);
    }

    void forward(const algebra &with, const slab &x, const parameters &p, double *out) override
    {
        unfold(graph, p.exact, square.values);
        multiply<double>(with, {fields, x.cols, x.n}, square, x.rows<double>().transpose());
        condition(graph, x, p.exact, fields, terms);
        sum_sites(out, terms, x.cols, x.n);
    }

    void gradient(const algebra &with, const slab &x, const parameters &p,
                  const double *weights) override
    {
        weigh_rows(fields, weights, x.cols, x.n);
        add_vector_totals(with.totals, {p.gradient, 1, x.cols}, fields, x.n);
        multiply<double>(with, square, {fields, x.cols, x.n}, x.rows<double>());
        fold(graph, square.values, p.gradient);
    }

  private:
    sites graph;
    matrix<double> square;
    double *fields, *terms;
};

std::unique_ptr<model> new_sitewise(const nce_device_model &shape, bool spins, capacity most)
{
    return std::make_unique<sitewise>(shape, spins, most);
}

} // namespace nce

#include "cuda/estimators.cuh"

#include "cuda/softmax.cuh"

namespace nce
{

void contrastive_loss(totals_room room, slab x, double *values, matrix<double> losses)
{
    add_totals(room, losses, x.n, adjacent::terms, [=] __device__(size_t set, size_t i) {
        const nce_device_terms row = x.terms[i];
        double *value = values + set * x.n + i;
        const double sign = row.label ? -1 : 1;
        const double t = sign * (*value - row.offset), tail = exp(-fabs(t));
        *value = sign * row.weight * (t > 0 ? 1 : tail) / (1 + tail);
        return row.weight * (fmax(t, 0.0) + log1p(tail));
    });
}

/* There may be thousands of classes, so each row has a thread, and the sum comes after. */
void multinomial_loss(totals_room room, slab x, double *values, size_t outputs, double *terms,
                      matrix<double> losses)
{
    for_each(losses.cols * x.n, [=] __device__(size_t at) {
        const nce_device_terms row = x.terms[at % x.n];
        double *logits = values + at / x.n * outputs * x.n + at % x.n;
        const double own = logits[row.label * x.n];
        terms[at] = row.weight * (softmax(logits, outputs, x.n) - own);
        for (size_t c = 0; c < outputs; c++)
            logits[c * x.n] = row.weight * (logits[c * x.n] - (c == row.label ? 1 : 0));
    });
    add_vector_totals(room, losses, terms, x.n);
}

void log_loss(totals_room room, slab x, double *values, matrix<double> losses)
{
    add_totals(room, losses, x.n, adjacent::terms, [=] __device__(size_t set, size_t i) {
        const double value = values[set * x.n + i];
        return value * (values[set * x.n + i] = -x.terms[i].weight);
    });
}

void add_noise_outputs(totals_room room, slab x, const double *values, double *total)
{
    add_totals(room, {total, 1, 1}, x.n, adjacent::terms,
               [=] __device__(size_t, size_t i) { return x.terms[i].label ? 0 : values[i]; });
}

} // namespace nce

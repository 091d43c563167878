/* The sums of formulas: many products, in one pass over the rows. */
#include "kernels/functions.h"

enum { STRIP = 8, SHORT_STRIP = NCE_LANES / DOUBLES }; /* vectors that stay in registers */
_Static_assert(STRIP *DOUBLES <= NCE_WIDEST_STRIP, "a strip is wider than the area of ones");

NCE_INLINE const double *find(const nce_sum *sum, nce_place place, size_t row)
{
    const nce_area *area = &sum->areas[place.area];
    return area->values + place.slot * area->stride + row * area->step;
}

NCE_INLINE doubles guarded(doubles a, doubles b)
{
    return (doubles)((bits)(a != 0.0) & (bits)(b != 0.0) & (bits)(a * b));
}

static doubles sum_with_guards(const nce_sum *sum, size_t row)
{
    doubles total = {0};
    for (const nce_summand *term = sum->terms; term < sum->terms + sum->count; term++)
        total += guarded(guarded(load(find(sum, term->a, row)), load(find(sum, term->b, row))),
                         splat(term->scale * sum->scalars[term->factor]));
    return total;
}

NCE_INLINE void sum_strip(double *out, const nce_sum *sum, size_t row, size_t vectors)
{
    doubles totals[STRIP] = {0};
    for (const nce_summand *term = sum->terms, *end = term + sum->count; term < end;) {
        const nce_place shared = term->a;
        doubles inner[STRIP] = {0};
        do {
            const double *b = find(sum, term->b, row), c = term->scale * sum->scalars[term->factor];
#pragma GCC unroll 8
            for (size_t v = 0; v < vectors; v++)
                inner[v] += c * load(b + v * DOUBLES);
        } while (++term < end && nce_is_same_place(term->a, shared));
        const double *a = find(sum, shared, row);
#pragma GCC unroll 8
        for (size_t v = 0; v < vectors; v++)
            totals[v] += inner[v] * load(a + v * DOUBLES);
    }
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; v++) {
        const bits failed = (bits)(totals[v] != totals[v]);
        if (sum->kind != NCE_ADD && __builtin_expect(is_any((words)failed), 0))
            totals[v] = choose(failed, sum_with_guards(sum, row + v * DOUBLES), totals[v]);
        store(out + row + v * DOUBLES,
              sum->kind == NCE_FINITE ? finite_part(totals[v]) : totals[v]);
    }
}

void NCE_IN_VARIANT(nce_sum_terms_)(double *out, const nce_sum *sum, size_t n)
{
    const nce_sum own = *sum; /* which no store can change */
    size_t row = 0;
    for (; row + (size_t)STRIP * DOUBLES <= n; row += (size_t)STRIP * DOUBLES)
        sum_strip(out, &own, row, STRIP);
    for (; row < n; row += NCE_LANES)
        sum_strip(out, &own, row, SHORT_STRIP);
}

static double dot_of_finite(const nce_sum *sum, const nce_summand *term, const double *weights,
                            size_t n)
{
    nce_sum one = *sum;
    doubles total = {0};
    one.terms = term;
    one.count = 1;
    for (size_t i = 0; i < n; i += DOUBLES)
        total += load(weights + i) * finite_part(sum_with_guards(&one, i));
    return sum_lanes(total);
}

/* `count` terms that share their first vector, each summed in `ways` registers. */
NCE_INLINE void dot_run(double *out, const nce_sum *sum, const nce_summand *terms,
                        const double *weights, size_t n, size_t count, size_t ways)
{
    const double *a = find(sum, terms->a, 0), *b[STRIP];
    const size_t step = sum->areas[terms->a.area].step;
    doubles totals[STRIP] = {0};
    for (size_t t = 0; t < count; t++)
        b[t] = find(sum, terms[t].b, 0);
    for (size_t i = 0; i < n; i += ways * DOUBLES) {
#pragma GCC unroll 2
        for (size_t w = 0; w < ways; w++) {
            const size_t row = i + w * DOUBLES;
            const doubles weighted = load(weights + row) * load(a + row * step);
#pragma GCC unroll 8
            for (size_t t = 0; t < count; t++)
                totals[t * ways + w] += weighted * load(b[t] + row);
        }
    }
#pragma GCC unroll 8
    for (size_t t = 0; t < count; t++) {
        out[t] = sum_lanes(ways == 1 ? totals[t] : totals[2 * t] + totals[2 * t + 1]) *
                 terms[t].scale * sum->scalars[terms[t].factor];
    }
}

static double total_of(const double *weights, size_t n)
{
    doubles totals[2] = {0};
    for (size_t i = 0; i < n; i += (size_t)2 * DOUBLES) {
        totals[0] += load(weights + i);
        totals[1] += load(weights + i + DOUBLES);
    }
    return sum_lanes(totals[0] + totals[1]);
}

void NCE_IN_VARIANT(nce_dot_terms_)(double *out, const nce_sum *sum, const double *weights,
                                    size_t n)
{
    for (size_t t = 0, run; t < sum->count; t += run) {
        const nce_summand *terms = sum->terms + t;
        for (run = 0; run < STRIP && t + run < sum->count && sum->areas[terms[run].b.area].step &&
                      nce_is_same_place(terms[run].a, terms->a);)
            run++;
        if (run == STRIP)
            dot_run(out + t, sum, terms, weights, n, STRIP, 1);
        else if (run >= STRIP / 2)
            dot_run(out + t, sum, terms, weights, n, run = STRIP / 2, 2);
        else if (run >= 2)
            dot_run(out + t, sum, terms, weights, n, run = 2, 2);
        else if (run)
            dot_run(out + t, sum, terms, weights, n, 1, 2);
        else /* the same in every row */
            out[t] = total_of(weights, n) * terms->scale * sum->scalars[terms->factor];
        run += !run;
    }
    for (size_t t = 0; t < sum->count; t++)
        if (!(fabs(out[t]) < 1e100))
            out[t] = dot_of_finite(sum, sum->terms + t, weights, n);
}

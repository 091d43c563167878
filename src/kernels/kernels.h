/* Vector loops. Each is written once and compiled for every instruction set. */
#ifndef NCE_KERNELS_H
#define NCE_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Lengths that kernels vectorize over are padded to this, the floats in the widest vector. */
enum { NCE_LANES = 16, NCE_CACHE_LINE = 64 };

static inline size_t nce_padded(size_t count)
{
    return (count + NCE_LANES - 1) / NCE_LANES * NCE_LANES;
}

/* Moves a half's exponent and fraction into a float's fields. A subnormal half gets the least
 * normal exponent, whose implied one is then subtracted. */
static inline float nce_widen_half(uint32_t half)
{
    const uint32_t exponent = half & 0x7c00U, subnormal = -(uint32_t)(exponent == 0);
    const uint32_t special = -(uint32_t)(exponent == 0x7c00U);
    union {
        uint32_t word;
        float value;
    } result = {((half & 0x7fffU) << 13) + (112U << 23) + (special & 112U << 23) +
                (subnormal & 1U << 23)},
      implied = {subnormal & 113U << 23};
    result.value -= implied.value;
    result.word |= (half & 0x8000U) << 16;
    return result.value;
}

typedef struct nce_link {
    uint32_t row;
    float share; /* of the degree of the row that it leaves */
} nce_link;

/* Memory that the next block will need. Products fetch it while they compute. */
typedef struct nce_prefetch {
    const char *next, *end;
    size_t pace; /* bytes for each step of the running product */

    /* Or else `count` later runs of doubles, `stride` apart, which the logistic loss fetches. */
    const double *columns;
    size_t count, stride;
} nce_prefetch;

/* A product of row-major matrices. a and b are both float or both double; c is m × n. */
typedef struct nce_product {
    size_t m, n, k;
    const void *a, *b;
    double *c;
    size_t lda, ldb, ldc;
    bool add;            /* add to c instead of setting it */
    const void *centre;  /* if not NULL, a row that is subtracted from each of b's */
    nce_prefetch *ahead; /* may be NULL */

    /* For `combine` alone. */
    bool transposed; /* a is stored as k × m */
    void *out;       /* if not NULL, is set in place of c, in a's type and up to the padded n */
} nce_product;

/* One step of Adam: the means' shares of the newest gradient, and the rate with their corrections.
 */
typedef struct nce_adam_step {
    double first_share, second_share, rate, floor;
    double decay; /* the share of x that a step takes, at a scale of 1 */
} nce_adam_step;

typedef struct nce_products {
    /* c = a bᵀ, where a is m × k, b is n × k, and k is padded. */
    void (*inner)(const nce_product *product);
    /* c = a b, where a is m × k, b is k × n, and b's rows can be read up to the padded
     * n. */
    void (*combine)(const nce_product *product);
} nce_products;

typedef enum nce_operation {
    NCE_ADD,
    NCE_SUBTRACT,
    NCE_MULTIPLY,
    NCE_DIVIDE,
    NCE_POWER,
    NCE_MIN,
    NCE_MAX,
    NCE_LESS,    /* 1 or 0 */
    NCE_AT_MOST, /* 1 or 0 */
    NCE_EQUAL,   /* 1 or 0 */
    NCE_GUARD,   /* a product that is 0 where either factor is, whatever the other */
    NCE_WHERE,   /* the first where it is a number and the second is not 0; elsewhere −∞ */
    NCE_ATAN2,
    NCE_SHIFT, /* the larger of those that are numbers; it counts as a constant in derivatives */
    /* The rest take one operand. */
    NCE_EXP,
    NCE_EXPM1,
    NCE_LOG,
    NCE_LOG1P,
    NCE_SQRT,
    NCE_ABS,
    NCE_SIGN,
    NCE_FLOOR,
    NCE_SIN,
    NCE_COS,
    NCE_TAN,
    NCE_ATAN,
    NCE_TANH,
    NCE_COSH,
    NCE_SINH,
    NCE_SOFTPLUS,
    NCE_SIGMOID,
    NCE_ERF,
    NCE_PNORM,
    NCE_LOG_PNORM,
    NCE_LGAMMA, /* infinite from 0 down */
    NCE_DIGAMMA,
    NCE_TRIGAMMA,
    NCE_FINITE /* 0 in place of NaN, and of what could not be squared */
} nce_operation;

/* A vector, or with a step of 0, NCE_LANES copies of one number. */
typedef struct nce_operand {
    const double *values;
    size_t step;
} nce_operand;

static inline nce_operand nce_vector(const double *values)
{
    return (nce_operand){values, 1};
}

static inline nce_operand nce_repeated(double value, double room[NCE_LANES])
{
    for (size_t i = 0; i < NCE_LANES; i++)
        room[i] = value;
    return (nce_operand){room, 0};
}

/* Vectors that lie `stride` apart. With a step of 0, each is a few copies of one number: in a sum,
 * NCE_WIDEST_STRIP of them. */
typedef struct nce_area {
    const double *values;
    size_t stride, step;
} nce_area;

enum { NCE_WIDEST_STRIP = 64 };

typedef struct nce_place {
    uint32_t area, slot;
} nce_place;

static inline bool nce_is_same_place(nce_place a, nce_place b)
{
    return a.area == b.area && a.slot == b.slot;
}

/* scale · scalars[factor] · a · b */
typedef struct nce_summand {
    double scale;
    uint32_t factor;
    nce_place a, b;
} nce_summand;

/* Neighbouring terms with one first vector are quickest. */
typedef struct nce_sum {
    const nce_summand *terms;
    size_t count;
    const nce_area *areas;
    const double *scalars;
    /* NCE_ADD; NCE_GUARD, for products of that kind; or NCE_FINITE, which then takes the total. */
    nce_operation kind;
} nce_sum;

/* The layers of the networks, good to about 1e-6. n is padded. */
typedef struct nce_float_loops {
    /* With q = gain · (1 + z)⁴, sets h = ¼ log(1 + q) and its derivative `share` in ¼ log gain, and
     * replaces z by the derivative in z. Returns Σ h. */
    double (*pool)(float *z, const float *gains, float *h, float *share, size_t n);
    /* Returns Σ ¼ softplus(4u), and replaces each u by the derivative. */
    double (*threshold)(float *u, size_t n);
    /* out = scale · a · b */
    void (*multiply)(float *out, const float *a, const float *b, float scale, size_t n);
    /* Standard normal values: four for each place of `uniforms`, with the same arguments. */
    void (*normals)(float *out, uint64_t seed, uint64_t first, uint64_t stream, size_t n);
    /* Gives the first `count` values mean 0 and variance 1, and the padding 0. Returns the variance
     * that they had; if that is 0, so are they. */
    double (*standardize)(float *x, size_t count);
    /* Row (y, x) of `out` becomes the picture from there on, as far as a filter fits, with each
     * line padded by zeros. The picture must be readable for NCE_LANES more values. */
    void (*unfold)(float *out, size_t stride, const float *picture, size_t side,
                   size_t filter_side);
    /* out[i] = Σ filter[y, x] · picture[i + y · side + x], which is read that far. */
    void (*correlate)(float *out, const float *picture, size_t side, const float *filter,
                      size_t filter_side, size_t n);
    /* A row of z has 1 or 2 `pieces` of n values, to which `bias` is added. Sets h to the magnitude
     * of one, or the greater of two, and replaces the first by the derivative in it. */
    void (*maxout)(float *z, const float *bias, float *h, size_t rows, size_t pieces, size_t n);
    /* Turns what that left in z into the derivatives in all pieces, given those in h. */
    void (*route)(float *z, const float *h, size_t rows, size_t pieces, size_t n);
    /* The first i from `from` on with x[i] + shift > limits[i], or n. */
    size_t (*first_above)(const float *x, float shift, const float *limits, size_t from, size_t n);
} nce_float_loops;

/* Lists of rows of a table, whose rows have `width` floats. A code is the place of one. */
typedef struct nce_codes {
    const uint16_t *values;
    size_t lists;
    size_t ahead; /* if not 0, the table's floats, as many of which follow and are to be fetched */
} nce_codes;

static inline uint16_t nce_code(size_t row, size_t width)
{
    return (uint16_t)(row * width / 2); /* so that an address needs no multiplication */
}

enum { NCE_LONG_LIST = 8, NCE_SHORT_LIST = 4 };

/* Products with rows of indicators. The other matrices have rows of `width`, a multiple of 8. */
typedef struct nce_indicator_loops {
    /* Adds to each row of `out` the rows of `table` that the first `count` codes of a long list
     * name. */
    void (*gather)(float *out, nce_codes codes, size_t count, const float *table, size_t width);
    /* The same for short lists, each of which is followed by the number of its row of `out`. */
    void (*gather_into)(float *out, nce_codes codes, const float *table, size_t width);
    /* Returns Σ weight · −log softmax(logits)[label], and replaces the logits by its
     * derivatives. */
    double (*cross_entropy)(float *logits, const uint16_t *labels, const float *weights,
                            size_t rows, size_t width);
    /* Counts those of NCE_COMPARED rows that differ from `row` in at most `most` columns. A line
     * has a bit for each of them, which is set if it lacks one category of one column. `row` names
     * a line for each column, and `cols` is a multiple of NCE_COMPARED_AT_ONCE. */
    size_t (*count_alike)(const uint32_t *row, size_t cols, const uint64_t *lines, size_t most);
    /* For each of `count` lines of bits, gives the total weight of those that differ from `own`.
     * A line has `words`, in sheets of NCE_SHEET_ROWS × NCE_SHEET_COLUMNS. The words in a column of
     * a sheet share one weight. */
    void (*weigh_differences)(double *out, const uint64_t *own, const uint64_t *lines, size_t count,
                              size_t words, const double *weights);
} nce_indicator_loops;

enum { NCE_SHEET_ROWS = 4, NCE_SHEET_COLUMNS = 8 };
enum { NCE_COMPARED = 512, NCE_COMPARED_AT_ONCE = 16, NCE_MOST_COMPARED_COLUMNS = 4096 };

typedef struct nce_kernels {
    const char *name;
    const nce_products *floats, *doubles;

    /* out = (in − centre) · scale, for any n. */
    void (*centre_floats)(float *out, const float *in, const float *centre, float scale, size_t n);
    void (*centre_halves)(float *out, const uint16_t *in, const float *centre, float scale,
                          size_t n);

    /* From here on, n is padded. */

    /* Rounds in · scale to float, and flushes to zero what would slow a product down as a
     * subnormal. */
    void (*narrow)(float *out, const double *in, double scale, size_t n);
    /* |(in − centre) · scale|². `centre` may be NULL. */
    double (*squared_norm)(const float *in, const float *centre, float scale, size_t n);
    /* The sum of the rows that the edges lead to, times their shares. */
    void (*mix_rows)(float *out, const float *rows, size_t stride, const nce_link *edges,
                     size_t count, size_t n);
    double (*sum)(const double *in, size_t n);
    double (*greatest)(const double *in, size_t n); /* of those that are numbers */
    double (*dot)(const double *a, const double *b, size_t n);
    void (*sum_terms)(double *out, const nce_sum *sum, size_t n);
    /* Gives each term's weighted sum over the rows at which it is finite. */
    void (*dot_terms)(double *out, const nce_sum *sum, const double *weights, size_t n);
    void (*apply)(nce_operation operation, double *out, nce_operand left, nce_operand right,
                  size_t n);
    /* Replaces values under 700 by their exponentials; and those under −300, by 0. */
    void (*exponentiate)(double *values, size_t n);
    void (*shift)(double *values, double amount, size_t n);
    void (*multiply)(double *out, const double *a, const double *b, size_t n);
    void (*add_scaled)(double *out, double scale, const double *in, size_t n);
    /* out += a · b */
    void (*multiply_add)(double *out, const double *a, const double *b, size_t n);
    /* Copies `in` where the mask is not 0. */
    void (*copy_where)(double *out, const double *mask, const double *in, size_t n);
    /* out = from + sign(v) · (least + width · |v|), for v in (−1, 1) from a uniform's bits after
     * the 20th. Those before are left for `accept`. */
    void (*step_aside)(double *out, const double *from, const double *uniforms, double least,
                       double width, size_t n);
    /* Metropolis's test: replaces each gain by 1 if it is over log(uniform) and its value is under
     * ∞, and else by 0. Returns their total. */
    double (*accept)(double *gains, const double *values, const double *uniforms, size_t n);
    /* out = scale · Σ_j |in[j]|, over the rows of the count × n matrix `in`. */
    void (*sum_magnitudes)(double *out, const double *in, double scale, size_t count, size_t n);
    /* out = scale · weight · sign(in) */
    void (*weighted_signs)(double *out, const double *in, const double *weight, double scale,
                           size_t n);
    /* Turns each column of the count × n matrix into its softmax, and gives its log-sum-exp. */
    void (*softmax)(double *terms, double *log_sum, size_t count, size_t n);
    /* out = log(2 cosh value), and each value becomes its tanh. */
    void (*log_cosh)(double *values, double *out, size_t n);
    /* Returns scale · Σ count · softplus(sign · (value − offset)), and replaces each value by the
     * derivative of that sum. `counts` and `ahead` may be NULL. */
    double (*logistic)(double *value, const double *offset, const double *counts, double sign,
                       double scale, size_t n, nce_prefetch *ahead);
    /* Four vectors of uniform numbers, of 32 bits each. Place i has those of Philox with the key
     * `seed` and the counter (first + i, stream). */
    void (*uniforms)(double *out, uint64_t seed, uint64_t first, uint64_t stream, size_t n);
    /* Steps x by its scales, and keeps it at or above `lower`. `means` and `squares` are the
     * gradient's running ones. */
    void (*adam)(double *x, const double *gradient, double *means, double *squares,
                 const double *scales, const double *lower, nce_adam_step step, size_t n);
    const nce_float_loops *float_loops;
    const nce_indicator_loops *indicator_loops;
} nce_kernels;

static inline double nce_apply_once(const nce_kernels *kernels, nce_operation operation, double a,
                                    double b)
{
    double left[NCE_LANES], right[NCE_LANES];
    kernels->apply(operation, left, nce_repeated(a, left), nce_repeated(b, right), NCE_LANES);
    return *left;
}

/* The variants that this processor can run, fastest first; NULL past the last. */
const nce_kernels *nce_kernels_available(size_t index);

#endif

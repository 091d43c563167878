/* Loops in which a row is one bit of a vector. To find how many are like a given one, a row's count
 * of differing columns is that bit of several vectors, which logic adds up. */
#include "kernels/vector.h"

enum { PLANES = 12, WORDS = NCE_COMPARED / 64 };
_Static_assert(NCE_MOST_COMPARED_COLUMNS <= 1 << PLANES, "the counts must fit");
_Static_assert(NCE_COMPARED_AT_ONCE == 16, "add_sixteen takes that many");

NCE_INLINE bits line_at(const uint64_t *lines, uint32_t line)
{
    bits v;
    memcpy(&v, lines + (size_t)line * WORDS, sizeof v);
    return v;
}

/* Each of these returns the carry out of the highest plane that it adds to. */
NCE_INLINE bits add_two(bits *plane, bits a, bits b)
{
    const bits odd = a ^ b, carry = (a & b) | (odd & *plane);
    *plane ^= odd;
    return carry;
}

NCE_INLINE bits add_four(bits *planes, const uint64_t *lines, const uint32_t *row)
{
    const bits first = add_two(planes, line_at(lines, row[0]), line_at(lines, row[1]));
    return add_two(planes + 1, first,
                   add_two(planes, line_at(lines, row[2]), line_at(lines, row[3])));
}

NCE_INLINE bits add_eight(bits *planes, const uint64_t *lines, const uint32_t *row)
{
    const bits first = add_four(planes, lines, row);
    return add_two(planes + 2, first, add_four(planes, lines, row + 4));
}

NCE_INLINE bits add_sixteen(bits *planes, const uint64_t *lines, const uint32_t *row)
{
    const bits first = add_eight(planes, lines, row);
    bits carry = add_two(planes + 3, first, add_eight(planes, lines, row + 8));
#pragma GCC unroll 8
    for (size_t p = 4; p < PLANES; p++)
        carry = add_two(planes + p, carry, (bits){0});
    return carry;
}

NCE_INLINE bool is_empty(bits v)
{
    uint64_t any = 0;
    for (size_t w = 0; w < DOUBLES; w++)
        any |= v[w];
    return !any;
}

/* The counts start so high that one difference too many overflows them. */
size_t NCE_IN_VARIANT(nce_count_alike_)(const uint32_t *row, size_t cols, const uint64_t *lines,
                                        size_t most)
{
    const size_t start = ((size_t)1 << PLANES) - 1 - most;
    size_t count = 0;
    for (size_t word = 0; word < WORDS; word += DOUBLES) {
        bits planes[PLANES], alike = ~(bits){0};
#pragma GCC unroll 12
        for (size_t p = 0; p < PLANES; p++)
            planes[p] = (bits){0} - (start >> p & 1);
        size_t j = 0;
        for (; j < cols; j += NCE_COMPARED_AT_ONCE) {
            alike &= ~add_sixteen(planes, lines + word, row + j);
            if (j + NCE_COMPARED_AT_ONCE > most && is_empty(alike))
                break;
        }
        for (size_t w = 0; j >= cols && w < DOUBLES; w++)
            count += (size_t)__builtin_popcountll(alike[w]);
    }
    return count;
}

/* The first gives counts of the set bits that may be added, and the second totals each word's. */
#if NCE_VECTOR_BYTES > 16
#if NCE_VECTOR_BYTES == 64
#define ON_BYTES(operation, a, b) (bits) _mm512_##operation((__m512i)(a), (__m512i)(b))
#else
#define ON_BYTES(operation, a, b) (bits) _mm256_##operation((__m256i)(a), (__m256i)(b))
#endif
NCE_INLINE bits count_bits(bits v)
{
    const uint64_t low = 0x0f0f0f0f0f0f0f0f;
    bits table; /* of each four bits */
    for (int w = 0; w < DOUBLES; w++)
        table[w] = w % 2 ? 0x0403030203020201 : 0x0302020102010100;
    return ON_BYTES(shuffle_epi8, table, v & low) + ON_BYTES(shuffle_epi8, table, v >> 4 & low);
}

NCE_INLINE bits total_counts(bits counts)
{
    return ON_BYTES(sad_epu8, counts, (bits){0});
}
#else
NCE_INLINE bits count_bits(bits v)
{
    return (bits){(uint64_t)__builtin_popcountll(v[0]), (uint64_t)__builtin_popcountll(v[1])};
}

NCE_INLINE bits total_counts(bits counts)
{
    return counts;
}
#endif

void NCE_IN_VARIANT(nce_weigh_differences_)(double *out, const uint64_t *own, const uint64_t *lines,
                                            size_t count, size_t length, const double *weights)
{
    _Static_assert((int)NCE_SHEET_COLUMNS == WORDS, "line_at steps through the rows of a sheet");
    const doubles whole = splat(0x1p52); /* its lowest bits count in ones */
    for (size_t j = 0; j < count; j++, lines += length) {
        doubles total = {0};
        for (size_t sheet = 0; sheet < length; sheet += (size_t)NCE_SHEET_ROWS * WORDS)
            for (size_t w = 0; w < WORDS; w += DOUBLES) {
                bits counts = {0};
                for (uint32_t r = 0; r < NCE_SHEET_ROWS; r++)
                    counts +=
                        count_bits(line_at(own + sheet + w, r) ^ line_at(lines + sheet + w, r));
                total += ((doubles)(total_counts(counts) | (bits)whole) - whole) *
                         load(weights + sheet / NCE_SHEET_ROWS + w);
            }
        out[j] = sum_lanes(total);
    }
}

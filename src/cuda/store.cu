#include "cuda/store.cuh"

namespace nce
{

/* Pinned memory is slow to get, so a slab goes up in pieces. */
constexpr size_t STAGED_BYTES = size_t{16} << 20, NO_SLAB = SIZE_MAX;

static size_t value_bytes(const nce_device_problem &problem)
{
    return problem.model.cols * (problem.doubles ? sizeof(double) : sizeof(float));
}

size_t store::row_bytes(const nce_device_problem &problem)
{
    return value_bytes(problem) + sizeof(nce_device_terms) + 2 * sizeof *moments;
}

store::store(const nce_device_problem &given, size_t rows, size_t most_bytes)
    : problem(given), slab_rows(rows), staged()
{
    staged.count = std::min(rows, groups_of(row_bytes(problem), STAGED_BYTES));
    staged.values = host.allocate<char>(staged.count * value_bytes(problem));
    staged.terms = host.allocate<nce_device_terms>(staged.count);
    moments = device.allocate<double>(2 * staged.count);
    add_slot();
    try { /* CUDA does not promise that free memory can be had */
        while (problem.fixed && slots.size() < slabs() &&
               device.bytes() + rows * row_bytes(problem) <= most_bytes)
            add_slot();
    } catch (const failure &thrown) {
        if (thrown.status != NCE_ERROR_MEMORY)
            throw;
    }
}

void store::add_slot()
{
    slots.push_back({device.allocate<char>(slab_rows * value_bytes(problem)),
                     device.allocate<nce_device_terms>(slab_rows), NO_SLAB});
}

size_t store::slabs() const
{
    return groups_of(slab_rows, problem.rows);
}

void store::fill(totals_room room, const slab &x, size_t first)
{
    for (size_t done = 0; done < x.n;) {
        nce_device_rows piece = staged;
        piece.count = std::min(staged.count, x.n - done);
        const nce_status status = problem.read(problem.reader, first + done, &piece);
        if (status != NCE_OK)
            throw failure{status, nullptr, nullptr};
        upload(x.terms + done, piece.terms, piece.count * sizeof *piece.terms);
        if (piece.drawn)
            draw_noise(room, piece, x.cols, moments, x.rows<float>().values + done * x.cols);
        else
            upload(static_cast<char *>(x.values) + done * value_bytes(problem), piece.values,
                   piece.count * value_bytes(problem));
        done += piece.count;
    }
}

slab store::fetch(totals_room room, size_t number)
{
    slot &place = slots[std::min(number, slots.size() - 1)];
    const size_t first = number * slab_rows;
    const slab x = {std::min(slab_rows, problem.rows - first), problem.model.cols, place.values,
                    place.terms};
    if (!problem.fixed || place.number != number) {
        place.number = NO_SLAB; /* should the reading be cancelled */
        fill(room, x, first);
        place.number = number;
    }
    return x;
}

} // namespace nce

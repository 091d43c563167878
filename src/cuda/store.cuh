/* A problem's rows, in slabs. As many as fit stay on the device, and the rest take turns in the
 * last slot. */
#ifndef NCE_CUDA_STORE_CUH
#define NCE_CUDA_STORE_CUH

#include "cuda/model.cuh"

namespace nce
{

/* noise.cu. `moments` is room for two numbers a row. */
void draw_noise(totals_room room, nce_device_rows drawn, size_t cols, double *moments, float *rows);

class store
{
  public:
    /* It takes one slot of that many rows, and more while they fit in `most_bytes`. */
    store(const nce_device_problem &given, size_t rows, size_t most_bytes);
    /* What a row of a slab takes, with one slot. */
    static size_t row_bytes(const nce_device_problem &problem);

    size_t slabs() const;
    slab fetch(totals_room room, size_t number);

  private:
    struct slot {
        void *values;
        nce_device_terms *terms;
        size_t number; /* of the slab that it holds */
    };

    void add_slot();
    void fill(totals_room room, const slab &x, size_t first);

    nce_device_problem problem;
    size_t slab_rows;
    memory device{memory::DEVICE}, host{memory::PINNED};
    std::vector<slot> slots;
    nce_device_rows staged;
    double *moments;
};

} // namespace nce

#endif

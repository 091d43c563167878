#include "mcmc/annealing.h"

#include "support.h"

enum { SIDE = 10, SPINS = SIDE * SIDE, STATES = 1 << SIDE };
static const double FIELD = 0.02;

static double spin_of(size_t state, size_t place)
{
    return state >> place & 1 ? 1 : -1;
}

/* The transfer matrix of an open lattice, one site at a time. A state holds the last SIDE spins. */
static double exact_log_z(double coupling)
{
    double *sums = new_doubles(STATES), total = 0;
    sums[0] = 1;
    for (size_t site = 0; site < SPINS; site++) {
        const size_t place = site % SIDE;
        double *next = new_doubles(STATES);
        for (size_t state = 0; state < STATES; state++) {
            const double near = (site >= SIDE ? spin_of(state, place) : 0) +
                                (place ? spin_of(state, place - 1) : 0);
            next[state | (size_t)1 << place] += sums[state] * exp(FIELD + coupling * near);
            next[state & ~((size_t)1 << place)] += sums[state] * exp(-FIELD - coupling * near);
        }
        sums = next;
    }
    for (size_t state = 0; state < STATES; state++)
        total += sums[state];
    return log(total);
}

static void check_lattice(double coupling)
{
    nce_pairwise graph;
    assert_ok(nce_pairwise_new(context, &nce_spin_site, &(nce_definition){.cols = SPINS}, &graph));
    double *theta = new_doubles(graph.size + 1);
    const nce_source rows = new_normal_rows(300, SPINS);
    for (size_t a = 0; a < SPINS; a++) {
        theta[a] = FIELD;
        if (a % SIDE)
            theta[graph.begins[a] + a - 1] = coupling;
        if (a >= SIDE)
            theta[graph.begins[a] + a - SIDE] = coupling;
        for (size_t i = 0; i < rows.rows; i++)
            nce_source_column(&rows, a)[i] = copysign(1, nce_source_column(&rows, a)[i]);
    }
    nce_density density = new_discrete_graph(&rows, NULL);
    nce_sampler sampler;
    nce_log_z found;
    density.theta = theta;
    assert_ok(nce_sampler_of_pairs(context, &density, new_doubles(SPINS), &sampler));
    assert_ok(nce_anneal_log_z(context, &sampler, &rows, (nce_effort){100, 0.03, 1e12}, &found));
    assert_true(found.error < 0.05);
    assert_close(found.value - exact_log_z(coupling), 0, 3 * found.error);
}

static void annealing_finds_z_of_a_weak_lattice(void **state)
{
    (void)state;
    check_lattice(0.2);
}

static void annealing_finds_z_of_a_critical_lattice(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* it would take a minute, in the same code as the weak one */
#endif
    check_lattice(log(1 + M_SQRT2) / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(annealing_finds_z_of_a_weak_lattice),
        TEST(annealing_finds_z_of_a_critical_lattice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "stats/communities.h"

#include "core/random.h"
#include "core/team.h"

#include <math.h>
#include <string.h>

enum { ITERATIONS = 2, MOST_SEARCHES = 10, RUNS_A_THREAD = 4 };
/* Of a node's degree. An edge's two directions are rounded apart, so moves that gained less could
 * go round for ever. */
static const double LEAST_GAIN = 1e-5;

/* A graph whose nodes are sets of rows. Here an edge's `share` is of the whole graph's weight. */
typedef struct level {
    size_t nodes, *first;
    nce_link *edges;
    double *degrees;
} level;

typedef struct workspace {
    level now, next;
    size_t *community, *part; /* of each node; the parts refine the communities */
    size_t *node, *trial;     /* of each row */
    size_t *order, *spare, *met;
    double *links, *totals; /* from one node to each set, and the degree of each */
    bool *marked;
    double resolution;
    nce_random random;
} workspace;

/* Adds the node's edges to `links` by the set at their other end, and lists the new ones in `met`.
 * If `within`, only edges that stay in its community count. */
static size_t meet(workspace *self, size_t node, const size_t *sets, bool within, size_t count)
{
    const level *graph = &self->now;
    for (size_t e = graph->first[node]; e < graph->first[node + 1]; e++) {
        const size_t other = graph->edges[e].row, set = sets[other];
        if (within && self->community[other] != self->community[node])
            continue;
        self->met[count] = set;
        count += self->links[set] == 0;
        self->links[set] += (double)graph->edges[e].share + 1e-300;
    }
    return count;
}

/* Moves a node to the set beside it in which the modularity is highest, and says if it moved. */
static bool move(workspace *self, size_t node, size_t *sets, bool within)
{
    const double degree = self->now.degrees[node], price = self->resolution * degree;
    const size_t count = meet(self, node, sets, within, 0), own = sets[node];
    self->totals[own] -= degree;
    double most = self->links[own] - price * self->totals[own] + LEAST_GAIN * degree + 1e-15;
    for (size_t i = 0; i < count; i++) {
        const size_t set = self->met[i];
        const double gain = self->links[set] - price * self->totals[set];
        sets[node] = gain > most ? set : sets[node];
        most = gain > most ? gain : most;
        self->links[set] = 0;
    }
    self->totals[sets[node]] += degree;
    return sets[node] != own;
}

/* `order` is a queue, to which a move adds the node's neighbours. */
static void move_nodes(workspace *self)
{
    const level *graph = &self->now;
    const size_t n = graph->nodes;
    memset(self->totals, 0, n * sizeof *self->totals);
    memset(self->marked, true, n);
    for (size_t i = 0; i < n; i++)
        self->totals[self->community[i]] += graph->degrees[i];
    nce_random_permutation(&self->random, n, self->order);
    for (size_t head = 0, tail = n; head < tail; head++) {
        const size_t node = self->order[head % n];
        self->marked[node] = false;
        if (!move(self, node, self->community, false))
            continue;
        for (size_t e = graph->first[node]; e < graph->first[node + 1]; e++) {
            const size_t other = graph->edges[e].row;
            if (!self->marked[other] && self->community[other] != self->community[node]) {
                self->marked[other] = true;
                self->order[tail++ % n] = other;
            }
        }
    }
}

/* Numbers the sets from 0 in the order in which they appear, and counts them. */
static size_t renumber(size_t *sets, size_t count, size_t limit, size_t *spare)
{
    size_t found = 0;
    memset(spare, 0, limit * sizeof *spare);
    for (size_t i = 0; i < count; i++) {
        spare[sets[i]] = spare[sets[i]] ? spare[sets[i]] : ++found;
        sets[i] = spare[sets[i]] - 1;
    }
    return found;
}

/* Each node that is still alone joins a part of its own community. Counts the parts. */
static size_t refine(workspace *self)
{
    const size_t n = self->now.nodes;
    memcpy(self->totals, self->now.degrees, n * sizeof *self->totals);
    for (size_t i = 0; i < n; i++)
        self->part[i] = i;
    nce_random_permutation(&self->random, n, self->order);
    for (const size_t *node = self->order; node < self->order + n; node++)
        if (!self->marked[*node] && move(self, *node, self->part, true))
            self->marked[self->part[*node]] = true;
    return renumber(self->part, n, n, self->spare);
}

/* The parts become the nodes, and keep their communities. */
static void aggregate(workspace *self, size_t parts)
{
    const level old = self->now;
    level *new = &self->next;
    size_t *newest = self->spare, *before = self->order, edges = 0;
    for (size_t p = 0; p < parts; p++)
        newest[p] = SIZE_MAX;
    for (size_t i = 0; i < old.nodes; i++) {
        before[i] = newest[self->part[i]];
        newest[self->part[i]] = i;
    }
    for (size_t p = 0; p < parts; new->first[++p] = edges) {
        size_t count = 0;
        new->degrees[p] = 0;
        for (size_t i = newest[p]; i != SIZE_MAX; i = before[i]) {
            count = meet(self, i, self->part, false, count);
            new->degrees[p] += old.degrees[i];
        }
        for (const size_t *set = self->met; set < self->met + count; self->links[*set++] = 0)
            if (*set != p)
                new->edges[edges++] = (nce_link){(uint32_t)*set, (float)self->links[*set]};
        newest[p] = self->community[newest[p]];
    }
    memcpy(self->community, newest, parts * sizeof *newest);
    renumber(self->community, parts, old.nodes, self->spare);
    new->nodes = parts;
    self->now = *new;
    self->next = old;
}

static void load(workspace *self, const nce_neighbours *graph)
{
    level *now = &self->now;
    now->nodes = graph->rows;
    memcpy(now->first, graph->first, (graph->rows + 1) * sizeof *now->first);
    memcpy(now->degrees, graph->degrees, graph->rows * sizeof *now->degrees);
    for (size_t i = 0; i < graph->rows; i++) {
        self->node[i] = i;
        self->community[i] = self->trial[i];
        for (size_t e = graph->first[i]; e < graph->first[i + 1]; e++)
            now->edges[e] =
                (nce_link){graph->edges[e].row, graph->edges[e].share * (float)graph->degrees[i]};
    }
}

/* Leaves the labels in `trial`, and counts them. */
static size_t leiden(workspace *self, const nce_neighbours *graph)
{
    const size_t rows = graph->rows;
    for (size_t i = 0; i < rows; i++)
        self->trial[i] = i;
    for (size_t iteration = 0; iteration < ITERATIONS; iteration++) {
        load(self, graph);
        for (;;) {
            move_nodes(self);
            const size_t parts = refine(self);
            if (parts == self->now.nodes)
                break;
            for (size_t i = 0; i < rows; i++)
                self->node[i] = self->part[self->node[i]];
            aggregate(self, parts);
        }
        for (size_t i = 0; i < rows; i++)
            self->trial[i] = self->community[self->node[i]];
    }
    return renumber(self->trial, rows, rows, self->spare);
}

typedef struct batch {
    nce_communities *runs;
    size_t first;
    workspace *workspaces;
    uint64_t seed;
} batch;

/* The search steps by the ratio of the counts until it has a bracket, and then bisects that. It
 * stops within a fiftieth. */
static void run_one(void *arguments, size_t item, size_t member)
{
    const batch *all = arguments;
    nce_communities *run = all->runs + all->first + item;
    workspace *self = all->workspaces + member;
    double low = 0, high = 0;
    self->random = nce_random_stream(all->seed, NCE_RANDOM_PARTITION, all->first + item);
    self->resolution = run->wanted ? pow((double)run->wanted / 12, 1.5) : run->resolution;
    run->count = 0;
    for (size_t search = 0; search < MOST_SEARCHES; search++) {
        const size_t count = leiden(self, run->graph);
        if (count >= run->wanted && (count <= run->count || !run->count)) {
            memcpy(run->labels, self->trial, run->graph->rows * sizeof *run->labels);
            run->count = count;
        }
        if (!run->wanted || (run->count && run->count <= run->wanted + run->wanted / 50))
            return;
        *(count < run->wanted ? &low : &high) = self->resolution;
        self->resolution = low > 0 && high > 0
                               ? sqrt(low * high)
                               : self->resolution * (count < run->wanted ? 1.2 : 0.8) *
                                     pow((double)run->wanted / (double)count, 2);
    }
}

static nce_status new_level(nce_context *context, size_t rows, size_t edges, level *self)
{
    NCE_NEW(context, self->first, rows + 1);
    NCE_NEW(context, self->edges, edges);
    NCE_NEW(context, self->degrees, rows);
    return NCE_OK;
}

static nce_status new_workspace(nce_context *context, size_t rows, size_t edges, workspace *self)
{
    size_t **lists[] = {&self->community, &self->part,  &self->node, &self->trial,
                        &self->order,     &self->spare, &self->met};
    for (size_t i = 0; i < NCE_LENGTH(lists); i++)
        NCE_NEW(context, *lists[i], rows + 1);
    NCE_NEW(context, self->links, rows);
    NCE_NEW(context, self->totals, rows);
    NCE_NEW(context, self->marked, rows);
    NCE_TRY(new_level(context, rows, edges, &self->now));
    return new_level(context, rows, edges, &self->next);
}

nce_status nce_find_communities(nce_context *context, nce_communities *runs, size_t count)
{
    const size_t rows = runs->graph->rows, step = RUNS_A_THREAD * context->threads;
    size_t edges = 0;
    for (size_t r = 0; r < count; r++) {
        NCE_NEW(context, runs[r].labels, rows);
        edges = nce_max(edges, runs[r].graph->first[rows]);
    }
    nce_allocation *mark = nce_memory_mark(context);
    batch all = {runs, .seed = context->seed};
    NCE_NEW(context, all.workspaces, context->threads);
    for (size_t t = 0; t < context->threads; t++)
        NCE_TRY(new_workspace(context, rows, edges, all.workspaces + t));
    for (; all.first < count; all.first += step) {
        NCE_TRY(nce_poll(context, (double)all.first / (double)count));
        nce_team_run(context, nce_min(step, count - all.first), run_one, &all);
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* The named policies of --place: numa, socket, l3, compact and spread.
 *
 * A domain is a socket, a NUMA node or an L3 cache. A CPU's grade is its order of preference: the
 * fastest cores have grade 0, and slower cores and SMT siblings have higher grades. */
#include "machine/topology.h"

#include <stdlib.h>
#include <string.h>

/* A run of neighbouring CPUs, and the number of ranks that share it. */
typedef struct region {
    const cpu_info *cpus;
    int cpu_count;
    int ranks;
} region;

static int count_up_to_grade(const region *area, int grade) {
    int count = 0;
    for (int i = 0; i < area->cpu_count; i++)
        count += area->cpus[i].grade <= grade;
    return count;
}

/* ---- Assigning ranks to regions ---- */

static bool starts_domain(const machine *host, domain_kind kind, int i) {
    return !i || host->cpus[i].domain[kind] != host->cpus[i - 1].domain[kind];
}

/* Cuts the CPUs into one region for each socket, NUMA node or L3 cache, as `kind` says. If that
 * would give more regions than ranks, neighbours are joined into one region per rank. */
static region *make_regions(const machine *host, domain_kind kind, int ranks, int *count) {
    int domains = 0;
    for (int i = 0; i < host->cpu_count; i++)
        domains += starts_domain(host, kind, i);
    *count = domains < ranks ? domains : ranks;
    region *regions = allocate((size_t)*count, sizeof *regions);
    for (int i = 0, domain = -1; i < host->cpu_count; i++) {
        domain += starts_domain(host, kind, i);
        region *area = &regions[domain * *count / domains];
        if (!area->cpu_count++) area->cpus = &host->cpus[i];
    }
    return regions;
}

/* Gives each rank to the region with the fewest ranks that still has `workers` free CPUs. Only CPUs
 * whose grade is at most `grade` are counted. Fails if a rank fits nowhere. */
static bool fill_regions(region *regions, int count, int ranks, int workers, int grade) {
    for (int i = 0; i < count; i++)
        regions[i].ranks = 0;
    for (int rank = 0; rank < ranks; rank++) {
        region *best = NULL;
        for (int i = 0; i < count; i++) {
            /* If the ranks do not divide evenly among the regions, space the extra ranks out, so
             * that they do not all land on the first socket. */
            const int extra = ranks % count, first = extra ? rank % count * count / extra : 0;
            region *area = &regions[(first + i) % count];
            if ((!best || area->ranks < best->ranks) &&
                (area->ranks + 1) * workers <= count_up_to_grade(area, grade))
                best = area;
        }
        if (!best) return false;
        best->ranks++;
    }
    return true;
}

/* ---- Assigning a region's CPUs to its ranks ---- */

/* The CPUs that one rank has been given so far. */
typedef struct share {
    int *cpus;
    int count;
    int quota; /* the limit on `count` */
} share;

/* Divides `available` more CPUs among the ranks, by adding 1 to the lowest quota for each CPU. No
 * quota goes above `workers`. */
static void raise_quotas(share *shares, int ranks, int workers, int available) {
    for (; available; available--) {
        share *least = shares;
        for (int rank = 1; rank < ranks; rank++)
            if (shares[rank].quota < least->quota) least = &shares[rank];
        if (least->quota == workers) return;
        least->quota++;
    }
}

static void take(share *to, const cpu_info *cpu, share **owner) {
    if (*owner || to->count == to->quota) return;
    to->cpus[to->count++] = cpu->number;
    *owner = to;
}

static void assign_grade(const region *area, int grade, bool packed, share *shares,
                         share **owners) {
    AUTO_FREE int *pool = allocate((size_t)area->cpu_count, sizeof *pool);
    int size = 0;
    for (int i = 0; i < area->cpu_count; i++)
        if (area->cpus[i].grade == grade) pool[size++] = i;

    /* Give an SMT sibling to the rank that has the rest of its core, if that rank needs more. */
    for (int k = 0; k < size; k++) {
        const int i = pool[k];
        if (i && area->cpus[i - 1].core == area->cpus[i].core && owners[i - 1])
            take(owners[i - 1], &area->cpus[i], &owners[i]);
    }
    for (int rank = 0; rank < area->ranks; rank++) {
        const int first = packed ? 0 : rank * size / area->ranks;
        for (int k = 0; k < size; k++) {
            const int i = pool[(first + k) % size];
            take(&shares[rank], &area->cpus[i], &owners[i]);
        }
    }
}

/* Divides a region's CPUs among its ranks: fast cores first, then slow cores, then SMT siblings.
 * The ranks get equal shares of each kind, since a call is as slow as its slowest rank. */
static void assign(const region *area, int workers, bool packed, int *cpus) {
    AUTO_FREE share *shares = allocate((size_t)area->ranks, sizeof *shares);
    AUTO_FREE share **owners = allocate((size_t)area->cpu_count, sizeof(share *));
    for (int rank = 0; rank < area->ranks; rank++)
        shares[rank].cpus = &cpus[(ptrdiff_t)rank * workers];
    for (int grade = 0, assigned = 0; assigned < area->ranks * workers; grade++) {
        const int reached = count_up_to_grade(area, grade);
        raise_quotas(shares, area->ranks, workers, reached - assigned);
        assign_grade(area, grade, packed, shares, owners);
        assigned = reached;
    }
}

static bool choose_by_domain(const machine *host, domain_kind kind, int ranks, int workers,
                             int *cpus) {
    int count;
    AUTO_FREE region *regions = make_regions(host, kind, ranks, &count);
    bool fits = false;
    for (int grade = 0; !fits && grade < host->grades; grade++)
        fits = fill_regions(regions, count, ranks, workers, grade);
    for (int i = 0; fits && i < count; i++) {
        if (regions[i].ranks) assign(&regions[i], workers, false, cpus);
        cpus += (ptrdiff_t)regions[i].ranks * workers;
    }
    return fits;
}

static void choose_compact(const machine *host, int ranks, int workers, int *cpus) {
    assign(&(region){host->cpus, host->cpu_count, ranks}, workers, true, cpus);
}

/* ---- The `spread` policy ---- */

/* Where a CPU is in the topology, counting only CPUs of its own grade. at[0] is the index of the
 * CPU's socket, and at[1] is the index of its NUMA node within that socket. at[2] is the index of
 * its L3 cache within that node, and at[3] is the CPU's index among those that share that cache. */
typedef struct position {
    int at[DOMAIN_KINDS + 1];
    const cpu_info *cpu;
} position;

static position next_position(const position *last, const cpu_info *cpu) {
    position next = {.cpu = cpu};
    if (!last) return next;
    int level = 0;
    for (; level < DOMAIN_KINDS && cpu->domain[level] == last->cpu->domain[level]; level++)
        next.at[level] = last->at[level];
    next.at[level] = last->at[level] + 1;
    return next;
}

static int alternate_sockets_first(const void *left, const void *right) {
    const position *a = left, *b = right;
    int level = DOMAIN_KINDS;
    while (level && a->at[level] == b->at[level])
        level--;
    return a->at[level] - b->at[level];
}

static void choose_spread(const machine *host, int ranks, int workers, int *cpus) {
    AUTO_FREE position *order = allocate((size_t)host->cpu_count, sizeof *order);
    for (int grade = 0, count = ranks * workers; count; grade++) {
        int size = 0;
        for (int i = 0; i < host->cpu_count; i++) {
            if (host->cpus[i].grade != grade) continue;
            order[size] = next_position(size ? &order[size - 1] : NULL, &host->cpus[i]);
            size++;
        }
        qsort(order, (size_t)size, sizeof *order, alternate_sockets_first);
        for (int i = 0; i < size && count; i++, count--)
            *cpus++ = order[i].cpu->number;
    }
}

/* ---- The policies ---- */

static const policy policies[] = {
    {"numa", DOMAIN_NODE, choose_compact},   {"socket", DOMAIN_SOCKET, choose_compact},
    {"l3", DOMAIN_L3, choose_compact},       {"compact", DOMAIN_KINDS, choose_compact},
    {"spread", DOMAIN_KINDS, choose_spread},
};

const policy *policy_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(policies); i++)
        if (!strcasecmp(name, policies[i].name)) return &policies[i];
    return NULL;
}

const char *first_policy_giving(const machine *host, const placement *plan) {
    const size_t count = (size_t)plan->ranks * (size_t)plan->workers;
    AUTO_FREE int *cpus = allocate(count, sizeof *cpus);
    FOR_EACH (p, policies, COUNT_OF(policies)) {
        policy_choose(host, p, plan->ranks, plan->workers, cpus);
        if (!memcmp(cpus, plan->cpus, count * sizeof *cpus)) return p->name;
    }
    return NULL;
}

int policy_all_workers(const machine *host, const policy *p, int ranks) {
    int workers = host->cpu_count / ranks, count;
    if (p->domain == DOMAIN_KINDS) return workers;
    AUTO_FREE region *regions = make_regions(host, p->domain, ranks, &count);
    for (; workers; workers--) {
        int room = 0;
        for (int i = 0; i < count; i++)
            room += regions[i].cpu_count / workers;
        if (room >= ranks) break;
    }
    return workers;
}

void policy_choose(const machine *host, const policy *p, int ranks, int workers, int *cpus) {
    if (p->domain == DOMAIN_KINDS || !choose_by_domain(host, p->domain, ranks, workers, cpus))
        p->choose(host, ranks, workers, cpus);
}

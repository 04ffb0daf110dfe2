#include "machine/policy.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Neighbouring CPUs, and how many ranks share them. */
typedef struct region {
    const cpu_info *cpus;
    int cpu_count;
    int ranks;
} region;

policy policy_find(const char *name) {
    static const char *const names[] = {"socket", "numa", "l3", "compact", "spread"};
    int which = 0;
    while (which < POLICY_NONE && strcasecmp(name, names[which]) != 0)
        which++;
    return (policy)which;
}

static int count_up_to_grade(const region *area, int grade) {
    int count = 0;
    for (int i = 0; i < area->cpu_count; i++)
        count += area->cpus[i].grade <= grade;
    return count;
}

/* ---- Ranks to regions ---- */

static bool starts_domain(const machine *host, domain_kind kind, int i) {
    return !i || host->cpus[i].domain[kind] != host->cpus[i - 1].domain[kind];
}

/* A region is one domain or, if there are more domains than ranks, one rank's run of domains. */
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

/* Gives each rank to the emptiest region that has room for it on CPUs up to `grade`. */
static bool fill_regions(region *regions, int count, int ranks, int workers, int grade) {
    for (int i = 0; i < count; i++)
        regions[i].ranks = 0;
    for (int rank = 0; rank < ranks; rank++) {
        region *best = NULL;
        for (int i = 0; i < count; i++) {
            /* The ranks of a last, partial round are spaced out, so that sockets stay level. */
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

/* ---- A region's CPUs to its ranks ---- */

typedef struct hand {
    int *cpus;
    int count;
    int quota; /* the count to reach with the present grade */
} hand;

/* Levels the hands as far as `available` more CPUs go. */
static void raise_quotas(hand *hands, int ranks, int workers, int available) {
    for (; available; available--) {
        hand *least = hands;
        for (int rank = 1; rank < ranks; rank++)
            if (hands[rank].quota < least->quota) least = &hands[rank];
        if (least->quota == workers) return;
        least->quota++;
    }
}

static void take(hand *to, const cpu_info *cpu, hand **holder) {
    if (*holder || to->count == to->quota) return;
    to->cpus[to->count++] = cpu->number;
    *holder = to;
}

static void deal_grade(const region *area, int grade, bool packed, hand *hands, hand **holders) {
    int *pool = allocate((size_t)area->cpu_count, sizeof *pool), size = 0;
    for (int i = 0; i < area->cpu_count; i++)
        if (area->cpus[i].grade == grade) pool[size++] = i;

    /* Siblings go to the rank that has the core, as far as they can. */
    for (int k = 0; k < size; k++) {
        const int i = pool[k];
        if (i && area->cpus[i - 1].core == area->cpus[i].core && holders[i - 1])
            take(holders[i - 1], &area->cpus[i], &holders[i]);
    }
    for (int rank = 0; rank < area->ranks; rank++) {
        const int first = packed ? 0 : rank * size / area->ranks;
        for (int k = 0; k < size; k++) {
            const int i = pool[(first + k) % size];
            take(&hands[rank], &area->cpus[i], &holders[i]);
        }
    }
    free(pool);
}

/* Grade by grade, so that the ranks get equally good CPUs: a call is as slow as its slowest. */
static void deal(const region *area, int workers, bool packed, int *cpus) {
    hand *hands = allocate((size_t)area->ranks, sizeof *hands);
    hand **holders = allocate((size_t)area->cpu_count, sizeof(hand *));
    for (int rank = 0; rank < area->ranks; rank++)
        hands[rank].cpus = &cpus[(ptrdiff_t)rank * workers];
    for (int grade = 0, dealt = 0; dealt < area->ranks * workers; grade++) {
        const int reached = count_up_to_grade(area, grade);
        raise_quotas(hands, area->ranks, workers, reached - dealt);
        deal_grade(area, grade, packed, hands, holders);
        dealt = reached;
    }
    free(holders);
    free(hands);
}

static bool choose_by_domain(const machine *host, domain_kind kind, int ranks, int workers,
                             int *cpus) {
    int count;
    region *regions = make_regions(host, kind, ranks, &count);
    bool fits = false;
    for (int grade = 0; !fits && grade < host->grades; grade++)
        fits = fill_regions(regions, count, ranks, workers, grade);
    for (int i = 0; fits && i < count; i++) {
        if (regions[i].ranks) deal(&regions[i], workers, false, cpus);
        cpus += (ptrdiff_t)regions[i].ranks * workers;
    }
    free(regions);
    return fits;
}

/* ---- spread ---- */

/* Where a CPU stands among those of its grade: at[0] counts sockets, at[1] the nodes of its socket,
 * at[2] the L3 caches of its node, and at[3] the CPUs under its cache. */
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

static int compare_sockets_fastest(const void *left, const void *right) {
    const position *a = left, *b = right;
    int level = DOMAIN_KINDS;
    while (level && a->at[level] == b->at[level])
        level--;
    return a->at[level] - b->at[level];
}

static void choose_spread(const machine *host, int count, int *cpus) {
    position *order = allocate((size_t)host->cpu_count, sizeof *order);
    for (int grade = 0; count; grade++) {
        int size = 0;
        for (int i = 0; i < host->cpu_count; i++) {
            if (host->cpus[i].grade != grade) continue;
            order[size] = next_position(size ? &order[size - 1] : NULL, &host->cpus[i]);
            size++;
        }
        qsort(order, (size_t)size, sizeof *order, compare_sockets_fastest);
        for (int i = 0; i < size && count; i++, count--)
            *cpus++ = order[i].cpu->number;
    }
    free(order);
}

int policy_all_workers(const machine *host, policy which, int ranks) {
    int workers = host->cpu_count / ranks, count;
    if (which == POLICY_COMPACT || which == POLICY_SPREAD) return workers;
    region *regions = make_regions(host, (domain_kind)which, ranks, &count);
    for (; workers; workers--) {
        int room = 0;
        for (int i = 0; i < count; i++)
            room += regions[i].cpu_count / workers;
        if (room >= ranks) break;
    }
    free(regions);
    return workers;
}

void policy_choose(const machine *host, policy which, int ranks, int workers, int *cpus) {
    if (which == POLICY_SPREAD)
        choose_spread(host, ranks * workers, cpus);
    else if (which == POLICY_COMPACT ||
             !choose_by_domain(host, (domain_kind)which, ranks, workers, cpus))
        deal(&(region){host->cpus, host->cpu_count, ranks}, workers, true, cpus);
}

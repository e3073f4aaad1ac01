#include "analysis/parallel/partners.h"

#include "analysis/parallel/parallel.h"
#include "base/cleanup.h"
#include "base/map.h"

enum {
    // Judging a set takes time in proportion to the job, so further ones are put together.
    MOST_SETS = 32
};

// A forest in which each tree is a set of partners.
struct member {
    size_t parent;
    bool has_partner;
    double longest; // of a root: the longest wait in its set
    size_t part;    // of a root: one more than the index of the distribution that it goes to
};

static size_t root_of(struct member *members, size_t member)
{
    while (members[member].parent != member)
        member = members[member].parent = members[members[member].parent].parent;
    return member;
}

static void join(struct member *members, size_t one, size_t other)
{
    members[one].has_partner = members[other].has_partner = true;
    members[root_of(members, one)].parent = root_of(members, other);
}

// These two give false if they cannot tell.
static bool join_by_messages(struct member *members, const struct parallel *parallel,
                             const struct site *site, const struct distribution *waits,
                             double least)
{
    bool any = false, only_receives = strcmp(site->class, "receive") == 0;
    array_for_each (pair, &parallel->traffic) {
        if (pair->from == pair->to || MAX_OF(pair->from, pair->to) >= waits->count)
            continue;
        if (waits->seconds[pair->to] >= least ||
            (!only_receives && waits->seconds[pair->from] >= least)) {
            join(members, pair->from, pair->to);
            any = true;
        }
    }
    return any;
}

static bool join_by_communicators(struct member *members, const struct team *team,
                                  const struct site *site)
{
    CLEANUP(map_deinit) struct map first_ranks = {0};
    size_t communicators = 0;
    array_for_each (row, &site->rows) {
        size_t rank = team->workers.items[team->worker_numbers[(*row)->thread] - 1].rank;
        bool added;
        uint64_t *first = map_insert(&first_ranks, (uint64_t)(*row)->communicator, &added);
        *first = added ? rank : *first;
        communicators += added;
        join(members, rank, *first);
    }
    return communicators > 1;
}

static int compare_roots(const void *first, const void *second, void *context)
{
    const struct member *members = context;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    return COMPARE(members[b].longest, members[a].longest) ?: COMPARE(a, b);
}

// Gives the number of parts.
static size_t assign_parts(struct member *members, const struct distribution *waits, double least)
{
    for (size_t i = 0; i < waits->count; i++) {
        struct member *root = &members[root_of(members, i)];
        root->longest = fmax(root->longest, waits->seconds[i]);
    }
    CLEANUP_FREE size_t *roots = memory_zeroed(waits->count + 1, sizeof *roots);
    size_t count = 0;
    for (size_t i = 0; i < waits->count; i++)
        if (members[i].parent == i && members[i].has_partner && members[i].longest >= least)
            roots[count++] = i;
    qsort_r(roots, count, sizeof *roots, compare_roots, members);
    size_t parts = MIN_OF(count, MOST_SETS);
    for (size_t i = 0; i < count; i++)
        members[roots[i]].part = i * parts / count + 1;
    return parts;
}

distribution_list partners_divide(const struct parallel *parallel, const struct site *site,
                                  const struct distribution *waits, double least)
{
    CLEANUP_FREE struct member *members = memory_zeroed(waits->count + 1, sizeof *members);
    for (size_t i = 0; i < waits->count; i++)
        members[i].parent = i;
    bool is_together = site->traits & (CLASS_COLLECTIVE | CLASS_DELAYS);
    bool is_known = is_together ? join_by_communicators(members, &parallel->team, site)
                                : join_by_messages(members, parallel, site, waits, least);
    size_t count = is_known ? assign_parts(members, waits, least) : 1;
    distribution_list parts = {0};
    for (size_t part = 1; part <= count; part++) {
        struct distribution *result = array_push(&parts);
        result->count = waits->count;
        result->seconds = memory_zeroed(waits->count + 1, sizeof *result->seconds);
        for (size_t i = 0; i < waits->count; i++) {
            if (!is_known)
                result->seconds[i] = waits->seconds[i];
            else if (members[root_of(members, i)].part == part)
                result->seconds[i] = fmax(waits->seconds[i], 0);
            else
                result->seconds[i] = NAN;
        }
        distribution_measure(result);
    }
    return parts;
}

void distribution_list_deinit(distribution_list *list)
{
    array_for_each (distribution, list)
        distribution_deinit(distribution);
    array_deinit(list);
}

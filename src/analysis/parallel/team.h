// The threads that do a run's work, and how a time is spread over them or their ranks.
#pragma once

#include <math.h>

#include "analysis/subject.h"

enum {
    MOST_MISSING_RANKS = 1 << 17
};

// Tables have a place for every rank below the highest, so a damaged one must not count.
static inline bool rank_is_plausible(const struct profile *profile, int rank)
{
    return rank >= 0 && (size_t)rank < profile->processes.count + MOST_MISSING_RANKS;
}

struct worker {
    profile_id thread; // the first, if OpenMP threads have followed one another in its place
    profile_id process;
    unsigned rank;   // 0 in a run that has no ranks
    unsigned number; // among the workers of its process, in the order in which they were created
    bool operates;   // it called operations, so the times below were measured

    // Between the start-up of the parallel runtime and its end.
    uint64_t elapsed_ns;
    uint64_t computation_ns;    // in no operation, and not idle
    uint64_t preempted_ns;      // the part of that in which it had no CPU, by its samples
    uint64_t waiting_ns;        // in operations that wait for others
    uint64_t steady_waiting_ns; // the same, as it would be without the bursts of simulation
    uint64_t idle_ns;           // an OpenMP thread between parallel regions
};

struct team {
    ARRAY(struct worker) workers; // by rank, process and number
    size_t *worker_numbers;       // by thread id: one more than its index, or 0
    size_t rank_count;            // one more than the highest rank, and at least 1
    bool has_ranks;               // more than one
    bool has_threads;             // some process has more than one worker
    bool is_partial;              // some rank is missing, or ended early
};

// Launchers, idle threads and the helper threads of runtimes are left out.
void team_init(struct team *team, const struct analysis *analysis);
void team_deinit(struct team *team);

// A damaged profile may hold any time.
static inline uint64_t ns_from_double(double ns)
{
    return (uint64_t)fmin(ns, 0x1p63);
}

struct share {
    size_t worker;
    uint64_t ns;
};

// A time, by worker. Those that had none are left out.
typedef ARRAY(struct share) share_list;

void spread_add_worker(share_list *spread, size_t worker, uint64_t ns);
// Does nothing for a thread that is no worker.
void spread_add(share_list *spread, const struct team *team, profile_id thread, uint64_t ns);
// Puts the shares in the order of their workers, one for each.
void spread_settle(share_list *spread);
uint64_t spread_sum(const share_list *spread);

// Those who are compared with each other: all ranks, or a stretch of the workers.
struct group {
    const struct team *team;
    bool of_ranks;
    size_t first_worker;
    size_t end_worker;
};

struct group group_of_ranks(const struct team *team);
struct group group_of_workers(const struct team *team);
// The workers of the process that has this one.
struct group group_of_process(const struct team *team, size_t worker);

// Ranks, unless the run has only threads.
struct group group_of_run(const struct team *team);

size_t group_size(const struct group *group);
size_t member_of(const struct group *group, size_t worker);

typedef ARRAY(size_t) member_list;

// Puts them in rising order, each once.
void members_settle(member_list *members);

// Of members in rising order: "0, 4-7 and 31".
const char *members_in_words(struct arena *arena, const member_list *members);

enum {
    // A rank has the time of its longest thread, in place of the sum of all.
    DISTRIBUTE_LONGEST = 1 << 0,
    // Members with no share are absent, in place of having 0.
    DISTRIBUTE_TAKERS_ONLY = 1 << 1,
};

struct distribution {
    double *seconds; // by member; NAN for one that is absent
    size_t count;
    size_t present;
    double least, mean, most;
    size_t least_at, most_at;
};

// Of a spread that is settled.
struct distribution distribution_of(const share_list *spread, const struct group *group,
                                    unsigned flags);
// Brings the figures up to date after a change of `seconds`.
void distribution_measure(struct distribution *distribution);
void distribution_deinit(struct distribution *distribution);

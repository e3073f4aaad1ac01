// Accesses that miss more than their data requires: by their stride, by falling into few sets, by
// having no order, or by touching too many pages.
#include <math.h>

#include "analysis/cache_line.h"
#include "analysis/diagnosis/causes.h"
#include "analysis/diagnosis/expression.h"
#include "analysis/diagnosis/wording.h"

#define MOST 0.6    // of what the accesses of a kind cost
#define NOTABLE 0.4 // of the core's own time

enum {
    LARGEST_STRUCT = 512, // a longer stride is taken for a row, unless the source shows a member
};

// The accesses of one kind.
struct group {
    const struct missing_access *costliest;
    double seconds;
    double conflict_seconds;
    double tlb_seconds;
    double misses;
    double from_memory; // of those
    double l1_conflicts;
};

static struct group group_of(const struct spot *spot, enum miss_kind kind)
{
    struct group group = {0};
    array_for_each (missing, &spot->account.missing) {
        if (missing->kind != kind)
            continue;
        if (!group.costliest ||
            (kind == MISS_STREAM && missing->conflict_seconds > group.costliest->conflict_seconds))
            group.costliest = missing;
        group.seconds += missing->seconds;
        group.conflict_seconds += missing->conflict_seconds;
        group.tlb_seconds += missing->tlb_seconds;
        group.misses += missing->misses;
        group.from_memory += missing->served[MEMORY_DRAM];
        group.l1_conflicts += missing->access->seen->l1_conflicts;
    }
    return group;
}

static double stride_of(const struct missing_access *missing)
{
    return fabs((double)missing->access->seen->stride);
}

static double percent_of_executions(const struct missing_access *missing, double count)
{
    return 100 * fmin(count / missing->access->seen->executions, 1);
}

static const char *misses_in_words(const struct spot *spot, const struct missing_access *missing)
{
    enum memory_level level = account_costliest_level(spot, missing);
    double beyond = 0;
    for (enum memory_level from = level; from < MEMORY_LEVELS; from++)
        beyond += missing->served[from];
    return spot_format(spot, "%smisses %s on %.0f%% of these accesses",
                       wording_object(spot, missing->access),
                       level == MEMORY_DRAM ? "every cache" : wording_level(level - 1),
                       percent_of_executions(missing, beyond));
}

static void offer(const struct spot *spot, const struct missing_access *missing, struct cause cause)
{
    cause.location =
        spot_location_at(spot, missing->access->seen->location, missing->access->seen->address);
    spot_offer(spot, cause);
}

static bool is_member_of_struct(const struct spot *spot, const struct missing_access *missing)
{
    struct expression expression = expression_of_access(spot, missing);
    return expression.length ? expression.has_member
                             : stride_of(missing) > 0 && stride_of(missing) <= LARGEST_STRUCT;
}

static bool walks_a_column(const struct spot *spot, const struct missing_access *missing)
{
    return spot->around.count && !is_member_of_struct(spot, missing) &&
           (spot_outer_loop(spot) || spot->around.count > 1);
}

// Swapping the loops of a transposition only moves the stride to the other array.
static bool transposes(const struct spot *spot)
{
    bool stores_in_order = false, stores_with_stride = false, loads_in_order = false;
    array_for_each (access, &spot->accesses) {
        bool in_order = (*access)->pattern == PATTERN_UNIT;
        stores_in_order |= (*access)->seen->writes && in_order && !(*access)->seen->on_stack;
        stores_with_stride |= (*access)->seen->writes && (*access)->pattern == PATTERN_STRIDED;
        loads_in_order |= (*access)->seen->reads && in_order;
    }
    return stores_in_order || (stores_with_stride && loads_in_order);
}

static const char *advice_on_stride(const struct spot *spot, const struct missing_access *missing)
{
    if (is_member_of_struct(spot, missing))
        return "Keep the fields that this loop uses in arrays of their own, apart from the rest.";
    if (!walks_a_column(spot, missing))
        return "Store the elements that this loop uses next to each other.";
    if (transposes(spot))
        return "Another array is walked the other way, so work on tiles of about 32 by 32, or "
               "store this one transposed.";
    const struct loop *outer = spot_outer_loop(spot);
    const char *index = spot->build.language == LANGUAGE_FORTRAN ? "first" : "last";
    const struct loop *in_order =
        expression_loop_in_order(spot, expression_of_access(spot, missing));
    if (in_order && in_order != outer)
        return spot_format(spot,
                           "Make the loop at line %u the innermost, so that this runs over the %s "
                           "index, or store the array transposed.",
                           in_order->row.line, index);
    if (outer && (in_order || !outer->parent) && outer->row.line &&
        outer->row.line != spot->loop->row.line)
        return spot_format(spot,
                           "Swap the loops at lines %u and %u, so that the inner one runs over the "
                           "%s index, or store the array transposed.",
                           outer->row.line, spot->loop->row.line, index);
    return spot_format(spot,
                       "Reorder the loops so that the innermost runs over the %s index, or store "
                       "the array transposed.",
                       index);
}

// A chain runs along the column, so it leaves the inner loop when the loops are swapped. The
// accesses are then neighbours, which a compiler that tries will vectorise.
static double core_after_swap(const struct spot *spot)
{
    const double most_gained = 4; // since a sum that was in a register now passes through memory
    const struct core_model *model = spot->model;
    if (!model || model->obstacles[OBSTACLE_CALL] || model->obstacles[OBSTACLE_INNER_LOOP])
        return 1;
    bool gets_vectors =
        build_vectorizes(&spot->build) && !model->vector_bits && !model->obstacles[OBSTACLE_BRANCH];
    double factor = core_model_cycles(model, CORE_WITHOUT_CHAINS) / model->cycles;
    return fmax(gets_vectors ? 0.75 * factor : factor, 1 / most_gained);
}

static void offer_stride(const struct spot *spot, const struct group *group)
{
    const struct missing_access *missing = group->costliest;
    struct parts after = account_in_order(spot, MISS_STRIDED);
    // The misses must matter by themselves, or the chain alone is the cause.
    if (walks_a_column(spot, missing) &&
        group->seconds + group->tlb_seconds > NOTABLE * spot->account.parts.core)
        after.core *= core_after_swap(spot);
    offer(spot, missing,
          (struct cause){
              .kind = "strided_access",
              .headline = "Strided access",
              .evidence = spot_format(
                  spot, "%s %suses %.0f of each line's %d bytes%s", wording_access(spot, missing),
                  stride_of(missing) > 0
                      ? spot_format(spot, "steps %s and ", wording_bytes(spot, stride_of(missing)))
                      : "",
                  missing->line_use * LINE_BYTES, LINE_BYTES, misses_in_words(spot, missing)),
              .advice = advice_on_stride(spot, missing),
              .gain = account_gain(spot, after),
          });
}

static void offer_conflict(const struct spot *spot, const struct group *group)
{
    const struct missing_access *missing = group->costliest;
    const struct profile_access *seen = missing->access->seen;
    struct parts after = account_without_conflicts(spot, missing->kind);
    bool is_stream = missing->kind == MISS_STREAM || stride_of(missing) < LINE_BYTES;
    const char *why = is_stream
                          ? "and its neighbours lie a multiple of a power of two apart"
                          : spot_format(spot, "steps %s", wording_bytes(spot, stride_of(missing)));
    offer(spot, missing,
          (struct cause){
              .kind = "cache_conflict",
              .headline = "Cache conflicts",
              .evidence = spot_format(
                  spot, "%s %s, so the lines fall into few sets of %s and evict each other%s",
                  wording_access(spot, missing), why,
                  seen->l1_conflicts > missing->misses / 2 ? "L1" : "L2",
                  misses_in_words(spot, missing)),
              .advice = spot_format(spot, "Pad %s by one cache line (64 bytes).",
                                    is_stream ? "each array, or each of its rows,"
                                    : spot->build.language == LANGUAGE_FORTRAN
                                        ? "the array's first dimension"
                                        : "each row of the array"),
              .gain = account_gain(spot, after),
          });
}

static void offer_tlb(const struct spot *spot, const struct group *group)
{
    const struct missing_access *missing = group->costliest;
    struct parts after = spot->account.parts;
    after.tlb -= group->tlb_seconds;
    offer(spot, missing,
          (struct cause){
              .kind = "tlb_misses",
              .headline = "TLB misses",
              .evidence =
                  spot_format(spot,
                              "%s touches more pages than the TLB holds%smisses the TLB on %.0f%% "
                              "of these accesses",
                              wording_access(spot, missing), wording_object(spot, missing->access),
                              percent_of_executions(missing, missing->tlb_misses)),
              .advice = "Pack the data that the loop uses into fewer pages, or ask for huge pages: "
                        "madvise(MADV_HUGEPAGE), or GLIBC_TUNABLES=glibc.malloc.hugetlb=1.",
              .gain = account_gain(spot, after),
          });
}

static bool is_mostly_tlb(const struct group *group)
{
    return group->tlb_seconds > MOST * (group->seconds + group->tlb_seconds);
}

static void offer_irregular(const struct spot *spot, const struct group *group)
{
    const struct missing_access *missing = group->costliest;
    bool chases = account_chases_pointers(spot);
    const char *advice = "Sort or renumber the indices so that neighbours in time are neighbours "
                         "in memory, or make the table smaller. If neither can be done, prefetch "
                         "some iterations ahead.";
    if (spot_is_in_header(spot))
        advice = "Use a container that keeps its elements together, such as a vector or an open "
                 "hash table, or visit the keys in order.";
    else if (chases)
        advice = "Keep the nodes in an array, in the order in which they are visited, or follow "
                 "several chains at once.";
    if (is_mostly_tlb(group))
        advice = spot_format(spot, "%s Huge pages would bring a part of that gain.", advice);
    offer(spot, missing,
          (struct cause){
              .kind = "irregular_access",
              .headline = chases ? "Pointer chasing" : "Irregular access",
              .evidence = spot_format(spot, "%s jumps about%s%s", wording_access(spot, missing),
                                      chases ? ", and each address waits for the load before" : "",
                                      misses_in_words(spot, missing)),
              .advice = advice,
              .gain = account_gain(spot, account_in_order(spot, MISS_IRREGULAR)),
          });
}

// Putting the accesses in order would also end their conflicts and their TLB misses, so those are
// the cause only where they are most of the cost and a smaller change removes them.
void cause_misses(const struct spot *spot)
{
    struct group strided = group_of(spot, MISS_STRIDED);
    if (strided.costliest) {
        bool conflicts = strided.conflict_seconds > MOST * (strided.seconds + strided.tlb_seconds);
        if (conflicts && (strided.l1_conflicts > strided.misses / 2 || transposes(spot)))
            offer_conflict(spot, &strided);
        else if (is_mostly_tlb(&strided) && !walks_a_column(spot, strided.costliest))
            offer_tlb(spot, &strided);
        else
            offer_stride(spot, &strided);
    }
    struct group irregular = group_of(spot, MISS_IRREGULAR);
    // Page walks are dear in a virtual machine, but larger pages leave the misses to memory.
    if (irregular.costliest && is_mostly_tlb(&irregular) &&
        irregular.from_memory < irregular.misses / 2)
        offer_tlb(spot, &irregular);
    else if (irregular.costliest)
        offer_irregular(spot, &irregular);

    struct group streams = group_of(spot, MISS_STREAM);
    if (streams.costliest && streams.conflict_seconds > MOST * streams.seconds)
        offer_conflict(spot, &streams);
}

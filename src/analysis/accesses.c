#include "analysis/accesses.h"

#include "analysis/analysis.h"
#include "analysis/cache_line.h"

enum {
    MOST_UNROLLED = 16,
};

static const double LEAST_REGULAR = 0.5;
static const double LEAST_AT_STRIDE = 0.25;
static const double WHOLE_LINE = 0.9;
static const double LEAST_SHARED = 0.05;

const char *access_pattern_name(enum access_pattern pattern)
{
    static const char *const names[] = {NULL, "invariant", "unit", "strided", "irregular"};
    return names[pattern];
}

const char *access_sharing_name(enum access_sharing sharing)
{
    static const char *const names[] = {NULL, "false", "true"};
    return names[sharing];
}

// In an unrolled loop each copy of an access skips what the other copies use.
static double bytes_of_copies(const struct access *access, const access_list *neighbours)
{
    double bytes = 0;
    array_for_each (other, neighbours) {
        const struct profile_access *seen = (*other)->seen;
        bool may_be_copy = seen->watched > 0 ? seen->stride == access->seen->stride
                                             : seen->size == access->seen->size;
        if ((*other)->version == access->version && may_be_copy &&
            seen->writes == access->seen->writes)
            bytes += seen->size;
    }
    return bytes;
}

static enum access_pattern pattern_of(const struct access *access, const access_list *neighbours)
{
    const struct profile_access *seen = access->seen;
    double step = seen->stride < 0 ? -(double)seen->stride : (double)seen->stride;
    if (seen->repeats)
        return PATTERN_UNIT;
    if (!(seen->watched > 0))
        return PATTERN_UNKNOWN;
    if (seen->regular < LEAST_REGULAR * seen->watched &&
        seen->at_stride < LEAST_AT_STRIDE * seen->watched)
        return PATTERN_IRREGULAR;
    if (!seen->stride)
        return PATTERN_INVARIANT;
    if (step <= seen->size)
        return PATTERN_UNIT;
    bool copies_fill_step = neighbours && bytes_of_copies(access, neighbours) >= step;
    if (access->line_use < 0)
        return copies_fill_step ? PATTERN_UNIT : PATTERN_STRIDED;
    // A walk down a short column uses whole lines too, since the next column finds them in L1.
    bool is_unrolled = copies_fill_step || step <= (double)MOST_UNROLLED * seen->size;
    return access->line_use >= WHOLE_LINE && is_unrolled ? PATTERN_UNIT : PATTERN_STRIDED;
}

static double share_of(double part, double whole)
{
    return whole > 0 ? MIN_OF(part / whole, 1) : 0;
}

static void judge(struct access *access)
{
    const struct profile_access *seen = access->seen;
    const struct subject *subject = &access->row.subject;
    access->line_use = seen->lines > 0 ? share_of(seen->used_bytes, seen->lines * LINE_BYTES) : -1;
    access->conflict_share =
        MAX_OF(share_of(seen->l1_conflicts, subject_value(subject, "l1d_misses")),
               share_of(seen->l2_conflicts, subject_value(subject, "l2_misses")));
    if (share_of(seen->falsely_shared + seen->truly_shared, seen->watched) >= LEAST_SHARED)
        access->sharing = seen->falsely_shared > seen->truly_shared ? SHARING_FALSE : SHARING_TRUE;
    access->row.weight = code_row_misses(&access->row);
}

static int compare_accesses(const void *first, const void *second)
{
    const struct access *a = *(const struct access *const *)first;
    const struct access *b = *(const struct access *const *)second;
    return COMPARE(b->row.weight, a->row.weight)
               ?: COMPARE(b->seen->executions, a->seen->executions) ?: COMPARE(a, b);
}

static struct loop *loop_of(struct analysis *analysis, const struct access *access)
{
    return access->version ? &analysis->loops.by_id[access->version->compiled->loop] : NULL;
}

void accesses_build(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct accesses *accesses = &analysis->accesses;
    struct access *all = accesses->by_id =
        arena_zeroed(&analysis->arena, profile->accesses.count, sizeof *all);
    for (size_t id = 1; id < profile->accesses.count; id++) {
        const struct profile_access *seen = all[id].seen = &profile->accesses.items[id];
        code_row_init(&all[id].row, analysis, seen->location);
        all[id].version = loops_version_at(analysis, all[id].row.module, seen->address);
        *array_push(&accesses->all) = &all[id];
    }
    array_for_each (count, &profile->access_counts)
        code_row_count(&all[count->owner].row, analysis, count);
    for (size_t id = 1; id < profile->accesses.count; id++)
        judge(&all[id]);
    array_sort(&accesses->all, compare_accesses);
    array_for_each (access, &accesses->all) {
        if ((*access)->version)
            *array_push(&loop_of(analysis, *access)->accesses) = *access;
    }
    for (size_t id = 1; id < profile->accesses.count; id++) {
        const struct loop *loop = loop_of(analysis, &all[id]);
        all[id].pattern = pattern_of(&all[id], loop ? &loop->accesses : NULL);
    }
}

void accesses_deinit(struct accesses *accesses)
{
    array_deinit(&accesses->all);
}

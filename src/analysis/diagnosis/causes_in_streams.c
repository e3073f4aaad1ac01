// Loops that stream at the bandwidth of a cache or of memory. That is a fault only if the same data
// is fetched again soon: by another loop, with which this one could be fused, or by this one, which
// could then work on blocks. Passes that only the outermost loop repeats are taken for the steps of
// time, each of which needs all of the one before.
#include <math.h>

#include "analysis/diagnosis/causes.h"
#include "analysis/diagnosis/wording.h"
#include "base/text.h"

#define NEGLIGIBLE 0.01   // of the time of a spot's streams
#define FEWEST_PASSES 3.0 // over the data, for blocks to be worth the trouble

enum {
    MOST_LINES_NAMED = 6
};

bool streams_are_the_limit(const struct spot *spot)
{
    const struct parts *parts = &spot->account.parts;
    double in_order = 0;
    array_for_each (missing, &spot->account.missing)
        in_order += missing->kind == MISS_STREAM ? missing->seconds : 0;
    return spot->loop && spot->account.is_known && in_order > 0.6 * parts->streams &&
           parts->streams > parts->core + parts->branches + parts->waits + parts->tlb;
}

// An upper bound on the size of the data that the spot streams: the peak size of the process, or
// the size of the cache that the data comes from.
static double most_data_bytes(const struct spot *spot)
{
    double bytes = 1024 * subject_value(&spot->analysis->run.subject, "max_rss_kb");
    double cache = spot->diagnosis->calibration->levels[spot->account.stream_level].cache_bytes;
    return cache > 0 ? fmin(bytes, cache) : bytes;
}

// The size of the objects that it streams, or infinity if one is not known.
static double bytes_of_objects(const struct spot *spot)
{
    double bytes = 0;
    array_for_each (missing, &spot->account.missing) {
        const struct data_object *object = access_main_object(missing->access);
        bool is_counted = missing->seconds < NEGLIGIBLE * spot->account.parts.streams;
        for (const struct missing_access *other = spot->account.missing.items; other < missing;
             other++)
            is_counted |= object && other->access->object == object;
        if (!is_counted)
            bytes += object ? (double)object->bytes : INFINITY;
    }
    return bytes > 0 ? bytes : INFINITY;
}

static double passes_in(const struct spot *spot, const struct loop *loop)
{
    return spot->account.streamed_bytes / fmax((double)loop->entries, 1) /
           fmin(most_data_bytes(spot), bytes_of_objects(spot));
}

// The innermost loop around the spot in which the same data is fetched several times, or NULL.
static const struct loop *repeating_loop(const struct spot *spot)
{
    array_for_each (loop, &spot->around)
        if (passes_in(spot, *loop) >= FEWEST_PASSES)
            return *loop;
    return NULL;
}

static const struct loop *step_loop(const struct spot *spot)
{
    return repeating_loop(spot)
               ?: spot->around.count ? spot->around.items[spot->around.count - 1]
                                     : NULL;
}

// Whether much of the data that it fetches from the level that limits it is data that it writes.
static bool rewrites_its_data(const struct spot *spot)
{
    const double much = 0.1;
    double fetched = 0, written = 0;
    array_for_each (missing, &spot->account.missing) {
        bool is_written = missing->access->seen->writes;
        array_for_each (other, &spot->accesses)
            is_written |= (*other)->seen->writes && (*other)->object == missing->access->object;
        fetched += missing->served[spot->account.stream_level];
        written += is_written ? missing->served[spot->account.stream_level] : 0;
    }
    return written > much * fetched;
}

// Whether it loads several elements of one object for each that it steps over, as a stencil does.
static bool reads_neighbours(const struct spot *spot)
{
    array_for_each (access, &spot->accesses) {
        double bytes = 0, step = fabs((double)(*access)->seen->stride);
        array_for_each (other, &spot->accesses)
            if ((*other)->seen->reads && (*other)->object == (*access)->object)
                bytes += (*other)->seen->size;
        // Arrays that one line allocates are one object, and have a comma in their name.
        const struct data_object *object = access_main_object(*access);
        if (object && !strchr(object->name, ',') && (*access)->pattern == PATTERN_UNIT &&
            step > 0 && bytes >= 2 * step)
            return true;
    }
    return false;
}

// A loop nest of a function other than main is that function's own algorithm, such as a product of
// matrices, if it reads the same data again and again without writing it.
static bool can_be_blocked(const struct spot *spot, const struct loop *repeating)
{
    // A block of a stencil needs its neighbours' results of the pass before.
    if (rewrites_its_data(spot) && reads_neighbours(spot))
        return false;
    if (repeating != spot->around.items[spot->around.count - 1])
        return true;
    const char *name = spot->analysis->profile->functions.items[repeating->row.function].name;
    const struct subject *counts = &spot->loop->row.subject;
    bool writes_little = spot->account.stream_level == MEMORY_DRAM
                             ? subject_value(counts, "dram_write_bytes") <
                                   0.1 * fmax(subject_value(counts, "dram_read_bytes"), 1)
                             : !rewrites_its_data(spot);
    return repeating->row.function == spot->loop->row.function && repeating != spot->loop->parent &&
           strcmp(name, "main") != 0 && writes_little;
}

// "'b' (8 MB) at ", or "".
static const char *objects_in_words(const struct spot *spot)
{
    const struct data_object *object = access_main_object(spot->account.missing.items[0].access);
    if (!object || !object->variable)
        return "";
    return spot_format(spot, "'%s' (%s)%s at ", object->variable,
                       wording_bytes(spot, (double)object->bytes),
                       bytes_of_objects(spot) > (double)object->bytes ? " and more" : "");
}

static struct cause bound_by_level(const struct spot *spot)
{
    enum memory_level level = spot->account.stream_level;
    return (struct cause){
        .kind = level == MEMORY_DRAM ? "memory_bound" : "cache_bound",
        .headline = level == MEMORY_DRAM ? "Memory-bound loop"
                                         : spot_format(spot, "%s-bound loop", wording_level(level)),
        .evidence =
            spot_format(spot, "it streams %s%.3g GB/s a thread from %s", objects_in_words(spot),
                        spot->account.streamed_bytes / spot->seconds / 1e9, wording_level(level)),
    };
}

static void offer_blocks(const struct spot *spot, const struct loop *repeating)
{
    // Blocks seldom fit L1, so the nearer cache still has its price.
    const double from_nearer_cache = 0.15;
    struct parts after = spot->account.parts;
    after.streams *= fmax(1 / passes_in(spot, repeating), from_nearer_cache);
    struct cause cause = bound_by_level(spot);
    cause.evidence = spot_format(
        spot, "%s, and the loop%s fetches the same data %.0f times or more", cause.evidence,
        wording_at_line(spot, repeating->row.line), passes_in(spot, repeating));
    cause.advice = spot_format(
        spot,
        "Work on blocks of the data that fit %s, and do all those passes on one block before "
        "the next. Faster arithmetic gains nothing until then.",
        spot->account.stream_level == MEMORY_L2 ? "L1" : "L2");
    cause.gain = account_gain(spot, after);
    spot_offer(spot, cause);
}

static bool runs_beside(const struct spot *spot, const struct spot *other)
{
    return streams_are_the_limit(other) && step_loop(other) == step_loop(spot) &&
           other->account.stream_level == spot->account.stream_level &&
           (step_loop(spot) || other->function == spot->function);
}

static void offer_fusion(const struct spot *spot, const spot_list *spots)
{
    double bytes = 0, most_of_one = 0;
    size_t count = 0;
    const char *lines = "";
    array_for_each (other, spots) {
        if (!runs_beside(spot, other))
            continue;
        bytes += other->account.streamed_bytes;
        most_of_one = fmax(most_of_one, other->account.streamed_bytes);
        if (count++ < MOST_LINES_NAMED && other != spot && other->loop->row.line)
            lines = spot_format(
                spot, "%s%s%s:%u", lines, *lines ? ", " : " (",
                path_file_name(spot->analysis->profile->files.items[other->loop->row.file].path
                                   ?: ""),
                other->loop->row.line);
    }
    const struct loop *step = step_loop(spot);
    double steps = step ? fmax((double)step->iterations, 1) : 1;
    // One pass has to fetch all the data once, and at least what the largest loop does.
    double fused =
        fmax(most_of_one, fmin(steps * most_data_bytes(spot), (bytes + most_of_one) / 2));
    if (count < 2)
        return;
    struct parts after = spot->account.parts;
    after.streams *= fused / bytes;
    struct cause cause = bound_by_level(spot);
    cause.evidence = spot_format(spot, "%s, as %zu more loop%s beside it%s%s", cause.evidence,
                                 count - 1, count > 2 ? "s do" : " does", lines, *lines ? ")" : "");
    cause.advice = "Fuse the loops that use the same arrays, so that each element is fetched once. "
                   "Faster arithmetic gains nothing until then.";
    cause.gain = account_gain(spot, after);
    cause.change =
        step ? (const void *)step : &spot->analysis->profile->functions.items[spot->function];
    spot_offer(spot, cause);
}

void cause_streams(const struct spot *spot, const spot_list *spots)
{
    if (!streams_are_the_limit(spot) || !(most_data_bytes(spot) > 0))
        return;
    const struct loop *repeating = repeating_loop(spot);
    if (repeating && can_be_blocked(spot, repeating))
        offer_blocks(spot, repeating);
    else
        offer_fusion(spot, spots);
}

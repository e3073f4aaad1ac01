// A message bounds the difference of two clocks from one side, and a reply from the other. Host by
// host, this finds the line that lies between the bounds.
#include <math.h>

#include "analysis/trace/matching.h"
#include "base/cleanup.h"

#define MOST_DRIFT 1e-3

enum {
    STRETCHES = 32, // of the run; each has its own bounds
    SEARCH_STEPS = 80,
    TIGHT_NS = 100000,      // bounds this close say more than any guess
    TOGETHER_NS = 10000000, // ranks leave a barrier within this, on a busy machine too
};

// What must be added to one host's time, less what is added to another's.
struct bound {
    bool known;
    double at; // since the run's start
    double ns;
};

// Of `to`, against `from`.
struct link {
    profile_id from, to;
    struct bound least[STRETCHES];
    struct bound about[STRETCHES];
};

typedef ARRAY(struct bound) bound_list;

struct host {
    ARRAY(size_t) links;
    bool queued;
    bool placed;
    bool fits; // with no drift
    double offset, drift;
};

struct fit {
    const struct trace *trace;
    struct host *hosts;
    struct map known; // indexes of `links`
    ARRAY(struct link) links;
};

static struct link *link_of(struct fit *fit, struct trace_point from, struct trace_point to)
{
    const struct thread_source *threads = fit->trace->source->threads;
    profile_id a = threads[from.thread].host, b = threads[to.thread].host;
    if (a == b)
        return NULL;
    bool added;
    uint64_t *index = map_insert(&fit->known, key_of_pair(a, b), &added);
    if (added) {
        *index = *array_push(&fit->hosts[a].links) = *array_push(&fit->hosts[b].links) =
            fit->links.count;
        *array_push(&fit->links) = (struct link){.from = a, .to = b};
    }
    return &fit->links.items[*index];
}

static size_t bound_of(const struct fit *fit, struct trace_point from, struct trace_point to,
                       struct bound *bound)
{
    const struct profile_run *run = &fit->trace->profile->run;
    *bound = (struct bound){true, (double)(int64_t)(from.ns - run->start_ns),
                            (double)(int64_t)(from.ns - to.ns)};
    return (size_t)fmax(fmin(bound->at / ((double)run->wall_ns + 1) * STRETCHES, STRETCHES - 1), 0);
}

static void take_order(void *context, struct trace_point earlier, struct trace_point later)
{
    struct link *link = link_of(context, earlier, later);
    struct bound bound;
    struct bound *least = link ? &link->least[bound_of(context, earlier, later, &bound)] : NULL;
    if (least && (!least->known || bound.ns > least->ns))
        *least = bound;
}

static void take_together(void *context, struct trace_point one, struct trace_point other)
{
    struct link *link = link_of(context, one, other);
    struct bound bound;
    size_t stretch = bound_of(context, one, other, &bound);
    if (link)
        link->about[stretch] = bound;
}

// Of one host, against those that are placed.
struct bounds {
    bound_list least, most, about;
};

static void add_bounds(bound_list *list, const struct bound *bounds, const struct host *other,
                       double sign)
{
    for (const struct bound *bound = bounds; bound < bounds + STRETCHES; bound++) {
        if (bound->known)
            *array_push(list) = (struct bound){
                true, bound->at, other->offset + other->drift * bound->at + sign * bound->ns};
    }
}

// The room for the offset at a drift, which is negative if there is none.
static double room_at(const struct bounds *bounds, double drift, double *low, double *high)
{
    *low = -INFINITY;
    *high = INFINITY;
    array_for_each (bound, &bounds->least)
        *low = fmax(*low, bound->ns - drift * bound->at);
    array_for_each (bound, &bounds->most)
        *high = fmin(*high, bound->ns - drift * bound->at);
    return *high - *low;
}

// The room is concave in the drift.
static double roomiest_drift(const struct bounds *bounds)
{
    double left = -MOST_DRIFT, right = MOST_DRIFT, low, high;
    for (int i = 0; i < SEARCH_STEPS; i++) {
        double a = left + (right - left) / 3, b = right - (right - left) / 3;
        if (room_at(bounds, a, &low, &high) < room_at(bounds, b, &low, &high))
            left = a;
        else
            right = b;
    }
    return left;
}

static int compare_bounds(const void *left, const void *right)
{
    const struct bound *a = left, *b = right;
    return COMPARE(a->ns, b->ns);
}

// Waiting makes a bound loose, so the middle of two that lie far apart would halve the waits.
static void choose_line(struct host *host, struct bounds *bounds)
{
    double low, high, guess = 0;
    host->fits = room_at(bounds, 0, &low, &high) >= 2; // for the rounding of both offsets
    if (low > high)
        host->drift = roomiest_drift(bounds);
    if (room_at(bounds, host->drift, &low, &high) < TIGHT_NS) {
        host->offset = (low + high) / 2;
        return;
    }
    array_for_each (bound, &bounds->about)
        bound->ns -= host->drift * bound->at;
    array_sort(&bounds->about, compare_bounds);
    double median = bounds->about.count ? bounds->about.items[bounds->about.count / 2].ns : 0;
    if (guess < low || guess > high || fabs(median) > TOGETHER_NS)
        guess = median;
    host->offset = fmin(fmax(guess, low + 1), high - 1);
}

static void place(struct fit *fit, profile_id id)
{
    struct host *host = &fit->hosts[id];
    struct bounds bounds = {0};
    array_for_each (index, &host->links) {
        const struct link *link = &fit->links.items[*index];
        bool comes_in = link->to == id;
        const struct host *other = &fit->hosts[comes_in ? link->from : link->to];
        if (!other->placed)
            continue;
        add_bounds(comes_in ? &bounds.least : &bounds.most, link->least, other, comes_in ? 1 : -1);
        add_bounds(&bounds.about, link->about, other, comes_in ? 1 : -1);
    }
    choose_line(host, &bounds);
    host->placed = true;
    array_deinit(&bounds.least);
    array_deinit(&bounds.most);
    array_deinit(&bounds.about);
}

// Breadth first, so that errors add up over few hops.
static void place_from(struct fit *fit, profile_id first)
{
    ARRAY(profile_id) queue = {0};
    *array_push(&queue) = first;
    fit->hosts[first].queued = true;
    for (size_t i = 0; i < queue.count; i++) {
        profile_id id = queue.items[i];
        place(fit, id);
        array_for_each (index, &fit->hosts[id].links) {
            const struct link *link = &fit->links.items[*index];
            profile_id other = link->from == id ? link->to : link->from;
            if (!fit->hosts[other].queued)
                *array_push(&queue) = other;
            fit->hosts[other].queued = true;
        }
    }
    array_deinit(&queue);
}

bool clocks_fit(struct trace *trace)
{
    size_t count = trace->profile->hosts.count;
    CLEANUP_FREE struct host *hosts = memory_zeroed(count, sizeof *hosts);
    struct fit fit = {.trace = trace, .hosts = hosts};
    error_destroy(matching_run(trace, &(struct trace_visitor){0},
                               &(struct order_visitor){&fit, take_order, take_together}, NULL));
    for (size_t id = 1; id < count; id++) {
        if (!hosts[id].queued)
            place_from(&fit, (profile_id)id);
    }
    bool all_fit = true;
    for (size_t id = 1; id < count; id++) {
        struct host_clock *clock = &trace->source->clocks[id];
        int64_t offset = llround(fmax(fmin(hosts[id].offset, 0x1p59), -0x1p59));
        clock->offset_ns += offset;
        clock->drift = hosts[id].drift;
        clock->pivot_ns = (int64_t)MIN_OF(trace->profile->run.start_ns, UINT64_C(1) << 60) + offset;
        all_fit &= hosts[id].fits;
        array_deinit(&hosts[id].links);
    }
    map_deinit(&fit.known);
    array_deinit(&fit.links);
    return all_fit;
}

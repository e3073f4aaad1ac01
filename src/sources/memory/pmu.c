#include "sources/memory/pmu.h"

#include <ctype.h>
#include <math.h>

#include "sources/sysfs.h"

enum {
    MOST_CPUS = 8192, // the kernel's own limit
    MOST_SEATS = 256,
};

#define SAME_SCALE 1e-6

static bool parse_whole(const char *text, unsigned long limit, unsigned long *value)
{
    char *end;
    if (!text || !isdigit((unsigned char)*text))
        return false;
    *value = strtoul(text, &end, 10);
    return !end[strspn(end, " ")] && *value <= limit;
}

// -1 if it is unknown, as it is for an offline CPU.
static int socket_of(unsigned long cpu, struct arena *arena)
{
    unsigned long socket;
    const char *text =
        sysfs_read(arena, "devices/system/cpu/cpu%lu/topology/physical_package_id", cpu);
    return parse_whole(text, UINT16_MAX, &socket) ? (int)socket : -1;
}

static bool is_offline(unsigned long cpu, struct arena *arena)
{
    const char *online = sysfs_read(arena, "devices/system/cpu/cpu%lu/online", cpu);
    return online && *online == '0';
}

static void move_to_online_cpu(struct pmu_seat *seat, struct arena *arena)
{
    const char *online = sysfs_read(arena, "devices/system/cpu/online") ?: "";
    for (unsigned long first, last; sysfs_next_range(&online, &first, &last);) {
        for (unsigned long cpu = first; cpu <= last && cpu < MOST_CPUS; cpu++) {
            if (socket_of(cpu, arena) == seat->socket && !is_offline(cpu, arena)) {
                seat->cpu = (int)cpu;
                return;
            }
        }
    }
    seat->problem =
        arena_format(arena, "CPU %d is offline, and its socket has no other", seat->cpu);
}

struct error *pmu_find_seats(const char *pmu, struct arena *arena, pmu_seat_list *seats)
{
    const char *mask = sysfs_read(arena, SYSFS_PMUS "/%s/cpumask", pmu), *rest = mask;
    if (!mask || !*mask)
        return error_create("its cpumask is missing or empty");
    for (unsigned long first, last; sysfs_next_range(&rest, &first, &last);) {
        if (first > last || last >= MOST_CPUS || seats->count + last - first >= MOST_SEATS)
            return error_create("its cpumask '%.40s' is impossible", mask);
        for (unsigned long cpu = first; cpu <= last; cpu++) {
            struct pmu_seat seat = {.socket = socket_of(cpu, arena), .cpu = (int)cpu};
            if (seat.socket < 0)
                seat.socket = (int)seats->count;
            if (is_offline(cpu, arena))
                move_to_online_cpu(&seat, arena);
            *array_push(seats) = seat;
        }
    }
    return *rest ? error_create("its cpumask '%.40s' is not a list of CPUs", mask) : NULL;
}

// 0 if the files make no sense.
static double published_bytes(const char *scale, const char *unit)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"MiB", 0x1p20}, {"KiB", 0x1p10}, {"GiB", 0x1p30},
                 {"MB", 1e6},     {"B", 1},        {"Bytes", 1}};
    char *end;
    double factor = strtod(scale, &end);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double bytes = factor * units[i].bytes;
        if (!*end && strcasecmp(unit, units[i].name) == 0 && bytes >= 0.5 && bytes <= UINT32_MAX)
            return bytes;
    }
    return 0;
}

static double bytes_of_count(struct controllers *controllers, const struct controller_kind *kind,
                             const char *pmu, const char *alias)
{
    struct arena *arena = &controllers->arena;
    const char *scale = sysfs_read(arena, SYSFS_PMUS "/%s/events/%s.scale", pmu, alias);
    const char *unit = sysfs_read(arena, SYSFS_PMUS "/%s/events/%s.unit", pmu, alias) ?: "MiB";
    double bytes = scale ? published_bytes(scale, unit) : kind->bytes;
    if (fabs(bytes - kind->bytes) <= SAME_SCALE * bytes)
        return kind->bytes;
    bool is_wrong = !bytes || fabs(bytes - kind->wrong_bytes) <= SAME_SCALE * bytes;
    name_list_add(&controllers->notes,
                  arena_format(arena,
                               "the kernel's scale for %s, '%.40s %.10s', is %s; a count is "
                               "taken as %g bytes",
                               alias, scale, unit,
                               is_wrong ? (bytes ? "a known mistake" : "malformed") : "unusual",
                               is_wrong ? kind->bytes : bytes));
    return is_wrong ? kind->bytes : bytes;
}

static bool encodes_as(const char *pmu, const char *terms, const struct event_code *code)
{
    struct event_code other = {0};
    struct error *error = pmu_terms_encode(pmu, terms, &other);
    bool same = !error && memcmp(other.config, code->config, sizeof code->config) == 0;
    error_destroy(error);
    return same;
}

// The kernel's alias comes first, since it knows CPUs that the data files do not.
static struct error *encode_event(struct controllers *controllers,
                                  const struct controller_event *event, const char *pmu,
                                  unsigned offset, struct event_code *code)
{
    struct arena *arena = &controllers->arena;
    const char *terms =
        event->alias ? sysfs_read(arena, SYSFS_PMUS "/%s/events/%s", pmu, event->alias) : NULL;
    if (terms && !terms[strspn(terms, ", ")])
        return error_create("its event %s is empty", event->alias);
    if (terms) {
        TRY(error_wrap(pmu_terms_encode(pmu, terms, code), "its event %s", event->alias));
        if (!event->wrong || !event->terms || !encodes_as(pmu, event->wrong, code))
            return NULL;
        name_list_add(&controllers->notes,
                      arena_format(arena,
                                   "the kernel's codes for %s are a known mistake; %s is used",
                                   event->alias, event->terms));
        *code = (struct event_code){0};
    }
    if (!event->terms)
        return error_create("it has no event %s", event->alias);
    terms = event->terms;
    if (offset)
        terms = arena_format(arena, "%s,event=%lu", terms,
                             strtoul(strstr(terms, "event=") + strlen("event="), NULL, 0) + offset);
    return pmu_terms_encode(pmu, terms, code);
}

const char *pmu_alias(const struct controller_kind *kind, const struct controller_event *event,
                      unsigned index, struct arena *arena)
{
    return event->alias && kind->channels > 1 ? arena_format(arena, "%s%u", event->alias, index)
                                              : event->alias;
}

struct error *pmu_encode_channel(struct controllers *controllers,
                                 const struct controller_kind *kind, unsigned index,
                                 struct controller_channel *channel)
{
    const char *pmu = channel->pmu;
    unsigned long type;
    if (!parse_whole(sysfs_read(&controllers->arena, SYSFS_PMUS "/%s/type", pmu), INT32_MAX, &type))
        return error_create("its type is missing or not a number");
    for (size_t i = 0; i < kind->event_count; i++) {
        struct controller_event event = kind->events[i];
        event.alias = pmu_alias(kind, &event, index, &controllers->arena);
        TRY(encode_event(controllers, &event, pmu, index * kind->event_step, &channel->codes[i]));
        channel->codes[i].type = (uint32_t)type;
        channel->bytes[i] =
            event.alias ? bytes_of_count(controllers, kind, pmu, event.alias) : kind->bytes;
    }
    return NULL;
}

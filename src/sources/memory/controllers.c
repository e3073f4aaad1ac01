#include "sources/memory/controllers.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/cleanup.h"
#include "sources/memory/pmu.h"
#include "sources/sysfs.h"

// Why a kind is taken to be this machine's, from the best reason to the worst.
enum evidence {
    EVIDENCE_CPU,
    EVIDENCE_ALIASES,
    EVIDENCE_FORMAT,
    EVIDENCE_COUNT,
};

static bool names_cpu(const struct controller_kind *kind, const char *identity, struct arena *arena)
{
    CLEANUP(name_list_deinit) name_list patterns = {0};
    name_list_split(&patterns, kind->match, arena);
    array_for_each (pattern, &patterns)
        if (fnmatch(*pattern, identity, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool has_evidence(const struct controller_kind *kind, enum evidence evidence,
                         const char *pmu, struct arena *arena)
{
    const struct controller_event *event = &kind->events[0];
    if (evidence == EVIDENCE_CPU)
        return names_cpu(kind, cpu_identity(arena), arena);
    const char *alias = pmu_alias(kind, event, 0, arena);
    if (evidence == EVIDENCE_ALIASES)
        return alias && sysfs_read(arena, SYSFS_PMUS "/%s/events/%s", pmu, alias);
    return kind->may_guess && event->terms;
}

// The N of uncore_imc_N, or 0.
static int number_of(const char *pmu)
{
    const char *last = strrchr(pmu, '_');
    return last && isdigit((unsigned char)last[1]) ? (uint16_t)strtoul(last + 1, NULL, 10) : 0;
}

static struct error *add_pmu(struct controllers *controllers, const struct controller_kind *kind,
                             const char *pmu)
{
    CLEANUP(pmu_seat_list_deinit) pmu_seat_list seats = {0};
    TRY(pmu_find_seats(pmu, &controllers->arena, &seats));
    size_t before = controllers->channels.count;
    for (unsigned index = 0; index < kind->channels; index++) {
        struct controller_channel channel = {
            .pmu = pmu,
            .memory = kind->memory,
            .event_count = kind->event_count,
            .number = number_of(pmu) * (int)kind->channels + (int)index,
        };
        struct error *error = pmu_encode_channel(controllers, kind, index, &channel);
        if (error) {
            controllers->channels.count = before;
            return error;
        }
        array_for_each (seat, &seats) {
            channel.socket = seat->socket;
            channel.cpu = seat->cpu;
            channel.problem = seat->problem;
            *array_push(&controllers->channels) = channel;
        }
    }
    return NULL;
}

static void try_kind(struct controllers *controllers, const struct controller_kind *kind,
                     enum evidence evidence, const name_list *pmus)
{
    struct arena *arena = &controllers->arena;
    CLEANUP(name_list_deinit) name_list own = {0};
    CLEANUP(name_list_deinit) name_list problems = {0};
    bool fits = false;
    array_for_each (pmu, pmus) {
        if (fnmatch(kind->pmu, *pmu, FNM_EXTMATCH) == 0) {
            *array_push(&own) = *pmu;
            fits = fits || has_evidence(kind, evidence, *pmu, arena);
        }
    }
    if (!fits)
        return;
    controllers->notes.count = 0;
    array_for_each (pmu, &own) {
        struct error *error = add_pmu(controllers, kind, *pmu);
        if (error)
            *array_push(&problems) = arena_format(arena, "%s: %s", *pmu, error->message);
        error_destroy(error);
    }
    if (controllers->channels.count) {
        controllers->name = kind->name;
        controllers->description = kind->description;
    }
    // Of kinds that fail altogether, the likeliest one tells why.
    if (controllers->description || !controllers->problems.count) {
        name_list earlier = controllers->problems;
        controllers->problems = problems;
        problems = earlier;
    }
    if (controllers->description && evidence == EVIDENCE_FORMAT)
        *array_push(&controllers->notes) = arena_format(
            arena, "the codes of %s are assumed for this CPU (%s); 'fathom mem --check' tests them",
            kind->name, cpu_identity(arena));
    if (controllers->description && kind->note)
        *array_push(&controllers->notes) = kind->note;
}

static bool is_for(const struct controller_kind *kind, const char *memory)
{
    return strcmp(kind->memory ?: "", memory) == 0;
}

static const char *both(const char *first, const char *second, struct arena *arena)
{
    return first && second ? arena_format(arena, "%s and %s", first, second) : first ?: second;
}

static void add_memory(struct controllers *all, const char *memory, const name_list *pmus)
{
    struct controllers found = {.arena = all->arena};
    for (enum evidence evidence = 0; evidence < EVIDENCE_COUNT; evidence++)
        array_for_each (kind, &all->kinds)
            if (!found.description && is_for(kind, memory))
                try_kind(&found, kind, evidence, pmus);
    all->arena = found.arena;
    found.arena = (struct arena){0};
    all->name = both(all->name, found.name, &all->arena);
    all->description = both(all->description, found.description, &all->arena);
    array_for_each (channel, &found.channels)
        *array_push(&all->channels) = *channel;
    array_for_each (note, &found.notes)
        *array_push(&all->notes) = *note;
    array_for_each (problem, &found.problems)
        *array_push(&all->problems) = *problem;
    controllers_deinit(&found);
}

static int compare_channels(const void *first, const void *second)
{
    const struct controller_channel *a = first, *b = second;
    return COMPARE(a->socket, b->socket) ?: strcmp(a->memory ?: "", b->memory ?: "") ?: COMPARE(a->number, b->number) ?: COMPARE(a->cpu, b->cpu);
}

// A socket of several dies has each PMU once on every die; their channels are numbered on, and
// so are those of a second memory.
static void order_channels(struct controllers *controllers)
{
    array_sort(&controllers->channels, compare_channels);
    for (size_t i = 1; i < controllers->channels.count; i++) {
        struct controller_channel *channel = &controllers->channels.items[i];
        if (channel->socket == channel[-1].socket)
            channel->number = MAX_OF(channel->number, channel[-1].number + 1);
    }
}

bool controllers_may_exist(void)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(name_list_deinit) name_list pmus = {0};
    sysfs_list(&arena, SYSFS_PMUS, &pmus);
    array_for_each (pmu, &pmus)
        if (sysfs_read(&arena, SYSFS_PMUS "/%s/cpumask", *pmu))
            return true;
    return false;
}

struct error *controllers_init(struct controllers *controllers, const struct catalog *catalog)
{
    *controllers = (struct controllers){0};
    CLEANUP(name_list_deinit) name_list pmus = {0};
    sysfs_list(&controllers->arena, SYSFS_PMUS, &pmus);
    TRY(controller_kinds_read(catalog, &controllers->arena, &controllers->kinds));
    CLEANUP(name_list_deinit) name_list memories = {0};
    name_list_add(&memories, "");
    array_for_each (kind, &controllers->kinds)
        name_list_add(&memories, kind->memory ?: "");
    array_for_each (memory, &memories)
        add_memory(controllers, *memory, &pmus);
    order_channels(controllers);
    return NULL;
}

void controllers_deinit(struct controllers *controllers)
{
    array_deinit(&controllers->kinds);
    array_deinit(&controllers->channels);
    array_deinit(&controllers->notes);
    array_deinit(&controllers->problems);
    arena_deinit(&controllers->arena);
}

#include "analysis/quantities.h"

profile_id quantity_find(const struct profile *profile, const char *name)
{
    const uint64_t *id = map_find(&profile->quantity_by_name, map_key_of_text(name));
    return id ? (profile_id)*id : 0;
}

struct quantity quantity_named(const struct profile *profile, const char *name)
{
    static const char *const names[] = {
        [QUANTITY_WALL_SECONDS] = "wall_seconds",
        [QUANTITY_CPU_SECONDS] = "cpu_seconds",
        [QUANTITY_SIMULATION_SECONDS] = "simulation_seconds",
        [QUANTITY_CYCLES] = "cycles",
        [QUANTITY_CLOCK_HZ] = "clock_hz",
    };
    struct quantity quantity = {name, quantity_find(profile, name), QUANTITY_PLAIN};
    for (enum quantity_kind kind = QUANTITY_PLAIN + 1; kind < COUNT_OF(names); kind++)
        if (strcmp(name, names[kind]) == 0)
            quantity.kind = kind;
    return quantity;
}

void quantities_init(struct quantities *quantities, const struct profile *profile,
                     const struct catalog *catalog, struct arena *arena)
{
    const definition_list *definitions = catalog_definitions(catalog);
    quantities->by_definition = arena_zeroed(arena, definitions->count, sizeof(struct quantity));
    for (size_t i = 0; i < definitions->count; i++)
        quantities->by_definition[i] = quantity_named(profile, definitions->items[i]->name);
    quantities->instructions = quantity_find(profile, "instructions");
}

#include "profile/common_counts.h"

#include "profile/tables.h"

static profile_id quantity_named(struct profile *profile, const char *name)
{
    for (size_t id = 1; id < profile->quantities.count; id++)
        if (strcmp(profile->quantities.items[id], name) == 0)
            return (profile_id)id;
    *array_push(&profile->quantities) = name;
    return (profile_id)profile->quantities.count - 1;
}

void profile_spread_common_counts(struct profile *profile)
{
    const struct table *table = table_of(PROFILE_TABLE_location);
    const uint32_t sums = table_sums(table);
    profile_id quantities[MOST_COLUMNS] = {0};
    array_for_each (row, &profile->locations) {
        // Each sum is named for its quantity.
        for (uint32_t rest = sums; rest; rest &= rest - 1) {
            int i = __builtin_ctz(rest);
            uint64_t value = *(const uint64_t *)((const char *)row + table->columns[i].offset);
            if (!value)
                continue;
            if (!quantities[i])
                quantities[i] = quantity_named(profile, table->columns[i].name);
            *array_push(&profile->location_counts) =
                (struct profile_code_count){.owner = (profile_id)(row - profile->locations.items),
                                            .quantity = quantities[i],
                                            .source = "exact",
                                            .value = value};
        }
    }
}

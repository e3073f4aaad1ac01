#include "analysis/diagnosis/wording.h"

#include <math.h>

#include "analysis/diagnosis/expression.h"

const char *wording_speedup(const struct spot *spot, double speedup)
{
    if (speedup >= 10)
        return "Expect 10 times the speed or more here.";
    return spot_format(spot, "Expect about %.*f times the speed here.", speedup < 1.95, speedup);
}

const char *wording_bytes(const struct spot *spot, double bytes)
{
    static const char *const units[] = {"KB", "MB", "GB", "TB"};
    if (bytes < 1000)
        return spot_format(spot, "%.0f bytes", bytes);
    if (bytes < 100000)
        return spot_format(spot, "%.0f,%03.0f bytes", floor(bytes / 1000), fmod(bytes, 1000));
    size_t unit = 0;
    for (bytes /= 1000; bytes >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1000;
    return spot_format(spot, "%.*f %s", bytes < 10, bytes, units[unit]);
}

const char *wording_level(enum memory_level level)
{
    static const char *const names[] = {"L1", "L2", "L3", "memory"};
    return names[level];
}

const char *wording_each(const struct spot *spot)
{
    return spot->loop ? "each iteration" : "each call";
}

const char *wording_at_line(const struct spot *spot, unsigned line)
{
    return line ? spot_format(spot, " at line %u", line) : "";
}

const char *wording_access(const struct spot *spot, const struct missing_access *missing)
{
    const struct profile_access *seen = missing->access->seen;
    struct expression found = expression_of_access(spot, missing);
    if (found.length)
        return spot_format(spot, "'%.*s'", (int)found.length, found.text);
    profile_id location = spot_location_at(spot, seen->location, seen->address);
    return spot_format(
        spot, "%s%s", seen->reads ? "a load" : "a store",
        wording_at_line(spot, spot->analysis->profile->locations.items[location].line));
}

const char *wording_object(const struct spot *spot, const struct access *access)
{
    const struct data_object *object = access_main_object(access);
    if (!object)
        return "; it ";
    const char *size = wording_bytes(spot, (double)object->bytes);
    if (object->variable)
        return spot_format(spot, "; '%s' (%s) ", object->variable, size);
    return spot_format(spot, "; the %s (%s) ", object->name, size);
}

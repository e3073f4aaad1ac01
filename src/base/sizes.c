#include "base/sizes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool size_parse(const char *text, uint64_t *bytes)
{
    static const char prefixes[] = "KMGT";
    char *unit;
    double size = strtod(text, &unit);
    if (unit == text)
        return false;
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        size *= (double)(UINT64_C(1024) << 10 * (prefix - prefixes));
        unit += 1 + (unit[1] == 'i');
    }
    if ((*unit && strcasecmp(unit, "B") != 0) || !(size >= 0 && size < 0x1p62))
        return false;
    *bytes = (uint64_t)size;
    return true;
}

#include "profile/resources.h"

#include <string.h>
#include <sys/resource.h>

#define RESOURCE(name, field, kind)                                   \
    {                                                                 \
        name, offsetof(struct rusage, field), PROFILE_RESOURCE_##kind \
    }

const struct profile_resource profile_resources[PROFILE_RESOURCE_TOTAL] = {
    RESOURCE("user_seconds", ru_utime, TIME),
    RESOURCE("system_seconds", ru_stime, TIME),
    RESOURCE("max_rss_kb", ru_maxrss, PEAK),
    RESOURCE("shared_text_kb_seconds", ru_ixrss, UNFILLED),
    RESOURCE("unshared_data_kb_seconds", ru_idrss, UNFILLED),
    RESOURCE("minor_faults", ru_minflt, COUNT),
    RESOURCE("major_faults", ru_majflt, COUNT),
    RESOURCE("swaps", ru_nswap, UNFILLED),
    RESOURCE("block_inputs", ru_inblock, COUNT),
    RESOURCE("block_outputs", ru_oublock, COUNT),
    RESOURCE("messages_sent", ru_msgsnd, UNFILLED),
    RESOURCE("messages_received", ru_msgrcv, UNFILLED),
    RESOURCE("signals", ru_nsignals, UNFILLED),
    RESOURCE("voluntary_switches", ru_nvcsw, COUNT),
    RESOURCE("involuntary_switches", ru_nivcsw, COUNT),
};

const struct profile_resource *profile_resource_find(const char *name)
{
    for (size_t i = 0; i < PROFILE_RESOURCE_TOTAL; i++)
        if (strcmp(profile_resources[i].name, name) == 0)
            return &profile_resources[i];
    return NULL;
}

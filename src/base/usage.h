// Arithmetic on the kernel's resource figures. It needs no libc.
#pragma once

#include <sys/resource.h>
#include <sys/time.h>

// Adds, or with a `sign` of -1 subtracts. The peak of memory is the greater of the two.
static inline void usage_add(struct rusage *total, const struct rusage *part, long sign)
{
    if (sign > 0) {
        timeradd(&total->ru_utime, &part->ru_utime, &total->ru_utime);
        timeradd(&total->ru_stime, &part->ru_stime, &total->ru_stime);
    } else {
        timersub(&total->ru_utime, &part->ru_utime, &total->ru_utime);
        timersub(&total->ru_stime, &part->ru_stime, &total->ru_stime);
    }
    if (part->ru_maxrss > total->ru_maxrss)
        total->ru_maxrss = part->ru_maxrss;
    total->ru_minflt += sign * part->ru_minflt;
    total->ru_majflt += sign * part->ru_majflt;
    total->ru_inblock += sign * part->ru_inblock;
    total->ru_oublock += sign * part->ru_oublock;
    total->ru_nvcsw += sign * part->ru_nvcsw;
    total->ru_nivcsw += sign * part->ru_nivcsw;
}

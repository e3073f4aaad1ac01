#include "collect/context.h"

#include <fnmatch.h>
#include <gnu/libc-version.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/proc_cpus.h"
#include "base/raw_syscall.h"
#include "base/secrets.h"

// The environment holds secrets, so only what steers speed is recorded.
static const char *const recorded_variables[] = {
    "OMP_*",
    "GOMP_*",
    "KMP_*",
    "OMPI_MCA_*",
    "MPICH_*",
    "MPIR_CVAR_*",
    "I_MPI_*",
    "MV2_*",
    "UCX_*",
    "FI_PROVIDER",
    "SHMEM_*",
    "OPENBLAS_*",
    "MKL_*",
    "BLIS_*",
    "*_NUM_THREADS",
    "LD_PRELOAD",
    "LD_LIBRARY_PATH",
    "GLIBC_TUNABLES",
    "MALLOC_*",
    "PYTHONHASHSEED",
    "PERL_HASH_SEED",
    "SLURM_JOB_ID",
    "SLURM_ARRAY_JOB_ID",
    "SLURM_ARRAY_TASK_ID",
    "PBS_ARRAY_INDEX",
    "PBS_ARRAYID",
    "LSB_JOBINDEX",
    "SLURM_NTASKS",
    "SLURM_CPU_BIND",
    "SLURM_CPUS_PER_TASK",
};

// Launchers put contact addresses, keys and whole command lines among their settings.
static const char *const withheld_variables[] = {
    "*_URI*", "*_URL*", "*ENV*", "*ARGS*", "*precondition_transports*",
};

static void add_setting(struct run_context *context, const char *section, const char *name,
                        const char *value)
{
    *array_push(&context->settings) =
        (struct setting){text_copy(section), text_copy(name), secrets_hide(value)};
}

static bool matches_any(const char *name, const char *const *patterns, size_t count, int flags)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(patterns[i], name, flags) == 0)
            return true;
    }
    return false;
}

static void add_environment(struct run_context *context)
{
    for (char **entry = environ; *entry; entry++) {
        size_t length = strcspn(*entry, "=");
        CLEANUP_FREE char *name = memory_checked(strndup(*entry, length));
        if ((*entry)[length] &&
            matches_any(name, recorded_variables, COUNT_OF(recorded_variables), 0) &&
            !secrets_in_name(name) &&
            !matches_any(name, withheld_variables, COUNT_OF(withheld_variables), FNM_CASEFOLD))
            add_setting(context, "environment", name, *entry + length + 1);
    }
}

static char *describe_cpu(void)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const struct cpuinfo info = cpuinfo_read(&arena);
    const char *name = cpuinfo_field(&info, "model name");
    const char *implementer = cpuinfo_field(&info, "CPU implementer");
    const char *part = cpuinfo_field(&info, "CPU part");
    if (name)
        return text_copy(name);
    return implementer && part ? text_format("Arm implementer %s, part %s", implementer, part)
                               : NULL;
}

static unsigned widest_vector_bits(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return 512;
    if (__builtin_cpu_supports("avx"))
        return 256;
#endif
    return 128;
}

static void add_affinity(struct run_context *context)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    CLEANUP_FREE char *count = text_format("%d", CPU_COUNT(&allowed));
    add_setting(context, "system", "allowed_cpus", count);
}

bool addresses_are_randomized(void)
{
    int current = personality(QUERY_PERSONALITY);
    if (current != -1 && current & ADDR_NO_RANDOMIZE)
        return false;
    CLEANUP_FCLOSE FILE *file = fopen("/proc/sys/kernel/randomize_va_space", "re");
    return !file || fgetc(file) != '0';
}

void run_context_gather(struct run_context *context)
{
    struct utsname system = {0};
    uname(&system);
    *context = (struct run_context){
        .host = text_copy(system.nodename),
        .cpu = describe_cpu(),
        .cpus = (unsigned)sysconf(_SC_NPROCESSORS_ONLN),
        .vector_bits = widest_vector_bits(),
    };
    add_setting(context, "system", "kernel", system.release);
    add_setting(context, "system", "architecture", system.machine);
    add_setting(context, "system", "glibc", gnu_get_libc_version());
    add_setting(context, "system", "address_randomization",
                addresses_are_randomized() ? "on" : "off");
    add_affinity(context);
    add_environment(context);
}

profile_id run_context_write(const struct run_context *context, struct profile_writer *writer)
{
    uint64_t booted_ns = raw_clock_ns(CLOCK_REALTIME) - raw_clock_ns(CLOCK_MONOTONIC);
    profile_id host = profile_add_host(writer, &(struct profile_host){
                                                   .name = context->host ?: "[unknown]",
                                                   .cpu = context->cpu,
                                                   .cpus = context->cpus,
                                                   .vector_bits = context->vector_bits,
                                                   .booted_unix_ns = (int64_t)booted_ns,
                                               });
    array_for_each (setting, &context->settings)
        profile_add_setting(writer, host, setting->section, setting->name, setting->value);
    return host;
}

// Nobody can change clock_nanosleep or write, so a stack's time belongs to its innermost frame that
// the user wrote. Time spent waiting for other ranks, threads or children is left out: it mirrors
// their work, and would stand beside the cause with the same size. Its sites have rows of their
// own.
//
// Contexts are visited with callers first, so each one's owner is its caller's, unless one of its
// own frames has as good a claim.
#include "analysis/compare/wall_time.h"

#include <fnmatch.h>

#include "analysis/diagnosis/library_names.h"
#include "analysis/parallel/parallel.h"
#include "analysis/stack.h"
#include "base/cleanup.h"
#include "base/source_files.h"
#include "base/text.h"

enum claim {
    CLAIM_NONE,
    CLAIM_WEAK, // an interpreter, or a program without lines, which may hold its libraries
    CLAIM_STRONG,
};

// What the owner has called. The outermost function whose name tells anything decides.
enum callee {
    CALLEE_UNKNOWN,
    CALLEE_SERVES,    // all of its time is the owner's
    CALLEE_WAITS,     // it waits for others, but may also run their code
    CALLEE_OPERATION, // of a runtime for ranks, its start-up included
};

struct owner {
    profile_id function;
    enum claim claim;
    enum callee callee;
};

static enum callee callee_named(const char *name)
{
    static const struct {
        const char *pattern;
        enum callee callee;
    } rules[] = {
        {"@(?(P)MPI_File_*|?(p)mpi_file_*|system|pclose)", CALLEE_SERVES},
        {"@(?(P)MPI?(X)_*|?(p)mpi_*_|?(p)shmem_*|start_pes)", CALLEE_OPERATION},
        {"@(GOMP_*|gomp_*|kmp*|omp_set_*lock*|exec_blas_async_wait)", CALLEE_WAITS},
        {"@(pthread_*join*|thrd_join|pthread_barrier_wait|wait?(3|4|id|pid))", CALLEE_WAITS},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (fnmatch(rules[i].pattern, name, FNM_EXTMATCH) == 0)
            return rules[i].callee;
    return CALLEE_UNKNOWN;
}

// The claims of a module's code, with and without a line.
struct module_claims {
    enum claim with_line, without_line;
};

static struct module_claims claims_of_module(const char *path)
{
    const char *name = path_file_name(path);
    // Code that has no file, such as a script's, is named in brackets.
    if (path[0] == '[')
        return (struct module_claims){CLAIM_STRONG, CLAIM_NONE};
    // On a cluster, MPI is often installed with its lines and outside the system's folders.
    if (library_module_at(path) != LIBRARY_NONE ||
        fnmatch("@(lib@(mpi|mpich|mpifort|oshmem|open-pal|open-rte|pmi|pmix|event|uc[mpst]|fabric)"
                "[-_.]*|mca_*.so)",
                name, FNM_EXTMATCH) == 0)
        return (struct module_claims){CLAIM_NONE, CLAIM_NONE};
    // An interpreter and its packages may have lines, but the script is what the user wrote.
    if (fnmatch("@(*/?(lib)python[0-9]*([!/])|*/lib/python*/*)", path, FNM_EXTMATCH) == 0)
        return (struct module_claims){CLAIM_WEAK, CLAIM_WEAK};
    if (!strstr(name, ".so"))
        return (struct module_claims){CLAIM_STRONG, CLAIM_WEAK};
    bool is_installed = fnmatch("*/lib?(64)/*", path, FNM_EXTMATCH) == 0;
    return (struct module_claims){CLAIM_STRONG, is_installed ? CLAIM_NONE : CLAIM_STRONG};
}

struct frame_facts {
    bool is_known;
    enum claim claim;
    enum callee callee;
};

static struct frame_facts facts_of(struct analysis *analysis, const struct module_claims *modules,
                                   const struct profile_location *frame)
{
    const struct profile_function *function = &analysis->profile->functions.items[frame->function];
    const char *file = analysis->profile->files.items[frame->file].path;
    enum claim claim =
        frame->line ? modules[function->module].with_line : modules[function->module].without_line;
    if (frame->spinning || is_system_header(file) ||
        fnmatch("@(std::*|__gnu_cxx::*|*@plt|_start)", function->name, FNM_EXTMATCH) == 0)
        claim = CLAIM_NONE;
    // Python's own modules and its installed packages.
    if (file && strstr(file, "/lib/python"))
        claim = MIN_OF(claim, CLAIM_WEAK);
    if (claim == CLAIM_STRONG)
        return (struct frame_facts){true, claim, CALLEE_UNKNOWN};
    enum callee callee = callee_named(library_plain_name(&analysis->arena, function->name));
    return (struct frame_facts){true, callee ? CLAIM_NONE : claim, callee};
}

// By context id. The caller frees it.
static struct owner *owners_of_contexts(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    CLEANUP_FREE struct module_claims *modules =
        memory_zeroed(profile->modules.count, sizeof *modules);
    for (size_t id = 1; id < profile->modules.count; id++)
        modules[id] = claims_of_module(profile->modules.items[id].path);
    CLEANUP_FREE struct frame_facts *facts = memory_zeroed(profile->locations.count, sizeof *facts);
    struct owner *owners = memory_zeroed(profile->contexts.count, sizeof *owners);
    location_list frames = {0};
    for (size_t id = 1; id < profile->contexts.count; id++) {
        const struct profile_context *context = &profile->contexts.items[id];
        frames.count = 0;
        for (profile_id at = context->location; at; at = profile->locations.items[at].inlined_at)
            *array_push(&frames) = at;
        struct owner owner = owners[context->parent];
        while (frames.count) {
            profile_id at = frames.items[--frames.count];
            const struct profile_location *frame = &profile->locations.items[at];
            if (!facts[at].is_known)
                facts[at] = facts_of(analysis, modules, frame);
            // What an operation calls is a part of it, even where it is linked into the program.
            bool is_inside = owner.callee == CALLEE_OPERATION || owner.callee == CALLEE_SERVES;
            if (facts[at].claim && facts[at].claim >= owner.claim && !is_inside)
                owner = (struct owner){frame->function, facts[at].claim, CALLEE_UNKNOWN};
            else if (!owner.callee)
                owner.callee = facts[at].callee;
        }
        owners[id] = owner;
    }
    array_deinit(&frames);
    return owners;
}

static struct wall_share share_of(const struct analysis *analysis, struct owner owner,
                                  const struct profile_context_time *time)
{
    const struct profile *profile = analysis->profile;
    const struct profile_location *innermost =
        &profile->locations.items[profile->contexts.items[time->context].location];
    const struct profile_process *process =
        &profile->processes.items[profile->threads.items[time->thread].process];
    if (innermost->spinning || owner.callee == CALLEE_OPERATION)
        return (struct wall_share){0};
    // Without the user's code in its stack, a thread that sleeps is an idle helper or a launcher.
    bool is_launcher =
        owner.claim == CLAIM_WEAK && analysis->parallel->team.has_ranks && !process->has_rank;
    if (!owner.function || is_launcher)
        return (struct wall_share){innermost->function, time->cpu_ns, time->cpu_ns};
    if (owner.callee == CALLEE_WAITS)
        return (struct wall_share){owner.function, time->cpu_ns + time->preempted_ns, time->cpu_ns};
    uint64_t blocked_ns = row_blocked_ns(time);
    return (struct wall_share){owner.function, time->cpu_ns + time->off_cpu_ns,
                               time->cpu_ns + blocked_ns};
}

wall_share_list wall_shares(struct analysis *analysis)
{
    CLEANUP_FREE struct owner *owners = owners_of_contexts(analysis);
    wall_share_list shares = {0};
    array_for_each (time, &analysis->profile->times)
        *array_push(&shares) = share_of(analysis, owners[time->context], time);
    return shares;
}

#include "collect/simulation/rows.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "catalog/reading.h"
#include "sources/caches.h"

// A burst also does some of the program's work, and that part of its time has been `restored`.
void simulation_rows_add_thread(struct profile_writer *writer, struct profile_scope scope,
                                const struct image_thread *thread, uint64_t restored_ns,
                                bool is_partial)
{
    simulated_sum_write(&thread->simulated, writer, scope, is_partial);
    profile_add_seconds(
        writer, scope,
        &(struct profile_count){
            .quantity = "simulation_seconds", .source = "kernel", .estimate = restored_ns > 0},
        seconds_from_ns(excess_ns(MIN_OF(thread->burst_ns, thread->cpu_ns), restored_ns)));
}

void simulation_rows_add_process(struct profile_writer *writer, struct profile_scope scope,
                                 const struct job *job, const struct process *process,
                                 struct simulated_sum *host_sum)
{
    if (!simulation_is_on(&job->simulation))
        return;
    struct simulated_sum sum = {0};
    bool lacked_memory = false, had_bursts = false;
    for (size_t i = 0; i < process->image_count; i++) {
        simulated_sum_add(&sum, &process->images[i].facts.simulated, 1);
        lacked_memory |= process->images[i].facts.lacked_model_memory;
    }
    array_for_each (thread, &process->threads)
        had_bursts |= thread->burst_ns > 0;
    simulated_sum_add(host_sum, &sum, 1);
    simulated_sum_write(&sum, writer, scope,
                        process->coverage != COVERAGE_WHOLE || process->running);
    if (lacked_memory)
        profile_add_note(writer, scope.process, PROFILE_NOTE_WARNING,
                         "there was no memory for the simulation of its caches",
                         "lift `ulimit -v`, or use --simulate=off");
    if (had_bursts || job->simulation.choice == SIMULATE_FULL)
        profile_add_note(writer, scope.process, PROFILE_NOTE_SLOWDOWN,
                         had_bursts ? "simulation" : "full simulation", NULL);
}

static void add_settings(struct profile_writer *writer, profile_id host,
                         const struct simulation_request *request)
{
    static const char *const origins[] = {
        [CACHES_OF_MACHINE] = "machine", [CACHES_GIVEN] = "given", [CACHES_ASSUMED] = "assumed"};
    CLEANUP_FREE char *caches = caches_text(request->caches);
    CLEANUP_FREE char *tlb = text_format("%ju", (uintmax_t)cache_shape_lines(request->tlb));
    CLEANUP_FREE char *sharers = text_format("%u", request->sharers);
    profile_add_setting(writer, host, "simulation", "caches", caches);
    profile_add_setting(writer, host, "simulation", "caches_from",
                        origins[request->origin % COUNT_OF(origins)]);
    profile_add_setting(writer, host, "simulation", "tlb_entries", tlb);
    profile_add_setting(writer, host, "simulation", "ranks_per_last_level", sharers);
    if (request->origin == CACHES_ASSUMED)
        profile_add_note(writer, 0, PROFILE_NOTE_WARNING,
                         "the kernel does not tell this machine's caches, so the simulation "
                         "assumed " CACHES_DEFAULT,
                         "give the real ones with --caches");
}

void simulation_rows_add_host(struct profile_writer *writer, profile_id host, const struct job *job,
                              const struct simulated_sum *sum, bool is_partial)
{
    const struct profile_scope scope = {.host = host};
    if (job->counters != COUNTERS_EXACT)
        return;
    profile_add_setting(writer, host, "simulation", "mode",
                        simulation_choice_name(job->simulation.choice));
    if (!simulation_is_on(&job->simulation)) {
        simulated_write_absence(writer, scope, "the simulation was off", "use --simulate=sampled");
        return;
    }
    add_settings(writer, host, &job->simulation);
    simulated_sum_write(sum, writer, scope, is_partial);
    if (job->simulation.choice == SIMULATE_SAMPLED)
        simulated_write_absence(writer, scope,
                                "the bursts of simulation covered too little of the run",
                                REMEDY_SIMULATE_FULLY);
    else
        simulated_write_absence(writer, scope, "too little of the run was simulated", NULL);
}

#include "collect/machine_watch.h"

#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "machine/calibration/calibrate.h"
#include "machine/calibration/cycle_clock.h"
#include "machine/calibration/roofs.h"
#include "machine/calibration/statistics.h"
#include "profile/machine.h"
#include "sources/machine_cache.h"
#include "sources/memory/meter.h"

// The collector's core may have been idle, and so far slower than the program's.
#define IDLE_CLOCK 0.7 // of the calibration's

enum {
    FIRST_CLOCK_NS = 50000000, // the time between readings then grows by a quarter each time
    MOST_CLOCK_READINGS = 64,
    FIRST_STRETCH_NS = 50000000,
    MOST_STRETCHES = 1024, // then they are joined in pairs
};

struct machine_watch {
    struct arena arena;
    struct memory_meter meter;
    bool counts;
    bool omits_series;
    uint64_t stretch_ns;
    uint64_t read_ns;
    ARRAY(struct profile_series_point) stretches;
    uint64_t start_ns;
    uint64_t next_clock_ns; // since the start
    double clock_readings[MOST_CLOCK_READINGS];
    size_t clock_reading_count;
    struct calibration calibration;
};

struct machine_watch *machine_watch_create(void)
{
    struct machine_watch *watch = memory_zeroed(1, sizeof *watch);
    CLEANUP(catalog_cleanup) struct catalog *catalog = NULL;
    struct error *error = NULL;
    if (controllers_may_exist())
        error = catalog_load(&catalog) ?: memory_meter_init(&watch->meter, catalog);
    else
        watch->meter.refusal = refusal_no_controllers;
    if (error)
        watch->meter.refusal.reason = arena_format(&watch->arena, "%s", error->message);
    error_destroy(error);
    watch->counts = !watch->meter.refusal.reason;
    watch->stretch_ns = FIRST_STRETCH_NS;
    watch->start_ns = watch->read_ns = clock_monotonic_ns();
    watch->next_clock_ns = FIRST_CLOCK_NS;
    return watch;
}

void machine_watch_omit_series(struct machine_watch *watch)
{
    watch->omits_series = true;
}

static void join_stretches(struct machine_watch *watch)
{
    struct profile_series_point *stretches = watch->stretches.items;
    watch->stretches.count /= 2;
    for (size_t i = 0; i < watch->stretches.count; i++) {
        stretches[i] = stretches[2 * i];
        stretches[i].end_ns = stretches[2 * i + 1].end_ns;
        stretches[i].value += stretches[2 * i + 1].value;
    }
    watch->stretch_ns *= 2;
}

static void end_stretch(struct machine_watch *watch)
{
    CLEANUP(channel_list_deinit) channel_list channels = {0};
    memory_meter_read(&watch->meter, &channels);
    struct profile_series_point stretch = {.start_ns = watch->read_ns,
                                           .end_ns = clock_monotonic_ns()};
    watch->read_ns = stretch.end_ns;
    array_for_each (channel, &channels)
        stretch.value += channel->reason ? 0 : channel->total_bytes;
    if (stretch.value > 0 && !watch->omits_series)
        *array_push(&watch->stretches) = stretch;
    if (watch->stretches.count == MOST_STRETCHES)
        join_stretches(watch);
}

static void read_clock(struct machine_watch *watch)
{
    if (watch->clock_reading_count < MOST_CLOCK_READINGS)
        watch->clock_readings[watch->clock_reading_count++] = cycle_clock_hz();
}

void machine_watch_advance(struct machine_watch *watch)
{
    uint64_t elapsed_ns = clock_monotonic_ns() - watch->start_ns;
    if (elapsed_ns >= watch->next_clock_ns) {
        read_clock(watch);
        watch->next_clock_ns = FIRST_CLOCK_NS + elapsed_ns + elapsed_ns / 4;
    }
    if (watch->counts && clock_monotonic_ns() - watch->read_ns >= watch->stretch_ns)
        end_stretch(watch);
}

void machine_watch_stop(struct machine_watch *watch)
{
    if (watch->counts)
        end_stretch(watch);
    watch->counts = false;
}

void machine_watch_calibrate(struct machine_watch *watch, const struct job *job, double cpu_seconds)
{
    bool leads = job->role == JOB_ALONE && !job->local_ranks.count;
    array_for_each (local_rank, &job->local_ranks)
        leads |= local_rank->rank == 0;
    if (!leads || !job->sample_period_ns || cpu_seconds < SHORTEST_DIAGNOSED_SECONDS)
        return;
    // Whoever ended the program by a signal is waiting, or about to end the collector too.
    bool was_stopped = WIFSIGNALED(job->outcome.wait_status);
    array_for_each (local_rank, &job->local_ranks)
        was_stopped |= WIFSIGNALED(local_rank->outcome.wait_status);
    calibration_obtain((struct calibration_request){.may_measure = !was_stopped,
                                                    .whole_job = job->local_ranks.count > 1},
                       &watch->calibration);
}

double machine_watch_clock_hz(struct machine_watch *watch)
{
    if (!watch->clock_reading_count)
        read_clock(watch);
    double hz = quantile(watch->clock_readings, watch->clock_reading_count, 0.5);
    return hz < IDLE_CLOCK * watch->calibration.clock_hz ? watch->calibration.clock_hz : hz;
}

void machine_watch_write_clock(struct machine_watch *watch, struct profile_writer *writer,
                               profile_id host)
{
    profile_add_calibration_figure(writer, &(struct profile_calibration_figure){
                                               host, "clock_hz", machine_watch_clock_hz(watch)});
}

static void write_machine(struct machine_watch *watch, struct profile_machine *machine,
                          struct profile_writer *writer)
{
    machine_cache_read_roofs(0, &watch->arena, &machine->roofs);
    if (!machine->roofs.count)
        calibration_roofs(&watch->calibration, &machine->roofs);
    machine->calibration = watch->calibration;
    machine->calibration.clock_hz = machine_watch_clock_hz(watch);
    profile_add_machine(writer, machine);
    array_deinit(&machine->roofs);
}

void machine_watch_write_calibration(struct machine_watch *watch, struct profile_writer *writer,
                                     profile_id host)
{
    struct profile_machine machine = {
        .host = host, .traffic.reason = "memory controllers are read only for a whole run"};
    write_machine(watch, &machine, writer);
}

void machine_watch_write(struct machine_watch *watch, struct profile_writer *writer,
                         profile_id host)
{
    machine_watch_stop(watch);
    struct profile_machine machine = {.host = host,
                                      .traffic = memory_meter_describe(&watch->meter)};
    if (!machine.traffic.reason) {
        memory_meter_totals(&watch->meter, &machine.traffic.channels);
        machine_cache_read_background(&watch->meter.controllers, &machine.traffic.background);
    }
    write_machine(watch, &machine, writer);
    machine_traffic_deinit(&machine.traffic);

    const struct profile_series series = {
        .host = host, .device = MEMORY_DEVICE, .quantity = MEMORY_QUANTITY, .source = "hardware"};
    array_for_each (stretch, &watch->stretches) {
        stretch->series = profile_intern_series(writer, &series);
        profile_add_series_point(writer, stretch);
    }
}

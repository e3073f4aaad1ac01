// Turns the samples of a run into each thread's calling-context tree.
//
// Add every ledger as it appears. At each round refresh its reader and drain it, then call
// sampler_tick. A program that can write no ledger (a static one, say) is watched from outside:
// the sampler keeps a ledger for it in the job's folder, which is collected like any other.
#pragma once

#include "ledger/reader/reader.h"
#include "profile/writer.h"
#include "sources/counters.h"
#include "symbols/generated/generated_code.h"
#include "symbols/symbolizer.h"

struct sampler_options {
    struct symbolizer *symbolizer; // outlives the sampler
    const char *folder;            // the job's; NULL when recovering, to touch no process
    uint64_t period_ns;
    const struct counter_session *counters; // its PMU events are sampled by function; may be NULL
};

struct sampler;
struct sampled_image;

struct sampler *sampler_create(const struct sampler_options *options);
void sampler_destroy(struct sampler *sampler);

// The image belongs to the sampler. The other two must stay where they are until the last drain.
struct sampled_image *sampler_add_image(struct sampler *sampler, const struct ledger_reader *reader,
                                        struct generated_code *generated);
// The first call with `live` false is the last. Trouble becomes a note in the profile.
void sampled_image_drain(struct sampled_image *image, bool live);

// Returns the nanoseconds until the next round is due.
uint64_t sampler_tick(struct sampler *sampler);
// Whether it is the sampler that keeps the process's ledger; see proxy.h.
bool sampler_has_proxy(const struct sampler *sampler, int32_t pid);
// Tells the modules whose lines the profile is likely to want, judging by the samples so far.
void sampler_expect_lines(const struct sampler *sampler);

// Writing changes nothing in the sampler, so checkpoints can be written while it goes on.
struct sampler_output;

// Call it before any module_place: it asks for the lines of the modules in which time was spent.
struct sampler_output *sampler_output_create(struct sampler *sampler,
                                             struct profile_writer *writer);
void sampler_output_destroy(struct sampler_output *output);

// Writes the FLOPs of the lines of Python scripts. Call it once.
void sampler_output_scripts(struct sampler_output *output);

// The CPU time up to the last sample of the thread that had `tid` between those times.
uint64_t sampler_output_cpu_ns(const struct sampler_output *output, int32_t tid, uint64_t start_ns,
                               uint64_t end_ns);

// Pass each process and thread as it was added to the profile, with its id. The first call writes
// lost samples, sampled counts and notes; the second a tree that adds up to the thread's wall time.
void sampler_output_process(struct sampler_output *output, profile_id id,
                            const struct profile_process *process);
// The thread's `burst_ns` are fathom's own, but for the part that its contexts have been given,
// which this returns.
uint64_t sampler_output_thread(struct sampler_output *output, profile_id id,
                               const struct profile_thread *thread, uint64_t burst_ns);

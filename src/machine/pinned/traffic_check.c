#include "machine/pinned/traffic_check.h"

#include <math.h>

#include "base/cleanup.h"
#include "machine/kernels.h"
#include "machine/model.h"
#include "machine/pinned/testbed.h"

enum {
    FEW_REPEATS = 2,
    MANY_REPEATS = 8,
    // A kernel starts on an array that the one before has just left, so each of the three must be
    // well beyond the caches by itself.
    CACHE_MULTIPLE = 3 * 6,
};

struct stream_job {
    const struct testbed *testbed;
    bool streaming;
    unsigned repeats;
};

static size_t length_on(const struct testbed_core *core)
{
    return ALIGN_DOWN(core->bytes_together / 3 / sizeof(double), KERNEL_BLOCK);
}

static void run_stream(void *context, unsigned member)
{
    const struct stream_job *job = context;
    const struct testbed_core *core = &job->testbed->cores.items[member];
    size_t length = length_on(core);
    double *arrays[] = {core->memory, core->memory + length, core->memory + 2 * length};
    kernels_run_stream(*kernel_sets(), job->streaming, arrays, length, job->repeats);
}

static void count_stream(struct memory_meter *meter, struct stream_job job, channel_list *channels)
{
    memory_meter_restart(meter);
    team_run(job.testbed->team, (unsigned)job.testbed->cores.count, run_stream, &job);
    memory_meter_read(meter, channels);
}

static struct stream_traffic difference(const channel_list *few, const channel_list *many,
                                        double background_rate)
{
    struct stream_traffic traffic = {.total_bytes = reading_of(0, READING_HARDWARE)};
    const char *reason = NULL;
    double busiest = 0;
    for (size_t i = 0; i < many->count; i++) {
        const struct channel_traffic *a = &few->items[i], *b = &many->items[i];
        if (a->reason || b->reason) {
            reason = a->reason ?: b->reason;
            continue;
        }
        traffic.total_bytes.value += b->total_bytes - a->total_bytes;
        traffic.total_bytes.estimate |= b->estimate;
        traffic.read_bytes += b->read_bytes - a->read_bytes;
        traffic.write_bytes += b->write_bytes - a->write_bytes;
        traffic.split = b->split;
        traffic.background_bytes =
            fmax(traffic.background_bytes, background_rate * (b->seconds - a->seconds));
        busiest = fmax(busiest, b->total_bytes);
    }
    array_for_each (channel, many)
        traffic.channels += !channel->reason && channel->total_bytes > busiest / 4;
    if (!traffic.channels)
        traffic.total_bytes = reading_absent(reason, NULL);
    return traffic;
}

struct error *traffic_check(struct memory_meter *meter, double background_rate, struct arena *arena,
                            check_list *checks)
{
    struct refusal refusal = meter->refusal;
    CLEANUP(testbed_deinit) struct testbed testbed = {0};
    if (!refusal.reason) {
        TRY(testbed_init(&testbed));
        TRY(testbed_start(&testbed, CACHE_MULTIPLE));
    }
    if (testbed.is_cramped)
        refusal = (struct refusal){"there is too little memory for arrays beyond the caches",
                                   "raise the memory limit"};
    if (refusal.reason) {
        *array_push(checks) = (struct check){
            .name = "total_bytes",
            .of = CHECK_OF_CONTROLLERS,
            .measured = reading_absent(refusal.reason, refusal.remedy),
        };
        return NULL;
    }
    double elements = 0;
    array_for_each (core, &testbed.cores)
        elements += (double)length_on(core) * (MANY_REPEATS - FEW_REPEATS);
    CLEANUP(channel_list_deinit) channel_list few = {0};
    CLEANUP(channel_list_deinit) channel_list many = {0};
    for (int streaming = 1; streaming >= 0; streaming--) {
        count_stream(meter, (struct stream_job){&testbed, streaming, FEW_REPEATS}, &few);
        count_stream(meter, (struct stream_job){&testbed, streaming, MANY_REPEATS}, &many);
        struct stream_traffic traffic = difference(&few, &many, background_rate);
        model_check_traffic((struct stream_work){elements, streaming}, &traffic, arena, checks);
    }
    return NULL;
}

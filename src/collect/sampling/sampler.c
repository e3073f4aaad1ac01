#include "collect/sampling/sampler.h"

#include "base/clock.h"
#include "collect/sampling/image.h"

// Rounds start short, so that a short run is seen in detail, and grow to where they cost nothing.
enum {
    SHORTEST_ROUND_NS = 2000000,
    LONGEST_ROUND_NS = 50000000,
    ROUNDS_PER_RUN = 30,
    // Rings hold this many samples of ordinary stacks with room to spare.
    MOST_SAMPLES_PER_ROUND = 12,
    // Stacks that are cut need hints, and deep ones fill the rings: rounds then come sooner.
    HURRY_FACTOR = 4,
    // Looking at a thread takes some 5 us, so looking at thousands takes 2% of a core.
    POLL_NS_PER_THREAD = 250000,
};

const char *const sampled_quantities[] = {"cycles", "instructions", "flops"};

struct sampler *sampler_create(const struct sampler_options *options)
{
    struct sampler *sampler = memory_zeroed(1, sizeof *sampler);
    sampler->options = *options;
    sampler->proxies.folder = options->folder;
    sampler->start_ns = clock_monotonic_ns();
    sampler->polling = true;
    pc_table_init(&sampler->pcs);
    context_tree_init(&sampler->tree);
    for (size_t i = 0; options->counters && i < SAMPLED_QUANTITY_COUNT; i++)
        counter_session_terms(options->counters, sampled_quantities[i], &sampler->terms[i]);
    return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
    array_for_each (image, &sampler->images)
        sampled_image_destroy(*image);
    array_deinit(&sampler->images);
    array_for_each (timeline, &sampler->timelines) {
        timeline_deinit(*timeline);
        free(*timeline);
    }
    array_deinit(&sampler->timelines);
    for (size_t i = 0; i < SAMPLED_QUANTITY_COUNT; i++)
        array_deinit(&sampler->terms[i]);
    array_deinit(&sampler->spells);
    proxies_deinit(&sampler->proxies);
    array_deinit(&sampler->stack.pcs);
    array_deinit(&sampler->stack.pointers);
    array_deinit(&sampler->merged);
    free(sampler->remote);
    script_work_destroy(sampler->script_work);
    context_tree_deinit(&sampler->tree);
    pc_table_deinit(&sampler->pcs);
    free(sampler);
}

uint64_t sampler_tick(struct sampler *sampler)
{
    uint64_t now = clock_monotonic_ns();
    uint64_t round_ns = (now - sampler->start_ns) / ROUNDS_PER_RUN;
    uint64_t longest_ns =
        MIN_OF(MOST_SAMPLES_PER_ROUND * sampler->options.period_ns, LONGEST_ROUND_NS);
    round_ns = MIN_OF(round_ns, sampler->hurried ? longest_ns / HURRY_FACTOR : longest_ns);
    round_ns = MAX_OF(round_ns, SHORTEST_ROUND_NS);
    sampler->hurried = false;
    // The clock's last digits vary the round by a quarter, so that it keeps step with no program.
    round_ns += now * 7919 % (round_ns / 2) - round_ns / 4;
    if (sampler->polling)
        sampler->polled_ns = now;
    sampler->polling =
        now + round_ns - sampler->polled_ns >= sampler->probe_count * POLL_NS_PER_THREAD;
    // A new proxy's threads are not sampled until the next round finds its ledger.
    return proxies_update(&sampler->proxies) ? SHORTEST_ROUND_NS : round_ns;
}

bool sampler_has_proxy(const struct sampler *sampler, int32_t pid)
{
    return proxies_cause(&sampler->proxies, pid);
}

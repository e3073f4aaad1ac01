#include "collect/code/preparation.h"

#include <fcntl.h>
#include <sched.h>

#include "base/cleanup.h"
#include "base/clock.h"

enum {
    SUPERBLOCKS_PER_LOOK_AT_CLOCK = 32,
    // Before this, what is hot is mostly the start-up. Each further review comes at twice the age.
    FIRST_REVIEW_NS = 700000000,
};

// The ranks of a job run the same code in much the same order. So where one ledger has been
// followed through so many superblocks of a module, as many are passed over in the others.
struct prepared_module {
    struct module *module;
    size_t superblocks;
    bool has_lines;
};

struct followed_module {
    size_t number; // one more than that of the prepared module, or 0
    size_t superblocks;
};

void preparation_deinit(struct preparation *preparation)
{
    array_deinit(&preparation->modules);
    map_deinit(&preparation->number_by_module);
}

void ledger_preparation_deinit(struct ledger_preparation *ledger)
{
    array_deinit(&ledger->modules);
}

bool preparation_has_cpu(void)
{
    // The fourth field is like 3/512, and starts with the number of tasks that want a CPU now. This
    // process is one of them.
    char text[128] = "";
    CLEANUP_CLOSE int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    char *slash = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strchr(text, '/') : NULL;
    const char *field = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    cpu_set_t ours;
    return field && sched_getaffinity(0, sizeof ours, &ours) == 0 &&
           strtol(field, NULL, 10) <= CPU_COUNT(&ours);
}

void preparation_review(struct preparation *preparation, const struct sampler *sampler,
                        uint64_t age_ns)
{
    if (age_ns < MAX_OF(preparation->next_review_ns, (uint64_t)FIRST_REVIEW_NS))
        return;
    preparation->next_review_ns = 2 * age_ns;
    sampler_expect_lines(sampler);
    array_for_each (prepared, &preparation->modules) {
        if (!prepared->has_lines && module_prepares_lines(prepared->module)) {
            *prepared = (struct prepared_module){.module = prepared->module, .has_lines = true};
            preparation->restarts++;
        }
    }
}

static bool must_restart(const struct preparation *preparation,
                         const struct ledger_preparation *ledger,
                         const struct ledger_reader *reader)
{
    return ledger->flush_step != reader->flush_step || ledger->restarts != preparation->restarts;
}

bool preparation_is_behind(const struct preparation *preparation,
                           const struct ledger_preparation *ledger,
                           const struct ledger_reader *reader)
{
    size_t done = must_restart(preparation, ledger, reader) ? 0 : ledger->superblocks;
    return done < reader->superblocks.count;
}

static size_t number_of(struct preparation *preparation, struct module *module)
{
    uint64_t *number = map_insert(&preparation->number_by_module, (uintptr_t)module, NULL);
    if (!*number) {
        *array_push(&preparation->modules) =
            (struct prepared_module){.module = module, .has_lines = module_prepares_lines(module)};
        *number = preparation->modules.count;
    }
    return *number;
}

void preparation_advance(struct preparation *preparation, struct ledger_preparation *ledger,
                         const struct ledger_reader *reader, const struct generated_code *generated,
                         uint64_t until_ns)
{
    if (must_restart(preparation, ledger, reader))
        ledger->superblocks = ledger->modules.count = 0;
    ledger->flush_step = reader->flush_step;
    ledger->restarts = preparation->restarts;
    while (ledger->modules.count < reader->modules.count)
        array_push(&ledger->modules);
    while (ledger->superblocks < reader->superblocks.count) {
        if (ledger->superblocks % SUPERBLOCKS_PER_LOOK_AT_CLOCK == 0 &&
            clock_monotonic_ns() >= until_ns)
            return;
        const struct reader_superblock *code = &reader->superblocks.items[ledger->superblocks++];
        // Generated code gets its names only when its process ends.
        if (reader->modules.items[code->module].is_generated)
            continue;
        struct followed_module *followed = &ledger->modules.items[code->module];
        if (!followed->number)
            followed->number =
                number_of(preparation, generated_code_module(generated, code->module));
        struct prepared_module *prepared = &preparation->modules.items[followed->number - 1];
        if (++followed->superblocks <= prepared->superblocks)
            continue;
        prepared->superblocks++;
        module_prepare(prepared->module,
                       generated_code_offset(generated, code->module, code->address));
    }
}

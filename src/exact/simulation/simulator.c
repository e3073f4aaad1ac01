#include "exact/simulation/simulator.h"

#include "base/raw_syscall.h"
#include "exact/code/lookup.h"
#include "exact/objects/objects.h"
#include "exact/objects/records.h"
#include "exact/simulation/huge_pages.h"
#include "exact/simulation/records.h"
#include "exact/simulation/setup.h"
#include "loader/own_memory.h"

enum {
    // A full simulation publishes so often that its counts cannot overflow, nor much be lost.
    REPLAYS_PER_PUBLICATION = 2048,
    TRACE_ROOM = 2 * TRACE_BYTES,
};

// After this long without a burst, a thread's simulator may go to another.
static const uint64_t KEPT_NS = 1000000000;

// The threads under one last-level cache.
struct domain {
    uint32_t lock;
    struct last_level level;
};

static struct simulator *simulators;
static struct domain *domains[MOST_CACHE_DOMAINS];
static struct shared_lines *shared_lines;
static uint32_t shared_lines_lock;

// Only the dispatcher takes these, so no signal handler can find its own thread holding one.
// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes to it
static void lock(uint32_t *word)
{
    enum {
        SPINS = 200
    };
    for (int spins = 0; __atomic_exchange_n(word, true, __ATOMIC_ACQUIRE); spins++) {
        if (spins < SPINS)
            arch_pause();
        else
            raw_syscall(SYS_sched_yield);
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes to it
static void unlock(uint32_t *word)
{
    __atomic_store_n(word, false, __ATOMIC_RELEASE);
}

static uint32_t *lock_of(struct model *model, enum model_share share)
{
    const struct simulator *simulator = (const struct simulator *)model;
    return share == MODEL_LAST_LEVEL ? &domains[simulator->domain]->lock : &shared_lines_lock;
}

static void lock_share(struct model *model, enum model_share share)
{
    lock(lock_of(model, share));
}

static void unlock_share(struct model *model, enum model_share share)
{
    unlock(lock_of(model, share));
}

static bool all_fits_last_level(const struct model *model)
{
    struct rusage usage = {0};
    raw_syscall(SYS_getrusage, RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss << 10 <= model->last_level->lines * LINE_BYTES;
}

static void publish(struct model *model)
{
    static const struct model_visitor visitor = {records_of_access, records_of_branch,
                                                 object_records_add};
    bool all_fits = all_fits_last_level(model), held = thread_self()->holds_lock;
    if (!held)
        process_lock();
    model_publish(model, &visitor, all_fits);
    ledger_publish(&process.ledger);
    if (!held)
        process_unlock();
}

static const struct model_owner owner = {
    .lock = lock_share,
    .unlock = unlock_share,
    .make_room = publish,
    .is_in_huge_page = huge_pages_hold,
    .object_at = objects_at,
};

static struct domain *carve_domain(struct carver *carver)
{
    struct domain measured, *domain = carve(carver, 1, sizeof *domain);
    last_level_init(domain ? &domain->level : &measured.level, &simulation, carver);
    return domain;
}

static struct domain *create_domain(void)
{
    struct carver measure = {0};
    simulation_read_setup();
    carve_domain(&measure);
    struct carver carver = {simulation_map(measure.size), 0};
    return carver.memory ? carve_domain(&carver) : NULL;
}

// The model is too large for the stack, so its sizes are worked out in the simulator itself.
static struct simulator *create_simulator(void)
{
    struct simulator *simulator = simulation_map(sizeof *simulator);
    if (!simulator)
        return NULL;
    struct carver measure = {0};
    model_init(&simulator->model, &simulation, &measure);
    struct carver carver = {simulation_map(measure.size + 2 * (size_t)TRACE_ROOM), 0};
    if (!carver.memory) {
        own_memory_unmap(simulator, sizeof *simulator);
        return NULL;
    }
    model_init(&simulator->model, &simulation, &carver);
    simulator->trace = (uint64_t *)ALIGN_UP((uintptr_t)carver.memory + carver.size, TRACE_ROOM);
    simulator->model.owner = &owner;
    simulator->next = simulators;
    __atomic_store_n(&simulators, simulator, __ATOMIC_RELEASE);
    return simulator;
}

static struct simulator *find_simulator(const struct thread *thread, uint64_t now_ns)
{
    struct simulator *own = thread->bursts.simulator;
    if (own && own->thread == thread)
        return own;
    for (struct simulator *simulator = simulators; simulator; simulator = simulator->next) {
        const struct thread *last = simulator->thread;
        bool is_left = !last->record || last->bursts.simulator != simulator;
        if (!simulator->is_taken && (is_left || now_ns > simulator->released_ns + KEPT_NS))
            return simulator;
    }
    return create_simulator();
}

static uint32_t present_domain(void)
{
    unsigned cpu = 0;
    raw_syscall(SYS_getcpu, &cpu, NULL, NULL);
    return simulation.domain_of_cpu[cpu % MOST_SIMULATED_CPUS] % MOST_CACHE_DOMAINS;
}

// The caller holds the process lock.
static struct simulator *claim(struct thread *thread, uint32_t domain, uint64_t now_ns)
{
    shared_lines = shared_lines ?: simulation_map(sizeof *shared_lines);
    domains[domain] = domains[domain] ?: create_domain();
    struct simulator *simulator = shared_lines && domains[domain] && lookup_create(VARIANT_TRACED)
                                      ? find_simulator(thread, now_ns)
                                      : NULL;
    if (!simulator) {
        process.ledger.header->lacked_model_memory = true;
        return NULL;
    }
    simulator->thread = thread;
    simulator->domain = domain;
    simulator->model.last_level = &domains[domain]->level;
    simulator->model.shared_lines = shared_lines;
    simulator->model.totals = &thread->record->simulated;
    simulator->model.thread = thread->number;
    simulator->replayed = thread->context.trace = simulator->trace;
    simulator->is_taken = true;
    return simulator;
}

struct simulator *simulator_take(struct thread *thread, struct burst burst, uint64_t now_ns)
{
    uint32_t domain = present_domain();
    process_lock();
    struct simulator *simulator = claim(thread, domain, now_ns);
    process_unlock();
    if (!simulator)
        return NULL;
    lock(&simulator->lock);
    model_begin_burst(&simulator->model, burst);
    unlock(&simulator->lock);
    return simulator;
}

// What lies before the cursor is whole, even while the thread runs on.
static void replay_new_part(struct simulator *simulator, uint64_t now_ns)
{
    const uint64_t *end = __atomic_load_n(&simulator->thread->context.trace, __ATOMIC_ACQUIRE);
    if (end > simulator->replayed)
        model_replay(&simulator->model, simulator->replayed, (size_t)(end - simulator->replayed),
                     now_ns);
    simulator->replayed = end;
}

void simulator_replay(struct simulator *simulator, uint64_t now_ns)
{
    lock(&simulator->lock);
    replay_new_part(simulator, now_ns);
    simulator->replayed = simulator->thread->context.trace = simulator->trace;
    if (simulator->model.is_exact && ++simulator->full_traces % REPLAYS_PER_PUBLICATION == 0)
        publish(&simulator->model);
    unlock(&simulator->lock);
}

void simulator_catch_up(struct thread *thread)
{
    struct simulator *simulator = thread->bursts.simulator;
    if (thread->bursts.variant != VARIANT_TRACED)
        return;
    lock(&simulator->lock);
    replay_new_part(simulator, simulator->model.now_ns);
    unlock(&simulator->lock);
}

void simulator_release(struct simulator *simulator, uint64_t now_ns)
{
    lock(&simulator->lock);
    replay_new_part(simulator, now_ns);
    publish(&simulator->model);
    simulator->released_ns = now_ns;
    __atomic_store_n(&simulator->is_taken, false, __ATOMIC_RELEASE);
    unlock(&simulator->lock);
}

void simulators_publish_all(void)
{
    for (struct simulator *simulator = __atomic_load_n(&simulators, __ATOMIC_ACQUIRE); simulator;
         simulator = simulator->next) {
        lock(&simulator->lock);
        if (__atomic_load_n(&simulator->is_taken, __ATOMIC_ACQUIRE)) {
            replay_new_part(simulator, simulator->model.now_ns);
            publish(&simulator->model);
        }
        unlock(&simulator->lock);
    }
}

// Their memory stays the parent's, shared until one of the two writes to it.
void simulators_forget_all(void)
{
    simulators = NULL;
    shared_lines = NULL;
    shared_lines_lock = false;
    memset(domains, 0, sizeof domains);
    records_forget_all();
    object_records_forget_all();
}

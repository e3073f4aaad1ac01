#include "adapters/openmp/constructs.h"

#include "base/macros.h"
#include "runtime/monitor/monitor.h"

#define X(variable, name, class) const struct operation variable = {name, SITE_CLASS_##class};
OPENMP_OPERATIONS(X)
#undef X

static THREAD_LOCAL uint64_t task_ticks;
static THREAD_LOCAL struct member *self;

// All that were ever needed at once. A forked child finds the first zeroed, and starts anew.
static struct team *teams;
static int64_t runs;

struct stretch stretch_begin(void)
{
    return (struct stretch){sites_now(), task_ticks};
}

void stretch_end(struct stretch stretch, const struct operation *operation, const void *address)
{
    uint64_t now = sites_now();
    site_add(site_find(operation, address), stretch.began, now, task_ticks - stretch.task_ticks, 0,
             0);
}

static void trace_barrier(const struct ledger_site *site, const struct team *team, int64_t number,
                          uint64_t in_tasks)
{
    trace_item(site, &(struct trace_item){.kind = TRACE_ITEM_TEAM_BARRIER,
                                          .context = team->run,
                                          .sequence = number,
                                          .tag = MIN_OF(team->size, team->capacity),
                                          .amount = (int64_t)in_tasks});
}

void stretch_end_wait(struct stretch stretch, const struct operation *operation,
                      const void *address)
{
    uint64_t now = sites_now(), in_tasks = task_ticks - stretch.task_ticks;
    struct ledger_site *site = site_find(operation, address);
    if (trace_is_on && self && self->team && operation->class == SITE_CLASS_BARRIER)
        trace_barrier(site, self->team, ++self->barriers, in_tasks);
    site_add(site, stretch.began, now, in_tasks, 0, 0);
}

void stretch_end_task(struct stretch stretch, const void *address, bool finished)
{
    uint64_t now = sites_now(), inner = task_ticks - stretch.task_ticks;
    uint64_t own = now - stretch.began - inner;
    struct ledger_site *site = site_find_address(&op_task, address);
    if (finished)
        site_add(site, stretch.began, now, inner, 0, 0);
    else if (site)
        site->totals.ticks += own;
    task_ticks += own;
    if (self)
        self->task_ticks = task_ticks;
}

static struct team *claim_team(unsigned capacity)
{
    for (struct team *team = __atomic_load_n(&teams, __ATOMIC_ACQUIRE); team; team = team->next) {
        if (team->capacity >= capacity && !__atomic_load_n(&team->in_use, __ATOMIC_RELAXED) &&
            !__atomic_exchange_n(&team->in_use, true, __ATOMIC_ACQUIRE))
            return team;
    }
    if (!monitor_attach_if_started())
        return NULL;
    capacity = ALIGN_UP(capacity, 8);
    monitor_lock();
    struct team *team = monitor_allocate(sizeof *team + capacity * sizeof *team->members);
    if (team) {
        *team = (struct team){.next = teams, .in_use = true, .capacity = capacity};
        __atomic_store_n(&teams, team, __ATOMIC_RELEASE);
    }
    monitor_unlock();
    return team;
}

struct team *team_begin(const void *address, unsigned most_threads)
{
    // Programs ask for absurd numbers to get as many as the runtime's limit allows.
    struct team *team = claim_team(MIN_OF(most_threads, 1U << 14));
    if (team) {
        team->operation = &op_parallel;
        team->address = address;
        team->outer = self;
        team->size = 0;
        team->for_regions = regions_team_begin();
        IF_TRACED(team->run = __atomic_add_fetch(&runs, 1, __ATOMIC_RELAXED));
    }
    return team;
}

void team_join(struct team *team)
{
    self = NULL;
    if (!team)
        return;
    unsigned index = __atomic_fetch_add(&team->size, 1, __ATOMIC_RELAXED);
    if (index >= team->capacity)
        return;
    self = &team->members[index];
    *self = (struct member){
        .region_site = site_find_address(team->operation, team->address),
        .barrier_site = site_find_address(&op_implicit_barrier, team->address),
        .task_ticks = task_ticks,
        .team = team,
    };
    self->joined = sites_now();
    // One region may last the whole run, which may be killed.
    if (self->region_site)
        self->region_site->open_since = self->joined;
    team_resume_work();
}

struct team *team_current(void)
{
    return self ? self->team : NULL;
}

void team_arrive(void)
{
    if (self && self->team && self->team->for_regions)
        regions_team_leave(self->team->for_regions);
    if (self)
        self->barrier = stretch_begin();
}

void team_depart(void)
{
    if (self)
        self->barrier.began = 0;
    team_resume_work();
}

struct region_team *team_resume_work(void)
{
    struct region_team *team = self && self->team ? self->team->for_regions : NULL;
    return team && regions_team_join(team) ? team : NULL;
}

void team_end(struct team *team)
{
    if (!team)
        return;
    uint64_t now = sites_now();
    for (unsigned i = 0; i < MIN_OF(team->size, team->capacity); i++) {
        const struct member *member = &team->members[i];
        if (member->region_site)
            member->region_site->open_since = 0;
        if (member->barrier.began) {
            uint64_t in_tasks = member->task_ticks - member->barrier.task_ticks;
            IF_TRACED(trace_barrier(member->barrier_site, team, 0, in_tasks));
            site_add(member->barrier_site, member->barrier.began, now, in_tasks, 0, 0);
        }
        site_add(member->region_site, member->joined, now, 0, 0, 0);
    }
    regions_team_end(team->for_regions);
    self = team->outer;
    __atomic_store_n(&team->in_use, false, __ATOMIC_RELEASE);
}

// Without this, releases would be recorded even where the filter leaves every lock out.
static THREAD_LOCAL bool takes_traced_locks;

void lock_taken(const struct ledger_site *site, uint64_t lock)
{
    takes_traced_locks |= site && site->trace_name;
    trace_item(site, &(struct trace_item){.kind = TRACE_ITEM_LOCK,
                                          .peer = TRACE_OWN_PROCESS,
                                          .amount = (int64_t)lock});
}

void lock_released(uint64_t lock)
{
    if (takes_traced_locks)
        trace_instant(&(struct trace_item){
            .kind = TRACE_ITEM_UNLOCK, .peer = TRACE_OWN_PROCESS, .amount = (int64_t)lock});
}

void loop_begin(struct ledger_site *site)
{
    if (self) {
        self->loop_site = site;
        self->loop = stretch_begin();
    }
}

void loop_end(void)
{
    if (self && self->loop_site) {
        site_add(self->loop_site, self->loop.began, sites_now(), task_ticks - self->loop.task_ticks,
                 0, 0);
        self->loop_site = NULL;
    }
}

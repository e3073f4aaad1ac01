#include "collect/simulation/request.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "collect/job_folder.h"
#include "sources/caches.h"

static const char *const choice_names[] = {
    [SIMULATE_OFF] = "off", [SIMULATE_SAMPLED] = "sampled", [SIMULATE_FULL] = "full"};

bool simulation_choice_parse(const char *name, enum simulation_choice *choice)
{
    for (*choice = SIMULATE_OFF; *choice <= SIMULATE_FULL; ++*choice) {
        if (strcmp(name, choice_names[*choice]) == 0)
            return true;
    }
    return false;
}

const char *simulation_choice_name(enum simulation_choice choice)
{
    return choice_names[choice >= SIMULATE_OFF && choice <= SIMULATE_FULL ? choice : SIMULATE_OFF];
}

// Nodes have nothing in common but the time of day, so a parallel job's schedule counts from 1970.
static int64_t origin_of(const struct job *job, uint64_t now_ns)
{
    struct timespec day;
    clock_gettime(CLOCK_REALTIME, &day);
    bool may_span_nodes = job->role != JOB_ALONE;
    return (int64_t)now_ns - (may_span_nodes ? day.tv_sec * INT64_C(1000000000) + day.tv_nsec : 0);
}

// The tests make bursts begin and end all the time.
static uint32_t schedule_speed(void)
{
    enum {
        FASTEST = 1000
    };
    const char *text = getenv("FATHOM_BURST_SPEED");
    return text ? (uint32_t)MIN_OF(MAX_OF(strtol(text, NULL, 10), 1), FASTEST) : 1;
}

void simulation_announce(const struct job_folder *folder, struct job *job)
{
    struct simulation_request *request = &job->simulation;
    if (!simulation_is_on(request))
        return;
    struct simulation_setup setup = {
        .mode = request->choice == SIMULATE_FULL ? SIMULATION_FULL : SIMULATION_SAMPLED,
        .sharers = 1,
        .start_ns = clock_monotonic_ns(),
        .speed = schedule_speed(),
    };
    setup.origin_ns = setup.speed > 1 ? (int64_t)setup.start_ns : origin_of(job, setup.start_ns);
    request->origin = caches_describe(&setup) ? CACHES_OF_MACHINE : CACHES_ASSUMED;
    if (request->caches[CACHE_L1].ways) {
        request->origin = CACHES_GIVEN;
        memcpy(setup.caches, request->caches, sizeof setup.caches);
    }
    memcpy(request->caches, setup.caches, sizeof setup.caches);
    request->tlb = setup.tlb;
    request->sharers = setup.sharers;
    CLEANUP_CLOSE int fd =
        openat(folder->fd, SIMULATION_SETUP_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    fchmod(fd, 0600); // whatever the umask
    if (write(fd, &setup, sizeof setup) != sizeof setup)
        unlinkat(folder->fd, SIMULATION_SETUP_FILE, 0);
}

// More ranks than CPUs take their time slices one after another, and each has the cache meanwhile.
void simulation_share(const struct job_folder *folder, struct job *job, unsigned ranks)
{
    struct simulation_setup setup;
    CLEANUP_CLOSE int fd = openat(folder->fd, SIMULATION_SETUP_FILE, O_RDWR | O_CLOEXEC);
    if (fd < 0 || read(fd, &setup, sizeof setup) != sizeof setup)
        return;
    struct cache_domains domains = caches_domains(&setup);
    uint32_t sharers = MIN_OF((ranks + domains.count - 1) / domains.count, domains.most_cpus);
    if (sharers > setup.sharers &&
        pwrite(fd, &sharers, sizeof sharers, offsetof(struct simulation_setup, sharers)) > 0)
        job->simulation.sharers = sharers;
}

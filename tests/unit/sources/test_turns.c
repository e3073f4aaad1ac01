// Whole sessions on a model of the kernel's scheduler of events, which takes the place of the
// system calls. As the kernel does, it gives counters to a thread's pinned events, then to the
// others in their order until one does not fit, and rotates that order at each tick.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/files.h"
#include "sources/bank.h"
#include "sources/counters.h"
#include "sources/sysfs.h"

enum {
    MOST_FDS = 1024,
    FIRST = 1 << 22, // no real thread has these ids
    SECOND,
    TICK_NS = 4000000,
    TICKS = 3000,
    // In each tick, a thread runs this many of every kind of instruction.
    WORK = 1000,
    INTEL_FLOPS = WORK * (1 + 1 + 2 + 4 + 4 + 8 + 8 + 16),
};

struct cpu {
    const char *modalias;
    unsigned general;
    bool is_intel; // it has counters for instructions and cycles; on AMD, FLOPs take two
};

static const struct cpu skylake = {"cpu:type:x86,ven0000fam0006mod0055", 4, true};
static const struct cpu icelake = {"cpu:type:x86,ven0000fam0006mod006A", 8, true};
static const struct cpu sierra_forest = {"cpu:type:x86,ven0000fam0006mod00AF", 8, true};
static const struct cpu zen4 = {"cpu:type:x86,ven0002fam0019mod0011", 6, false};
static const struct cpu zen5 = {"cpu:type:x86,ven0002fam001Amod0002", 6, false};

struct event {
    struct perf_event_attr attr;
    pid_t tid;
    int leader_fd;
    struct perf_count raw;
};

static struct kernel {
    const struct cpu *cpu;
    bool has_watchdog;
    struct event *by_fd[MOST_FDS];
    ARRAY(struct event *) events; // in the order of opening
    size_t ticks[2];
} kernel;

static struct catalog *catalog;
static struct counter_session *session;
static ARRAY(int) sampler_fds;
static char root[] = "/tmp/fathom-sysfs-XXXXXX";

struct load {
    unsigned instructions, cycles, others;
};

static bool takes(struct load *load, const struct perf_event_attr *attr)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE, is_intel = kernel.cpu->is_intel;
    if (is_generic && attr->config == PERF_COUNT_HW_INSTRUCTIONS)
        load->instructions++;
    else if (is_generic && attr->config == PERF_COUNT_HW_CPU_CYCLES)
        load->cycles++;
    else
        load->others += !is_intel && !is_generic && (attr->config & 0xff) == 3 ? 2 : 1;
    unsigned cycles = load->cycles + kernel.has_watchdog;
    unsigned fixed = is_intel ? (load->instructions > 0) + (cycles > 0) : 0;
    return load->instructions + cycles + load->others - fixed <= kernel.cpu->general;
}

static void count_tick(struct event *event)
{
    bool is_fp_arith = event->attr.type == PERF_TYPE_RAW && (event->attr.config & 0xff) == 0xc7;
    event->raw.count +=
        (uint64_t)WORK * (is_fp_arith ? __builtin_popcountll(event->attr.config >> 8) : 1);
    event->raw.running_ns += TICK_NS;
}

static void run_tick(pid_t tid)
{
    struct event *flexible[MOST_FDS];
    size_t count = 0, head = kernel.ticks[tid - FIRST]++;
    struct load load = {0};
    array_for_each (each, &kernel.events) {
        struct event *event = *each;
        if (event->tid != tid && !event->attr.inherit)
            continue;
        event->raw.enabled_ns += TICK_NS;
        if (event->attr.pinned)
            assert_true(takes(&load, &event->attr));
        if (event->attr.pinned || event->attr.type == PERF_TYPE_SOFTWARE)
            count_tick(event);
        else
            flexible[count++] = event;
    }
    for (size_t i = 0; i < count && takes(&load, &flexible[(head + i) % count]->attr); i++)
        count_tick(flexible[(head + i) % count]);
}

static struct event *event_of(int fd)
{
    return fd >= 0 && fd < MOST_FDS ? kernel.by_fd[fd] : NULL;
}

// Nothing that a session does needs another system call by its number.
long syscall(long sysno, ...)
{
    assert_int_equal(sysno, SYS_perf_event_open);
    va_list arguments;
    va_start(arguments, sysno);
    struct event *event = memory_zeroed(1, sizeof *event);
    event->attr = *va_arg(arguments, struct perf_event_attr *);
    event->tid = va_arg(arguments, pid_t);
    (void)va_arg(arguments, int);
    event->leader_fd = va_arg(arguments, int);
    va_end(arguments);
    int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    assert_in_range(fd, 0, MOST_FDS - 1);
    *array_push(&kernel.events) = kernel.by_fd[fd] = event;
    return fd;
}

// A group that is enabled runs if it fits.
int ioctl(int fd, unsigned long request, ...)
{
    struct event *leader = event_of(fd);
    if (!leader) {
        errno = ENOTTY;
        return -1;
    }
    struct load load = {0};
    bool fits = takes(&load, &leader->attr);
    array_for_each (event, &kernel.events)
        fits &= (*event)->leader_fd != fd || takes(&load, &(*event)->attr);
    leader->raw.running_ns += fits && request == PERF_EVENT_IOC_ENABLE;
    return 0;
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
    if (!event_of(fd))
        return ((ssize_t(*)(int, void *, size_t))dlsym(RTLD_NEXT, "read"))(fd, buf, nbytes);
    memcpy(buf, &event_of(fd)->raw, sizeof(struct perf_count));
    return sizeof(struct perf_count);
}

int close(int fd)
{
    struct event *closed = event_of(fd);
    if (closed) {
        size_t kept = 0;
        array_for_each (event, &kernel.events)
            if (*event != closed)
                kernel.events.items[kept++] = *event;
        kernel.events.count = kept;
        free(TAKE(kernel.by_fd[fd]));
    }
    return ((int (*)(int))dlsym(RTLD_NEXT, "close"))(fd);
}

static void put(const char *name, const char *text)
{
    CLEANUP_FREE char *path = text_format("%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    CLEANUP_FCLOSE FILE *file = fopen(path, "w");
    fprintf(file, "%s\n", text);
}

static int finish(void **state)
{
    (void)state;
    counter_session_destroy(TAKE(session));
    array_for_each (fd, &sampler_fds)
        close(*fd);
    array_deinit(&sampler_fds);
    size_t left_open = kernel.events.count;
    array_deinit(&kernel.events);
    kernel = (struct kernel){0};
    return left_open > 0;
}

static size_t follow(pid_t tid)
{
    static const char *const sampled[] = {"cycles", "instructions", "flops"};
    counter_term_list terms = {0};
    counter_session_follow(session, FIRST, tid);
    for (size_t i = 0; i < COUNT_OF(sampled); i++)
        counter_session_terms(session, sampled[i], &terms);
    array_for_each (term, &terms) {
        assert_int_equal(term->longest_wait_ns, UINT64_MAX);
        *array_push(&sampler_fds) = perf_open(&term->attr, tid, -1, -1);
    }
    size_t count = terms.count;
    array_deinit(&terms);
    return count;
}

// Returns the number of events that are sampled.
static size_t start(const struct cpu *cpu, bool has_watchdog, const char *set)
{
    assert_int_equal(finish(NULL), 0);
    kernel = (struct kernel){.cpu = cpu, .has_watchdog = has_watchdog};
    put("devices/system/cpu/modalias", cpu->modalias);
    const struct counter_request request = {
        .catalog = catalog, .set = set, .pmu_use = PMU_ALWAYS, .is_sampled = true};
    assert_null(counter_session_create(&request, &session));
    counter_session_attach(session, FIRST);
    return follow(FIRST);
}

static void run(pid_t tid, size_t ticks)
{
    while (ticks-- > 0)
        run_tick(tid);
    counter_session_read_totals(session);
}

static void run_two_threads(void)
{
    follow(SECOND);
    run(FIRST, TICKS);
    run(SECOND, TICKS);
}

static void find_reading(void *context, const struct counter_reading *found)
{
    struct counter_reading *wanted = context;
    if (found->tid == wanted->tid && strcmp(found->name, wanted->name) == 0)
        wanted->reading = found->reading;
}

static struct reading of_thread(pid_t tid, const char *name)
{
    struct counter_reading wanted = {FIRST, tid, name, reading_absent("it was not visited", NULL)};
    counter_session_read(session, find_reading, &wanted);
    return wanted.reading;
}

static void assert_count(struct reading reading, uint64_t expected)
{
    assert_null(reading.reason);
    assert_in_range((uint64_t)reading.value, expected - 1, expected + 1);
}

// The scheduler's last round is cut short, which can cost an event a few turns.
static void assert_half(void)
{
    double share = counter_session_counted_share(session);
    if (share < 0.495)
        fail_msg("%s counts for %f of the run", kernel.cpu->modalias, share);
}

static void assert_every_sampler_ran(void)
{
    array_for_each (fd, &sampler_fds)
        assert_true(event_of(*fd)->raw.running_ns > 0);
}

static void the_default_totals_count_for_half_of_the_run(void **state)
{
    (void)state;
    const struct cpu *cpus[] = {&skylake, &icelake, &sierra_forest, &zen4, &zen5};
    for (size_t i = 0; i < 2 * COUNT_OF(cpus); i++) {
        const struct cpu *cpu = cpus[i / 2];
        size_t samplers = start(cpu, i % 2, NULL);
        run_two_threads();
        assert_half();
        assert_every_sampler_ran();
        assert_count(counter_session_total(session, "loads"), 2 * TICKS * WORK);
        assert_null(counter_session_total(session, "flops").reason);
        if (cpu == &skylake)
            continue;
        assert_int_equal(samplers, cpu == &icelake ? 7 : 3);
        assert_count(of_thread(SECOND, "loads"), TICKS * WORK);
    }
}

static void four_counters_give_flops_from_merged_events_and_name_what_they_lack(void **state)
{
    (void)state;
    assert_int_equal(start(&skylake, true, NULL), 0);
    run_two_threads();
    assert_count(counter_session_total(session, "flops"), 2ULL * TICKS * INTEL_FLOPS);
    assert_false(counter_session_total(session, "instructions").estimate);
    assert_string_equal(counter_session_total(session, "flops_dp").remedy, "run with -e flops_dp");
    assert_string_equal(of_thread(SECOND, "flops").reason, refusal_totals_first.reason);
}

static void eight_counters_tell_the_precisions_apart(void **state)
{
    (void)state;
    start(&icelake, true, NULL);
    run_two_threads();
    assert_count(counter_session_total(session, "flops_dp"), 2 * TICKS * WORK * (1 + 2 + 4 + 8));
}

static void a_set_that_fills_every_counter_leaves_turns_for_samples_and_threads(void **state)
{
    (void)state;
    assert_int_equal(start(&icelake, false, "flops"), 7);
    run_two_threads();
    assert_half();
    assert_every_sampler_ran();
    assert_count(of_thread(SECOND, "flops"), TICKS * INTEL_FLOPS);
}

static void totals_that_leave_a_counter_are_never_scaled(void **state)
{
    (void)state;
    start(&icelake, true, "branch");
    run_two_threads();
    assert_true(counter_session_counted_share(session) == 1);
    assert_false(counter_session_total(session, "calls").estimate);
    assert_every_sampler_ran();
}

static void the_share_of_too_many_events_is_told(void **state)
{
    (void)state;
    start(&skylake, true, "flops");
    run(FIRST, 9 * TICKS);
    assert_float_equal(counter_session_counted_share(session), 4.0 / 9, 1e-6);
}

static void a_thread_gets_counters_when_it_is_no_longer_alone(void **state)
{
    (void)state;
    start(&zen4, true, NULL);
    array_for_each (event, &kernel.events)
        assert_true((*event)->attr.type == PERF_TYPE_SOFTWARE || (*event)->attr.inherit ||
                    !(*event)->attr.read_format);
    run(FIRST, TICKS);
    assert_count(of_thread(FIRST, "stores"), TICKS * WORK);
    // What the second does before it is seen is not the first one's.
    run(SECOND, TICKS / 2);
    run_two_threads();
    assert_count(of_thread(FIRST, "stores"), 2 * TICKS * WORK);
    assert_false(of_thread(FIRST, "stores").partial);
    assert_true(of_thread(SECOND, "stores").partial);
}

int main(void)
{
    if (!mkdtemp(root) || setenv("FATHOM_SYSFS_ROOT", root, 1) ||
        catalog_load_folders((const char *[]){FATHOM_SOURCE_DIR "/data"}, 1, &catalog))
        return 1;
    put(SYSFS_PMUS "/cpu/type", "4");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_default_totals_count_for_half_of_the_run, finish),
        cmocka_unit_test_teardown(
            four_counters_give_flops_from_merged_events_and_name_what_they_lack, finish),
        cmocka_unit_test_teardown(eight_counters_tell_the_precisions_apart, finish),
        cmocka_unit_test_teardown(
            a_set_that_fills_every_counter_leaves_turns_for_samples_and_threads, finish),
        cmocka_unit_test_teardown(totals_that_leave_a_counter_are_never_scaled, finish),
        cmocka_unit_test_teardown(the_share_of_too_many_events_is_told, finish),
        cmocka_unit_test_teardown(a_thread_gets_counters_when_it_is_no_longer_alone, finish),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    catalog_destroy(catalog);
    return folder_remove(root) || failures;
}

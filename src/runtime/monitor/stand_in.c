#include "runtime/monitor/stand_in.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "base/raw_syscall.h"
#include "ledger/thread_record.h"
#include "loader/loaded_modules.h"
#include "loader/memory_limits.h"
#include "loader/native_exec.h"
#include "runtime/agent/patch.h"
#include "runtime/monitor/monitor.h"

// In memory that a forked child finds zeroed.
struct known_thread {
    struct known_thread *next;
    struct ledger_thread *record; // NULL once it has ended
    uint32_t number;
    uint64_t cpu_before_ns;
};

static struct ledger ledger;
static struct module_keeper keeper = {&ledger, "", monitor_lock, monitor_unlock};
static const char *folder;
static long owner; // of the ledger
static struct known_thread *threads;
static uint32_t thread_count;
static pthread_key_t ending; // its destructor tells us that a thread ends
static THREAD_LOCAL struct known_thread *own_thread;

static void end_thread(void *value)
{
    struct known_thread *thread = value;
    monitor_lock();
    if (thread->record) {
        thread_record_read_cpu_time(thread->record, thread->cpu_before_ns);
        thread_record_read_name(thread->record);
        thread_record_end(thread->record);
    }
    thread->record = NULL;
    monitor_unlock();
}

static bool record_thread(struct known_thread *thread)
{
    if (!thread_count && !ledger_append(&ledger, LEDGER_RECORD_SLOT, sizeof(struct ledger_slot)))
        return false;
    struct ledger_thread *record = thread_record_begin(&ledger, 0, (int32_t)owner);
    if (!record)
        return false;
    *thread =
        (struct known_thread){threads, record, thread_count++, raw_thread_cpu_ns(record->tid)};
    threads = thread;
    return true;
}

uint32_t stand_in_thread(void)
{
    if (owner != raw_syscall(SYS_getpid))
        return LEDGER_NONE;
    // Only a fork clears the time.
    if (own_thread && own_thread->cpu_before_ns)
        return own_thread->number;
    struct known_thread *thread = monitor_allocate(sizeof *thread);
    if (!thread || !record_thread(thread))
        return LEDGER_NONE;
    own_thread = thread;
    pthread_setspecific(ending, thread);
    return thread->number;
}

static bool open_ledger(struct monitor_process *process)
{
    bool inherited = ledger.header != NULL;
    process->translated = false;
    threads = NULL;
    thread_count = 0;
    int result = inherited ? ledger_fork(&ledger, process->folder, &process->identity)
                           : ledger_create(&ledger, process->folder, &process->identity,
                                           LEDGER_MODE_NATIVE, getauxval(AT_PAGESZ));
    if (result != 0 || (!inherited && pthread_key_create(&ending, end_thread) != 0)) {
        ledger.header = NULL;
        return false;
    }
    owner = process->identity.pid;
    if (inherited)
        loaded_modules_after_fork();
    stand_in_thread();
    return true;
}

static int lock_all(int flags)
{
    long result = memory_limits_lock_all(folder, flags);
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : 0;
}

bool stand_in_start(const struct handoff *handoff, struct monitor_process *process)
{
    process->identity = native_identity(handoff);
    process->collector_pid = (int32_t)handoff->collector_pid;
    raw_text_add(&RAW_TEXT(process->folder), handoff->folder);
    if (!open_ledger(process))
        return false;
    ledger_add_program(&ledger, handoff->program);
    keeper.program = handoff->program;
    loaded_modules_record(&keeper);
    folder = process->folder;
    patch_libc("mlockall", (void (*)(void))lock_all);
    return true;
}

bool stand_in_start_child(struct monitor_process *process)
{
    process->identity = native_identity(&(struct handoff){0});
    process->identity.forked = true;
    return open_ledger(process);
}

void stand_in_note(enum ledger_note_kind kind)
{
    ledger_add_note(&ledger, kind, 0, "");
}

void stand_in_finish(void)
{
    if (owner != raw_syscall(SYS_getpid))
        return;
    // In a child, a thread that is gone may hold the loader's lock.
    if (!ledger.header->identity.forked)
        loaded_modules_record(&keeper);
    monitor_lock();
    for (const struct known_thread *thread = threads; thread; thread = thread->next) {
        if (thread->record)
            thread_record_read_cpu_time(thread->record, thread->cpu_before_ns);
    }
    monitor_unlock();
}

#include "top/watch/procfs.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/raw_syscall.h"
#include "base/secrets.h"
#include "base/text.h"

enum {
    FLAG_KERNEL_THREAD = 0x00200000,
    NS_PER_SECOND = 1000000000,
    LONGEST_COMMAND = 4096,
};

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

void procfs_list(pid_t pid, pid_list *ids)
{
    proc_list(pid, ids);
    array_sort(ids, compare_ids);
}

bool procfs_status(pid_t pid, pid_t tid, struct task_status *status)
{
    struct proc_stat stat;
    if (!proc_read_stat(pid, tid, &stat))
        return false;
    const uint64_t *fields = stat.fields;
    *status = (struct task_status){.state = stat.state};
    // A program that sets its title may have put the start of its arguments in its name.
    CLEANUP_FREE char *hidden = strpbrk(stat.comm, " =") ? secrets_hide(stat.comm) : NULL;
    snprintf(status->comm, sizeof status->comm, "%s", hidden ?: stat.comm);
    status->is_kernel_thread = fields[STAT_FLAGS] & FLAG_KERNEL_THREAD;
    status->parent = (pid_t)fields[STAT_PARENT];
    status->threads = (unsigned)fields[STAT_THREADS];
    status->cpu = (unsigned)fields[STAT_PROCESSOR];
    status->birth = fields[STAT_START_TIME];
    status->image =
        fields[STAT_START_CODE] + 3 * fields[STAT_END_CODE] + 5 * fields[STAT_START_STACK];
    status->user_ticks = fields[STAT_USER_TIME];
    status->system_ticks = fields[STAT_SYSTEM_TIME];
    if (!tid && stat.state == 'Z' && status->threads > 1)
        proc_read_stat(pid, proc_live_thread(pid), &stat);
    status->mapped_bytes = fields[STAT_MAPPED_BYTES];
    return true;
}

bool procfs_process_cpu(pid_t pid, uint64_t *cpu_ns)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return false;
    *cpu_ns = (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
    return true;
}

int procfs_open_threads(pid_t pid)
{
    return proc_open(pid, 0, "task");
}

bool procfs_thread_cpu(int threads_fd, pid_t tid, struct task_clock *clock)
{
    char path[32];
    snprintf(path, sizeof path, "%d/schedstat", tid);
    CLEANUP_CLOSE int fd = openat(threads_fd, path, O_RDONLY | O_CLOEXEC);
    struct schedule schedule;
    if (!proc_read_schedule(fd, &schedule))
        return false;
    clock->cpu_ns = schedule.cpu_ns;
    clock->runnable_ns = schedule.preempted_ns;
    return true;
}

bool procfs_user(pid_t pid, uid_t *user)
{
    char path[32];
    struct stat status = {0};
    snprintf(path, sizeof path, "/proc/%d", pid);
    bool exists = stat(path, &status) == 0;
    *user = status.st_uid;
    return exists;
}

// The rest of the first record of the file that starts with `key`, or NULL.
static char *find_record(pid_t pid, const char *file, int separator, const char *key)
{
    CLEANUP_FCLOSE FILE *stream = proc_open_stream(pid, file);
    CLEANUP_FREE char *record = NULL;
    size_t size = 0;
    while (stream && getdelim(&record, &size, separator, stream) > 0)
        if (starts_with(record, key))
            return text_copy(record + strlen(key));
    return NULL;
}

static pid_t last_id_in_status(pid_t tid, const char *key)
{
    CLEANUP_FREE char *ids = find_record(tid, "status", '\n', key);
    const char *last = ids ? strrchr(ids, '\t') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : tid;
}

pid_t procfs_process_of(pid_t tid)
{
    return last_id_in_status(tid, "Tgid:");
}

pid_t procfs_inner_id(pid_t tid)
{
    return last_id_in_status(tid, "NSpid:");
}

// Slurm's control group cannot be forged or left. Clusters without one have only the environment.
static char *find_slurm_job(pid_t pid)
{
    char groups[4096];
    const char *slurm =
        proc_read_file(pid, 0, "cgroup", groups, sizeof groups) ? strstr(groups, "slurm") : NULL;
    const char *job = slurm ? strstr(slurm, "/job_") : NULL;
    if (job)
        job += strlen("/job_");
    CLEANUP_FREE char *variable = job ? NULL : find_record(pid, "environ", '\0', "SLURM_JOB_ID=");
    job = job ?: variable ?: "";
    size_t digits = strspn(job, "0123456789");
    return digits && digits < 20 ? memory_checked(strndup(job, digits)) : NULL;
}

// A directory service may be slow, and one user's tasks come in runs.
static char *user_name(pid_t pid)
{
    static uid_t known = (uid_t)-1;
    static char name[256];
    uid_t user;
    if (!procfs_user(pid, &user))
        return text_copy("?");
    if (user != known) {
        const struct passwd *entry = getpwuid(known = user);
        if (entry)
            snprintf(name, sizeof name, "%s", entry->pw_name);
        else
            snprintf(name, sizeof name, "%u", user);
    }
    return text_copy(name);
}

// A URL that is cut before its '@' would not show that it ends in a password.
static void drop_cut_url(const char *text, char *end)
{
    char *word = end;
    while (word > text && word[-1] && word[-1] != ' ')
        word--;
    char *last = NULL;
    for (char *found = word; (found = strstr(found, "://")); found++)
        last = found;
    if (last)
        memset(last, 0, (size_t)(end - last));
}

// Every output has its commands from here, so none has their secrets.
static void describe_command(struct task_owner *owner, const char *start, const char *end)
{
    ARRAY(char *) words = {0};
    do
        *array_push(&words) = text_copy(start);
    while ((start += strlen(start) + 1) < end);
    secrets_hide_in_command(words.items, words.count);
    owner->program = text_copy(words.items[0]);
    size_t size = 0;
    FILE *out = memory_checked(open_memstream(&owner->command, &size));
    array_for_each (word, &words) {
        (void)fprintf(out, "%s%s", word == words.items ? "" : " ", *word);
        free(*word);
    }
    (void)fclose(out);
    array_deinit(&words);
}

void task_owner_init(struct task_owner *owner, pid_t pid, const char *fallback, bool after_dashes)
{
    static const char dashes[] = {'\0', '-', '-', '\0'};
    char words[LONGEST_COMMAND + 1];
    pid_t tid = proc_live_thread(pid);
    CLEANUP_CLOSE int fd = proc_open(tid, 0, "cmdline");
    ssize_t length = read(fd, words, LONGEST_COMMAND);
    char *end = words + MAX_OF(length, 0);
    *end = '\0';
    if (length == LONGEST_COMMAND)
        drop_cut_url(words, end);
    char *start = after_dashes ? memmem(words, (size_t)(end - words), dashes, sizeof dashes) : NULL;
    start = start ? start + sizeof dashes : words;
    while (end > start && !end[-1])
        end--;
    if (*start)
        describe_command(owner, start, end);
    else
        describe_command(owner, fallback, fallback + strlen(fallback));
    owner->user = user_name(pid);
    owner->slurm_job = find_slurm_job(tid);
}

void task_owner_deinit(struct task_owner *owner)
{
    free(owner->program);
    free(owner->command);
    free(owner->user);
    free(owner->slurm_job);
    *owner = (struct task_owner){0};
}

uint64_t procfs_now_ticks(void)
{
    return raw_clock_ns(CLOCK_BOOTTIME) / proc_ticks_ns(1);
}

#include "collect/requests.h"

#include <errno.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/install.h"
#include "base/report_request.h"
#include "collect/delivery.h"

// The tool whose requests are the collector's own; python/fathom/_cell.py makes them. One without a
// profile begins a cell. One with a profile ends it, and has its path and its title as words.
#define CELL_TOOL "cell"

enum {
    CELL_PATIENCE_MS = 5000,
    MOST_ANSWERERS = 16,
    PATIENCE_SECONDS = 60, // with an asker that has been stopped
};

int requests_listen(const struct job_folder *folder, const char *name)
{
    struct sockaddr_un address = {0};
    request_address(&address, folder->path, folder->fd, name);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return -1;
    if (bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;
    close(listener);
    return -1;
}

void requests_init(struct requests *requests, const struct job_folder *folder)
{
    *requests = (struct requests){.listener = requests_listen(folder, REQUEST_SOCKET)};
}

void requests_deinit(struct requests *requests)
{
    cleanup_close(&requests->listener);
    array_for_each (pid, &requests->answerers)
        waitpid(*pid, NULL, 0);
    array_deinit(&requests->answerers);
}

bool requests_have_room(struct requests *requests)
{
    size_t kept = 0;
    array_for_each (pid, &requests->answerers) {
        if (waitpid(*pid, NULL, WNOHANG) == 0)
            requests->answerers.items[kept++] = *pid;
    }
    requests->answerers.count = kept;
    return kept < MOST_ANSWERERS;
}

int requests_accept(const struct requests *requests)
{
    int asker = accept4(requests->listener, NULL, NULL, SOCK_CLOEXEC);
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(asker, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(asker, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    return asker;
}

void requests_follow(struct requests *requests, pid_t answerer, int asker)
{
    if (answerer > 0)
        *array_push(&requests->answerers) = answerer;
    else
        dprintf(asker, "fathom: the collector cannot start a process: %m\n");
}

static bool read_request(int asker, struct request_head *head, text_list *words)
{
    CLEANUP_FCLOSE FILE *in = fdopen(dup(asker), "r");
    bool has_head = in && fread(head, sizeof *head, 1, in) == 1;
    CLEANUP_FREE char *word = NULL;
    for (size_t capacity = 0; has_head && getdelim(&word, &capacity, '\0', in) > 0;)
        *array_push(words) = text_copy(word);
    return words->count && !ferror(in) && !strchr(words->items[0], '/');
}

// The request stays for the copy that answers it.
static bool peek_at_cell(int asker, struct request_head *head)
{
    char start[sizeof *head + sizeof CELL_TOOL];
    poll(&(struct pollfd){asker, POLLRDHUP, 0}, 1, CELL_PATIENCE_MS);
    if (recv(asker, start, sizeof start, MSG_PEEK | MSG_DONTWAIT) != sizeof start)
        return false;
    memcpy(head, start, sizeof *head);
    return memcmp(start + sizeof *head, CELL_TOOL, sizeof CELL_TOOL) == 0;
}

bool requests_follow_cell(int asker, struct collection *collection)
{
    struct request_head head;
    if (!peek_at_cell(asker, &head))
        return false;
    if (head.needs_profile)
        return collection->cell && collection->cell->pid == head.pid;
    collection_begin_cell(collection, head.pid, &head.usage);
    return false;
}

// The profile is of the asker alone, whose run ends here.
static void end_job(struct job *job, const struct request_head *head)
{
    job->role = JOB_ALONE;
    job->pid = head->pid;
    job->outcome = (struct outcome){.end_ns = clock_monotonic_ns(),
                                    .has_usage = true,
                                    .status_unknown = true,
                                    .usage = head->usage};
}

static struct error *answer_cell(int asker, struct collection *collection,
                                 const struct request_head *head, const text_list *words)
{
    struct job *job = collection->job;
    if (!collection->cell || collection->cell->pid != head->pid)
        return error_create("another process of this run has begun a cell meanwhile");
    if (head->needs_profile && words->count == 3) {
        end_job(job, head);
        job->command.count = 0;
        *array_push(&job->command) = words->items[2];
        collection_finish_cell(collection);
        TRY(delivery_snapshot(collection, words->items[1]));
    }
    return send(asker, "", 1, MSG_NOSIGNAL) == 1 ? NULL : error_from_errno(errno, "cannot answer");
}

static struct error *write_snapshot(struct collection *collection, const struct request_head *head,
                                    const char *path)
{
    end_job(collection->job, head);
    collection_narrow_copy(collection);
    collection_finish_copy(collection);
    return delivery_snapshot(collection, path);
}

static struct error *run_helper(int asker, int32_t pid, char *profile, const text_list *words)
{
    CLEANUP_FREE char *relative = text_format(REQUEST_HELPER_PREFIX "%s", words->items[0]);
    CLEANUP_FREE char *helper = install_path(relative);
    CLEANUP_FREE char *pid_text = text_format("%d", pid);
    CLEANUP_FREE char **argv = memory_zeroed(words->count + 3, sizeof *argv);
    argv[0] = helper;
    argv[1] = pid_text;
    argv[2] = profile;
    memcpy(argv + 3, words->items + 1, (words->count - 1) * sizeof *argv);
    dup2(asker, STDOUT_FILENO);
    dup2(asker, STDERR_FILENO);
    unsetenv("LD_PRELOAD");
    pid_t child;
    int status = 0;
    int number = posix_spawn(&child, helper, NULL, NULL, argv, environ);
    if (number)
        return error_from_errno(number, "cannot run %s", helper);
    waitpid(child, &status, 0);
    return WIFSIGNALED(status) ? error_create("%s died: %s", helper, strsignal(WTERMSIG(status)))
                               : NULL;
}

static struct error *answer(int asker, struct collection *collection)
{
    struct request_head head = {0};
    CLEANUP(text_list_deinit) text_list words = {0};
    if (!read_request(asker, &head, &words))
        return error_create("the collector cannot read a request");
    if (strcmp(words.items[0], CELL_TOOL) == 0)
        return answer_cell(asker, collection, &head, &words);
    if (!head.needs_profile)
        return run_helper(asker, head.pid, "", &words);
    CLEANUP_FREE char *path = text_format("%s/snapshot-%d", collection->folder->path, getpid());
    struct error *error =
        write_snapshot(collection, &head, path) ?: run_helper(asker, head.pid, path, &words);
    unlink(path);
    return error;
}

void requests_answer(int asker, struct collection *collection)
{
    struct error *error = answer(asker, collection);
    if (error)
        dprintf(asker, "fathom: %s\n", error->message);
    _exit(0);
}

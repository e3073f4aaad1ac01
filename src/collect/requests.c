#include "collect/requests.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/install.h"
#include "base/report_request.h"
#include "collect/delivery.h"

enum {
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

// It is of the asker alone, whose run ends here.
static struct error *write_snapshot(struct collection *collection, const struct request_head *head,
                                    const char *path)
{
    struct job *job = collection->job;
    job->role = JOB_ALONE;
    job->pid = head->pid;
    job->outcome = (struct outcome){.end_ns = clock_monotonic_ns(),
                                    .has_usage = true,
                                    .status_unknown = true,
                                    .usage = head->usage};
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

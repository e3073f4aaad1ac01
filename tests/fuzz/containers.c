// What a program in a container controls: its requests to the collector, and its paths and links.
#include <fcntl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/file_copy.h"
#include "collect/containers/answers.h"
#include "fuzz.h"

static struct error *find_no_translator(char **translator, char **decoder)
{
    *translator = *decoder = NULL;
    return error_create("there is none");
}

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

// The first byte chooses the question. The rest is the name, the identity and the file that comes
// with the request. Each is preceded by a request for a draft, which some of them act on.
void fuzz_channel(struct input input)
{
    file_put("job/" JOB_JOURNAL_NAME, input);
    struct job_folder folder = {realpath("job", NULL), open_folder("job")};
    struct own_files files = {.folder = &folder, .find_translator = find_no_translator};
    struct registry *registry = registry_create();
    uint32_t question = (uint32_t)input_take(&input, 1) % (CHANNEL_NOTE + 2);
    struct channel_message message = {.sender = registry_meet(registry, getpid())};
    struct channel_request *request = &message.request;
    memcpy(request->name, input.bytes, MIN_OF(input.size, sizeof request->name - 1));
    memcpy(&request->identity, input.bytes, MIN_OF(input.size, sizeof request->identity));
    request->cause = (uint8_t)input.bytes[0];
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        abort();
    message.fds[CHANNEL_ANSWER_SOCKET] = sockets[0];
    message.fds[CHANNEL_ROOT] = open_folder(".");
    message.fds[CHANNEL_FILE] = openat(folder.fd, JOB_JOURNAL_NAME, O_RDONLY | O_CLOEXEC);
    answer_request(&message, registry, &files);
    request->question = question;
    answer_request(&message, registry, &files);
    for (size_t i = 0; i < COUNT_OF(message.fds); i++)
        close(message.fds[i]);
    close(sockets[1]);
    registry_destroy(registry);
    own_files_deinit(&files);
    job_folder_remove(&folder);
    job_folder_deinit(&folder);
}

// The first line is a path, and the second the target of the link root/folder/link. All of the
// input is also the container's one file, which is the only one that may be opened.
void fuzz_container_path(struct input input)
{
    file_put("file", (struct input){"", 0});
    file_put("root/folder/file", input);
    size_t length = strcspn(input.bytes, "\n");
    CLEANUP_FREE char *path = text_format("%.*s", (int)length, input.bytes);
    const char *rest = input.bytes + length + (input.bytes[length] == '\n');
    CLEANUP_FREE char *target = text_format("%.*s", (int)strcspn(rest, "\n"), rest);
    unlink("root/folder/link");
    if (*target && symlink(target, "root/folder/link") != 0)
        return;
    struct container *container = container_create(open_folder("root"), getpid());
    struct stat found, inside;
    if (container_stat(container, path, &found) &&
        (stat("root/folder/file", &inside) != 0 || found.st_ino != inside.st_ino))
        abort();
    container_keep_source(container, path);
    free(container_read_source(container, path).text);
    container_destroy(container);
}

// The input is a file of code, whose section headers say what need not be copied.
void fuzz_elf_copy(struct input input)
{
    file_put("original", input);
    file_put("copy", (struct input){"", 0});
    CLEANUP_CLOSE int from = open("original", O_RDONLY | O_CLOEXEC);
    CLEANUP_CLOSE int to = open("copy", O_WRONLY | O_CLOEXEC);
    if (file_copy_for_reading(from, to) && lseek(to, 0, SEEK_END) > (off_t)input.size)
        abort();
}

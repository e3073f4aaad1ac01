// The courier (format.h). It needs only libc, and so starts where fathom's libraries are missing.
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format.h"

enum {
    EXIT_CANNOT_EXECUTE = 126,
    PATH_CAPACITY = 2 * PATH_MAX,
};

static bool is_the_program(const char *path, const struct courier_label *label)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_size == label->size &&
           status.st_mtim.tv_sec == label->modified_seconds &&
           status.st_mtim.tv_nsec == label->modified_ns && access(path, X_OK) == 0;
}

// The node's ranks may all do this at once, so each renames a whole file into place.
static void unpack(int own, off_t start, const struct courier_label *label, const char *path)
{
    char draft[PATH_CAPACITY + sizeof ".XXXXXX"];
    (void)snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkstemp(draft);
    off_t at = start, end = start + label->size;
    while (fd >= 0 && at < end && sendfile(fd, own, &at, (size_t)(end - at)) > 0) {
    }
    const struct timespec time = {label->modified_seconds, label->modified_ns};
    if (fd < 0 || at < end || fchmod(fd, (mode_t)label->mode) != 0 ||
        futimens(fd, (const struct timespec[]){time, time}) != 0 || close(fd) != 0 ||
        rename(draft, path) != 0) {
        warn("cannot write %s", path);
        unlink(draft);
        exit(EXIT_CANNOT_EXECUTE);
    }
}

// The original is best if the node sees it: its debug files lie beside it, and nothing is written.
static const char *find_program(void)
{
    static struct courier_label label;
    static char path[PATH_CAPACITY];
    int own = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    off_t end = lseek(own, -(off_t)sizeof label, SEEK_END);
    if (end < 0 || read(own, &label, sizeof label) != sizeof label || label.original[0] != '/' ||
        label.original[PATH_MAX - 1] || label.size < 0 || label.size > end)
        errx(EXIT_CANNOT_EXECUTE, "this file holds no program");
    if (is_the_program(label.original, &label))
        return label.original;
    if (!realpath("/proc/self/exe", path))
        err(EXIT_CANNOT_EXECUTE, "cannot find its own file");
    (void)snprintf(path + strlen(path), PATH_MAX, "-%s", basename(label.original));
    if (!is_the_program(path, &label))
        unpack(own, end - label.size, &label, path);
    return path;
}

int main(int argc, char **argv)
{
    const char *program = find_program();
    char **arguments = argv;
    if (argc > 4 && strcmp(argv[1], COURIER_OPTION) == 0) {
        while (arguments[1] && strcmp(*arguments, "--") != 0)
            arguments++;
        // The words up to "--" move down by two, which makes room for the program's file and name.
        static char option[sizeof COURIER_PROGRAM_OPTION + PATH_CAPACITY];
        (void)snprintf(option, sizeof option, COURIER_PROGRAM_OPTION "%s", program);
        char *name = argv[0];
        memmove(argv, argv + 2, (size_t)(arguments - argv - 2) * sizeof *argv);
        arguments[-2] = option;
        arguments[-1] = "--";
        arguments[0] = name;
        execv(argv[0], argv);
        warn("this rank is not measured: cannot run %s", argv[0]);
    }
    execv(program, arguments);
    err(EXIT_CANNOT_EXECUTE, "cannot run %s", program);
}

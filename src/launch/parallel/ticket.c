#include "launch/parallel/ticket.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "base/proc.h"
#include "base/text.h"

#define OWN_VARIABLES "FATHOM_"

static const struct field {
    const char *key;
    size_t offset;
} fields[] = {
    {"job=", offsetof(struct ticket, job)},
    {"place=", offsetof(struct ticket, place)},
    {"cgroup=", offsetof(struct ticket, cgroup)},
    {"address=", offsetof(struct ticket, address)},
    {"ancestor=", offsetof(struct ticket, ancestor)},
    {"parts=", offsetof(struct ticket, parts)},
    {TICKET_COMMANDS, offsetof(struct ticket, commands)},
    {"program=", offsetof(struct ticket, program)},
};

void ticket_write(const struct ticket *ticket, text_list *words)
{
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        const char *value = *(const char *const *)((const char *)ticket + field->offset);
        if (value)
            *array_push(words) = text_format("--" TICKET_OPTION "=%s%s", field->key, value);
    }
    for (char **entry = environ; *entry; entry++) {
        if (starts_with(*entry, OWN_VARIABLES))
            *array_push(words) = text_format("--" TICKET_OPTION "=%s", *entry);
    }
}

void ticket_read(struct ticket *ticket, const char *entry)
{
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        if (starts_with(entry, field->key))
            *(const char **)((char *)ticket + field->offset) = entry + strlen(field->key);
    }
    const char *equals = strchr(entry, '=');
    if (equals && starts_with(entry, OWN_VARIABLES)) {
        CLEANUP_FREE char *name = memory_checked(strndup(entry, (size_t)(equals - entry)));
        setenv(name, equals + 1, false);
    }
}

char *ticket_place(void)
{
    struct utsname system = {0};
    struct stat pids = {0};
    uname(&system);
    stat("/proc/self/ns/pid", &pids);
    return text_format("%s/%ju", system.nodename, (uintmax_t)pids.st_ino);
}

char *ticket_cgroup(void)
{
    char groups[8192];
    CLEANUP_CLOSE int fd = open("/proc/self/cgroup", O_RDONLY | O_CLOEXEC);
    proc_read(fd, groups, sizeof groups);
    return text_format("%jx", (uintmax_t)map_key_of_text(groups));
}

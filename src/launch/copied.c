#include "launch/copied.h"

#include <libgen.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "base/text.h"
#include "launch/parallel/ticket.h"

#define DATA "share/fathom/data"

static void try_folder(const char *folder, const char *name, char **argv)
{
    CLEANUP_FREE char *candidate = text_format("%s/%s", folder, name);
    CLEANUP_FREE char *program = realpath(candidate, NULL);
    if (!program)
        return;
    CLEANUP_FREE char *copy = text_copy(program);
    CLEANUP_FREE char *data = text_format("%s/" DATA, dirname(dirname(copy)));
    if (access(data, F_OK) == 0)
        execv(program, argv);
}

void copied_return_to_installation(const char *name, char **argv)
{
    CLEANUP_FREE char *data = install_path(DATA);
    if (access(data, F_OK) == 0)
        return;
    static const char option[] = "--" TICKET_OPTION "=" TICKET_COMMANDS;
    for (char **word = argv; *word && strcmp(*word, "--") != 0; word++) {
        if (starts_with(*word, option))
            try_folder(*word + strlen(option), name, argv);
    }
    CLEANUP_FREE char *folders = text_copy(getenv("PATH") ?: "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        if (*folder == '/')
            try_folder(folder, name, argv);
    }
    try_folder(FATHOM_INSTALL_PREFIX "/bin", name, argv);
}

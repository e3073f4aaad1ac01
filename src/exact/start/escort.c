#include "exact/start/escort.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "exact/kernel/proc_files.h"
#include "exact/process.h"
#include "loader/native_exec.h"
#include "loader/program_file.h"

// native_exec asks only for the size of a page.
unsigned long getauxval(unsigned long type)
{
    return type == AT_PAGESZ ? PAGE : 0;
}

// The interpreters have been put before a script's arguments, and the kernel will do that again.
static const char **own_arguments(const struct initial_stack *stack, const char *script)
{
    for (size_t i = 1; i < stack->argument_count && i <= PROGRAM_MOST_ADDED_WORDS; i++) {
        if (strcmp(stack->arguments[i], script) == 0)
            return stack->arguments + i;
    }
    return stack->arguments;
}

void escort_hand_back(const struct initial_stack *stack, int fd)
{
    struct handoff handoff = process.handoff;
    handoff.is_escort = handoff.checked_fd_plus_1 = 0;
    const char **arguments = stack->arguments;
    struct program_file file;
    program_file_open(&file, MONITOR_TRANSLATOR, AT_FDCWD, handoff.program, 0, false);
    if (file.fd >= 0 && file.script_count)
        arguments = own_arguments(stack, handoff.program);
    // It was named by a descriptor, which the exec has closed.
    if (file.fd < 0 && proc_path_of_descriptor(fd, process.program_path))
        handoff.program = process.program_path;
    native_exec_first(&handoff, (char *const *)arguments, stack->environment);
}

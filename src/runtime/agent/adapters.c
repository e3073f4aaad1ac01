#include "runtime/agent/adapters.h"

#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "loader/loaded_elf.h"
#include "loader/runtime_table.h"
#include "runtime/agent/agent.h"
#include "runtime/agent/python.h"

#define START_HOOK "__gmon_start__"

static struct runtime_table table;

static struct loaded_elf elf_of(const struct dl_phdr_info *object)
{
    return (struct loaded_elf){object->dlpi_addr, object->dlpi_phdr, object->dlpi_phnum};
}

enum {
    FOUND_OTHER = 1,
    FOUND_RUNTIME,
};

static int classify_holder(struct dl_phdr_info *object, size_t size, void *address)
{
    (void)size;
    struct loaded_elf elf = elf_of(object);
    if (!loaded_elf_holds(&elf, (uint64_t)address))
        return 0;
    if (object->dlpi_name[0])
        python_note_object(object);
    return runtime_table_lists(&table, object->dlpi_name) ? FOUND_RUNTIME : FOUND_OTHER;
}

static void library_starts(void)
{
    void *initializer = __builtin_return_address(0);
    // Only one library can be initialized first, and before glibc 2.34 that is libpthread. The
    // agent's constructor would then run after those that start threads or ask for the agent.
    agent_start(environ);
    if (table.root[0] && dl_iterate_phdr(classify_holder, initializer) == FOUND_RUNTIME &&
        agent_is_recording())
        runtime_table_adapt(&table, initializer, dlopen, dlsym);
}

INTERPOSED void start_hook(void) __asm__(START_HOOK) __attribute__((alias("library_starts")));

// A program that is built with -pg has the hook itself, and calls it from its own initializer too.
static int claim_hook(struct dl_phdr_info *object, size_t size, void *state)
{
    (void)size, (void)state;
    struct loaded_elf elf = elf_of(object);
    if (!object->dlpi_name[0])
        return !loaded_elf_symbol(&elf, START_HOOK);
    if (runtime_table_lists(&table, object->dlpi_name))
        loaded_elf_redirect(&elf, getauxval(AT_PAGESZ), START_HOOK, library_starts);
    return 0;
}

static int note_object(struct dl_phdr_info *object, size_t size, void *state)
{
    (void)size, (void)state;
    python_note_object(object);
    return 0;
}

void adapters_start(void)
{
    runtime_table_read(&table, agent.handoff.library);
    dl_iterate_phdr(note_object, NULL);
    dl_iterate_phdr(claim_hook, NULL);
}

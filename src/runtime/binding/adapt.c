#include "runtime/binding/adapt.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

#include "base/raw_syscall.h"
#include "ledger/channel.h"
#include "loader/own_memory.h"
#include "runtime/binding/binding.h"
#include "runtime/monitor/link.h"

struct search {
    uint64_t address;
    struct library library;
};

static int holds_address(struct dl_phdr_info *info, size_t size, void *state)
{
    (void)size;
    struct search *search = state;
    search->library =
        (struct library){info->dlpi_name, {info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum}};
    return loaded_elf_holds(&search->library.elf, search->address);
}

static bool attach(const char *root, const char *name, const struct library *library)
{
    char path[PATH_MAX], relative[NAME_MAX];
    struct raw_text text = RAW_TEXT(relative);
    raw_text_add(&text, "libexec/fathom/adapter-");
    raw_text_add(&text, name);
    raw_text_add(&text, ".so");
    long fd = runtime_table_locate(root, relative, path);
    void *adapter = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (fd >= 0) {
        link_ask(MONITOR_REQUEST_MODULES, NULL); // while its path still leads to the file
        raw_syscall(SYS_close, fd);
    }
    __typeof__(adapter_attach) *entry =
        adapter ? dlsym(adapter, "fathom_private_adapter_attach") : NULL;
    if (!entry)
        dlerror(); // or the program would find our error as its own
    struct search found = {.address = (uint64_t)entry};
    if (entry && dl_iterate_phdr(holds_address, &found))
        own_memory_adopt(loaded_elf_range(&found.library.elf));
    return entry && entry(library);
}

void adapt(const struct runtime_table *table, const void *address)
{
    int saved_errno = errno;
    struct search search = {.address = (uint64_t)address};
    struct runtime_row row = {0};
    if (channel_number) // as for an adapter
        link_ask(MONITOR_REQUEST_MODULES, NULL);
    // A library in a namespace of its own is not found: its libc is not ours.
    bool seeking = dl_iterate_phdr(holds_address, &search);
    while (seeking && runtime_table_next(table, search.library.path, &row))
        seeking = !loaded_elf_symbol(&search.library.elf, row.symbol) ||
                  !attach(table->root, row.adapter, &search.library);
    errno = saved_errno;
}

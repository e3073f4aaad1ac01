// Without a launcher nobody loads adapters, but regions need those that tell them of workers. They
// are loaded with this library, since an OpenMP runtime looks for a tool only once, and the first
// call of a region may come later or from a signal handler.
#include <errno.h>
#include <link.h>

#include "base/macros.h"
#include "base/text.h"
#include "loader/loaded_elf.h"
#include "runtime/binding/adapt.h"
#include "runtime/monitor/monitor.h"
#include "runtime/monitor/own_collector.h"
#include "runtime/sites/sites.h"

// ThreadSanitizer needs the OpenMP runtime's one tool for itself.
extern void thread_sanitizer(void) __asm__("__tsan_init")
    __attribute__((weak, visibility("default")));

static struct runtime_table table;

struct libraries {
    const void *addresses[16];
    size_t count;
};

static bool tells_of_workers(const char *adapter)
{
    return starts_with(adapter, "gomp") || strcmp(adapter, "ompt") == 0 ||
           strcmp(adapter, "openblas") == 0;
}

static int note_library(struct dl_phdr_info *info, size_t size, void *state)
{
    (void)size;
    struct libraries *found = state;
    struct runtime_row row = {0};
    const struct loaded_elf elf = {info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    if (runtime_table_next(&table, info->dlpi_name, &row) && tells_of_workers(row.adapter))
        found->addresses[found->count++] = (const void *)loaded_elf_code(&elf).first;
    return found->count == COUNT_OF(found->addresses);
}

__attribute__((constructor(102))) static void load_adapters(void)
{
    int saved_errno = errno;
    const char *prefix = monitor_attach_if_started() ? NULL : own_collector_prefix();
    struct libraries found = {0};
    if (prefix && !thread_sanitizer) {
        char helper[PATH_MAX];
        struct raw_text path = RAW_TEXT(helper);
        raw_text_add(&path, prefix);
        raw_text_add(&path, "libexec/fathom/");
        runtime_table_read(&table, helper);
        dl_iterate_phdr(note_library, &found);
    }
    // A record of operations would begin at some point in their midst.
    if (found.count)
        sites_set_recording(false);
    for (size_t i = 0; i < found.count; i++)
        adapt(&table, found.addresses[i]);
    errno = saved_errno;
}

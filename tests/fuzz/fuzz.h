// Fuzz targets. Each takes any bytes, and may refuse them but never crash, leak or hang.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "catalog/catalog.h"

// clang-format off
#define FUZZ_TARGETS(X) \
    X(formula) X(metrics) X(cpus) X(controllers) X(launchers) \
    X(hpm_events) X(perfsuite_events) X(event_name) X(rule) X(sysfs) \
    X(ledger) X(recovery) X(profile_bytes) X(profile_rows) X(trace_chunk) \
    X(perf_map) X(jitdump) X(gdb_object) X(gdb_list) \
    X(python_offsets) X(python_lines) X(python_frames) \
    X(channel) X(container_path) X(elf_copy)
// clang-format on

struct input {
    const char *bytes; // a NUL follows them
    size_t size;
};

#define X(name) void fuzz_##name(struct input input);
FUZZ_TARGETS(X)
#undef X

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// Targets run in a scratch folder of their own. This makes the file's folders too.
void file_put(const char *path, struct input contents);
// The caller frees the bytes.
struct input file_get(const char *path);

// What the targets that damage something start from: a profile, an object file, or a folder of
// ledgers.
const char *original_path(void);

// The next number of so many bytes; 0 past the end.
uint64_t input_take(struct input *input, size_t size);
// Reads a `struct input` as if it were a process's memory, from the address 0 on.
bool input_read(void *input, void *to, uint64_t from, size_t size);
// A number near to `old`, or to a bound of some type.
uint64_t input_take_damaged(struct input *input, uint64_t old);
// `damage` is a list of changes to the parts of the file that are not all zeros.
void file_copy(const char *from, const char *to, struct input damage);

// fathom's own data files, and those in ./data as they were at the first call.
const struct catalog *usual_catalog(void);
// Destroys the error, which must say something. True if there was none.
bool accepted(struct error *error);

// One file of code: its names, source lines and unwinding rules.
//
// Places in it are file offsets (address - mapping start + mapping's file offset), which are the
// same in every process. Whatever these functions return lasts as long as the symbolizer.
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct module;

// A function, and a place in it.
struct code_frame {
    const char *function;  // readable; never NULL: "solve", "sin@plt", "libm.so.6+0x1a2b0"
    const char *file;      // where the function is defined, or NULL
    uint32_t first_line;   // of its definition, or 0
    const char *line_file; // the file that holds `line`, or NULL
    uint32_t line;         // of the instruction, or of the call of the next inner frame; 0: unknown
};

// What one instruction belongs to: frames[0] is innermost, and all but the last were inlined.
struct code_place {
    uint32_t number; // within its module
    uint32_t count;  // at least 1
    struct code_frame frames[];
};

const char *module_path(const struct module *module);
// Whether it came with the operating system, or is a part of fathom.
bool module_is_systems(const struct module *module);
bool module_is_fathoms(const struct module *module);
// For a module that was opened through a descriptor. Call it before anything is looked up.
void module_rename(struct module *module, const char *path);
// Why the module has no names ("the file was replaced after it ran"), or NULL.
const char *module_problem(const struct module *module);
// The compilers that built it, with their flags where those were recorded, or NULL.
const char *module_compiler(struct module *module);

// Reading debug information can take far longer than a short run, so a library's places have files,
// lines and inlined frames only after this call. Make it before the module's first module_place.
void module_want_lines(struct module *module);
// The same if it costs no more than that, for a module that took a notable share of the run.
void module_want_lines_within(struct module *module, uint64_t affordable_ns);
// Has module_prepare read them too, on the same terms. What the places have does not change.
void module_expect_lines_within(struct module *module, uint64_t affordable_ns);
bool module_prepares_lines(const struct module *module);
// Roughly what reading them costs.
uint64_t module_lines_cost_ns(struct module *module);
// Why its places have no lines, or NULL.
const char *module_why_no_lines(struct module *module);
// What its places so far lack because a part of its symbols or debug information could not be
// read, or NULL.
const char *module_gap(const struct module *module);

// For a caller's frame, pass the offset of its return address minus one.
const struct code_place *module_place(struct module *module, uint64_t offset);
// The same, and how many bytes from `offset` on are sure to have that place too; at least 1.
const struct code_place *module_place_with_reach(struct module *module, uint64_t offset,
                                                 uint64_t *reach);
// Reads what module_place and module_activity will need there, but makes no place, so lines may
// still be asked for later.
void module_prepare(struct module *module, uint64_t offset);
// That of the outermost frame, for which no debug information is read. Never NULL.
const char *module_function_name(struct module *module, uint64_t offset);
// False if the instruction is in no known function.
bool module_function_start(struct module *module, uint64_t offset, uint64_t *start_offset);
// The link-time address, as objdump shows it; or else the offset itself.
uint64_t module_address(const struct module *module, uint64_t offset);

// A sample does what its innermost frame that is not CODE_SERVES does, and works if there is none.
enum code_activity {
    CODE_WORKS,
    CODE_WAITS,  // a parallel runtime's busy-waiting
    CODE_SERVES, // does what its caller does: a clock, a lock, the rest of a parallel runtime
};

enum code_activity module_activity(struct module *module, uint64_t offset);

// The unwinding rules at an instruction, from .eh_frame or else .debug_frame. The caller frees the
// result. NULL if there are none.
Dwarf_Frame *module_unwind_rules(struct module *module, uint64_t offset);
// Copies up to `size` bytes of the file, and returns how many there were.
size_t module_read(const struct module *module, uint64_t offset, void *to, size_t size);

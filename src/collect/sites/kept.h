// A ledger's parallel operations, checked, in nanoseconds, and free of the process's addresses.
#pragma once

#include "collect/used_modules.h"
#include "cpython/stack.h"
#include "ledger/reader/reader.h"
#include "ledger/sites.h"

struct kept_frame {
    uint32_t module; // or LEDGER_NONE
    uint64_t offset; // of the call's last byte
};

// No pointers, so that the journal can store these as they are.
struct site_figures {
    int32_t tid;
    uint32_t class;
    uint32_t line;
    uint32_t group; // or LEDGER_NONE
    uint32_t whole_stack;
    uint32_t open; // its last call had not returned, and counts up to the thread's end
    uint32_t trace_name;
    uint64_t open_ticks; // when that call began
    uint64_t calls;
    uint64_t sent;
    uint64_t received;
    uint64_t total_ns;
    uint64_t min_ns;
    uint64_t max_ns;
    uint64_t slowed_calls; // by bursts of simulation
    uint64_t slowed_ns;
    uint64_t untimed_calls;
};

struct kept_transfer {
    int32_t peer;
    uint64_t operations;
    uint64_t bytes;
};

struct rank_facts {
    uint32_t has_rank;
    int32_t rank;
    int32_t size;
    int32_t abort_code;
    uint64_t started_ns; // these are 0 if it never came to that
    uint64_t stopping_ns;
    uint64_t stopped_ns;
    uint64_t aborted_ns;
};

struct kept_site {
    struct site_figures figures;
    char *operation;
    char *file; // as the program gave it, or empty
    ARRAY(struct kept_frame) frames;
    ARRAY(uint64_t) python; // the words of a struct python_stack, which has called those; or none
    ARRAY(struct kept_transfer) transfers;
};

struct kept_warning {
    char *message;
    char *remedy; // may be empty
};

struct kept_sites {
    struct rank_facts rank;
    uint64_t image_start_ns;
    module_record_list modules;
    ARRAY(char *) groups; // their members, as "0-511,1024"
    ARRAY(struct kept_site) sites;
    ARRAY(struct kept_warning) warnings;
};

// `end_ns` is that of the image. After a failure it keeps what came before the damage.
MUST_USE struct error *kept_sites_read(struct kept_sites *kept, const struct ledger_reader *reader,
                                       uint64_t end_ns);
void kept_sites_deinit(struct kept_sites *kept);
// NULL if it has no Python frames.
const struct python_stack *kept_site_python(const struct kept_site *site);
// Whether every index is in range, for what was stored and read back.
bool kept_sites_are_sound(const struct kept_sites *kept);

// The tool's side of GASP 1.5, the interface through which UPC runtimes report what they do.
#pragma once

#include <stdarg.h>

#include "runtime/regions/regions.h"
#include "runtime/sites/sites.h"

#define EXPORTED __attribute__((visibility("default")))

enum gasp_moment {
    GASP_START,
    GASP_END,
    GASP_ATOMIC,
};

enum {
    MOST_SYSTEM_TAGS = 2048
};

// Of the operations that nest, only the outermost is measured.
struct open_event {
    unsigned depth;
    struct ledger_site *site;
    uint64_t began;
    uint64_t sent;
    uint64_t received;
};

// One for each UPC thread.
struct gasp_context {
    int thread;
    int threads;
    int (*owner)(const void *pointer_to_shared);
    unsigned first_user_tag;
    unsigned last_user_tag;
    int on;
    struct open_event loop;
    struct open_event operation;
    uint8_t events[MOST_SYSTEM_TAGS]; // by tag, from gasp_event_number
};

// What a tag stands for.
struct gasp_event {
    const char *macro;
    struct operation operation;
    enum payload {
        PAYLOAD_NONE,
        PAYLOAD_GET,
        PAYLOAD_PUT,
        PAYLOAD_MEMGET,
        PAYLOAD_MEMPUT,
        PAYLOAD_MEMCPY,
        PAYLOAD_MEMCPY_NB,
        PAYLOAD_MEMSET,
        PAYLOAD_BROADCAST,
        PAYLOAD_SCATTER,
        PAYLOAD_GATHER,
        PAYLOAD_GATHER_ALL,
        PAYLOAD_EXCHANGE,
        PAYLOAD_PERMUTE,
    } payload;
};

enum {
    EVENT_UNKNOWN,
    EVENT_EXIT,
    EVENT_GLOBAL_EXIT,
};

extern const struct gasp_event gasp_events[];
uint8_t gasp_event_number(const char *macro);

struct gasp_traffic {
    const struct operation *operation;
    int peer; // or -1
    uint64_t sent;
    uint64_t received;
};

// From the arguments of the event's start.
struct gasp_traffic gasp_traffic_of(const struct gasp_context *context,
                                    const struct gasp_event *event, va_list arguments);

void gasp_user_event(const struct gasp_context *context, unsigned tag, enum gasp_moment moment,
                     const struct region_place *place);
// The calling thread's. One that is no UPC thread gets one that knows only the user's events.
struct gasp_context *gasp_own_context(void);

// What fathom_gasp.upc calls. The context is NULL if the process cannot be measured.
EXPORTED struct gasp_context *fathom_gasp_start(int thread, int threads, int (*owner)(const void *),
                                                unsigned first_user_tag, unsigned last_user_tag);
EXPORTED void fathom_gasp_name_tag(struct gasp_context *context, const char *macro, unsigned tag);

// What the UPC runtime calls.
EXPORTED void gasp_event_notify(struct gasp_context *context, unsigned tag, enum gasp_moment moment,
                                const char *file, int line, int column, ...);
EXPORTED void gasp_event_notifyVA(struct gasp_context *context, unsigned tag,
                                  enum gasp_moment moment, const char *file, int line, int column,
                                  va_list arguments);
EXPORTED int gasp_control(struct gasp_context *context, int on);
EXPORTED unsigned gasp_create_event(struct gasp_context *context, const char *name,
                                    const char *description);

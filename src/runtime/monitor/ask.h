// Requests to the collector (base/report_request.h). No descriptor is kept between them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/export.h"

struct question {
    const char *const *words; // the tool and what it is asked; ends with NULL
    bool needs_profile;
};

// Waits for the answer, and passes its messages on to standard error. `answer` gets the data, cut
// to fit and followed by a NUL. Returns its length, or -1. It leaves errno alone.
long monitor_ask(const struct question *question, char *answer, size_t capacity)
    FOR_ADAPTERS(monitor_ask);

// The rest is for this folder.

// A connected socket, or minus the error number.
int ask_connect(const char *folder, const char *name);
void ask_send(int socket, const void *bytes, size_t size);
// As monitor_ask, once the request is sent. It closes the socket.
long ask_receive(int socket, char *answer, size_t capacity);
// Writes "fathom: PROBLEM: CAUSE" to standard error.
void ask_complain(const char *problem, int error_number);

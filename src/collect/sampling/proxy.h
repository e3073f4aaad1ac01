// Keeps ledgers, from outside, for processes that can keep none, and for their descendants.
// Such a ledger holds threads and their CPU times; samples come from perf_event_open.
#pragma once

#include "ledger/reader/reader.h"

struct proxy;

struct proxies {
    const char *folder;
    ARRAY(struct proxy *) all;
    bool new_threads;
};

void proxies_deinit(struct proxies *proxies);

// Takes up the program of a note, which is the next image of the ledger's process or of its child.
void proxies_follow(struct proxies *proxies, const struct ledger_identity *noted_in,
                    const struct reader_note *note);
// Takes up the process of an image that has ended, if it lives on in another program.
void proxies_follow_unrecorded(struct proxies *proxies, const struct ledger_identity *ended,
                               const char *cause);
// Records what the processes have done since the last call. A ledger ends with its image. Returns
// whether there are new threads.
bool proxies_update(struct proxies *proxies);

// Why the process has a proxy, as a constant clause; NULL if it has none.
const char *proxies_cause(const struct proxies *proxies, int32_t pid);

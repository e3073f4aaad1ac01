// The collector's answers to requests that come through a channel (ledger/channel.h). Any program
// in a container can send these, so nothing in one is trusted but the kernel's word on its sender.
#pragma once

#include "collect/containers/own_files.h"
#include "collect/containers/registry.h"
#include "ledger/channel.h"

struct channel_message {
    struct channel_request request;
    int fds[CHANNEL_MOST_DESCRIPTORS]; // -1 for those that did not come
    struct outer_process sender;
};

// Answers on the message's socket, but for a note, which has none. It closes no descriptor.
void answer_request(const struct channel_message *message, struct registry *registry,
                    struct own_files *files);
// Says that a request has been carried out.
void answer_done(int socket);

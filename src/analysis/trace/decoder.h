// Reads one stream's records, trusting none. Private to this folder.
#pragma once

#include "analysis/trace/source.h"

enum {
    DECODER_ROOM = 16 << 10
};

struct decoder {
    struct step step; // in its host's time
    trace_item_list items;
    uint32_t thread; // whose step it is
    bool out_of_order;
    bool damaged; // or unreadable, so the stream has ended early

    struct trace_source *source;
    const struct stream *stream;
    size_t chunk;
    uint64_t offset; // in it, of what is not in `bytes` yet
    uint64_t latest_ns;
    const uint8_t *at, *end;
    struct trace_coder coder;
    uint8_t bytes[DECODER_ROOM];
};

struct decoder *decoder_create(struct trace_source *source, const struct stream *stream);
void decoder_destroy(struct decoder *decoder);
// False at the end.
bool decoder_next(struct decoder *decoder);

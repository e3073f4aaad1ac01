// Emulates instructions on invented values, and adds them to a trace with what each waits for.
// Private to the model of the core.
#pragma once

#include "analysis/diagnosis/core_state.h"
#include "base/map.h"

#define INVENTED_STACK 0x7f0000000000 // far from all other invented values

struct replay_registers {
    uint64_t values[FLOW_REGISTERS];
    int32_t writers[FLOW_REGISTERS]; // steps, or NO_INDEX
    uint64_t unread;                 // since they were written
};

struct replay {
    const struct core_state *state;
    struct core_trace *trace;
    struct replay_registers registers;
    struct map stores;  // from each four bytes to the step that last wrote to them
    struct map credits; // by node: its loads so far, of which an even share is forwarded
    int32_t iteration;
    bool is_fresh; // no step has been taken since the registers were forgotten
};

void replay_init(struct replay *replay, const struct core_state *state, struct core_trace *trace);
void replay_deinit(struct replay *replay);
void replay_forget_registers(struct replay *replay);

void replay_step(struct replay *replay, int32_t node);

// These follow the step of a call, or the last step inside it.
void replay_opaque_call(struct replay *replay);
void replay_begin_call(struct replay *replay);
void replay_end_call(struct replay *replay, const struct replay_registers *before,
                     bool has_returned);

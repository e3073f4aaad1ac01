// Gives each receive of a traced run the number of the message that MPI matched it with.
#pragma once

#include "adapters/mpi/communicators.h"
#include "runtime/trace/trace.h"

enum {
    RECEIVE_ANY = -3 // as an item's peer or tag
};

// One that is pending. Every function accepts NULL, which stands for one that found no memory.
struct receive;

struct receive *receive_post(const struct trace_item *item, const struct communicator *comm,
                             MPI_Request handle);
void receive_cancel(struct receive *receive);
// It has completed. Tell of all that one call has completed before ending any of them.
void receive_learn(struct receive *receive, const MPI_Status *status);
// Fills in the item's peer, tag and sequence. False if it took no message.
bool receive_end(struct receive *receive, struct trace_item *item);
// Its request is gone, and nobody will learn how it ends.
void receive_abandon(struct receive *receive);

// The number of a message that a blocking call has just taken, with a `step` of 1, or seen, with 0.
int64_t receives_number(const struct trace_item *item, int step);
// Whether any receive needs receive_learn.
bool receives_are_in_doubt(void);

// Around each call that may free requests by completing them. Its end is told only if the requests
// that it freed are known.
void receives_wait_begins(void);
void receives_wait_ends(void);

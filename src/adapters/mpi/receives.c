// A sender numbers the messages of each channel: one communicator, peer and tag. MPI hands them to
// the receives in the order in which those were posted, so a receive's number is the count of the
// earlier ones that take a message from its channel.
//
// Most receives get their number when they are posted. But one with a wildcard has no channel yet,
// and one that is being cancelled may take nothing. These are "in doubt" and hold no number. When
// one turns out to have taken a message, it is put in its place, and the later ones move up.
//
// A receive's number is final when it goes into the trace. By then every earlier receive that could
// have taken the same message has been matched or cancelled, so MPI is asked about those that are
// still in doubt. If no answer can be had, two receives may swap partners, but all later ones are
// right again.
#include "adapters/mpi/receives.h"

#include "adapters/mpi/call.h"
#include "adapters/mpi/handles.h"
#include "adapters/mpi/thread.h"

enum receive_state {
    RECEIVE_NUMBERED,
    RECEIVE_IN_DOUBT,
    RECEIVE_VOID, // it was cancelled
    RECEIVE_LOST, // a wildcard that has taken a message from an unknown channel
};

struct receive {
    struct receive *earlier, *later; // in one of the two lists, unless it is void
    enum receive_state state;
    uint64_t order; // of its posting
    struct trace_item item;
    struct communicator comm;
    MPI_Request handle; // null once MPI may have freed it
};

// Each list is a ring in the order of posting. The doubtful ones include those that are lost.
static struct receive numbered = {.earlier = &numbered, .later = &numbered};
static struct receive doubtful = {.earlier = &doubtful, .later = &doubtful};
static struct receive *spare;
static uint64_t posted;
static bool locked;

// A callback may complete requests inside another call, and an error handler may leave a wait by
// longjmp. The handles that were pending then may have been freed, and must not be given to MPI.
static bool is_waiting;
static uint64_t last_untrusted;

void receives_wait_begins(void)
{
    if (!mpi.serial)
        return;
    if (is_waiting)
        last_untrusted = posted;
    is_waiting = true;
}

void receives_wait_ends(void)
{
    if (mpi.serial)
        is_waiting = false;
}

static void unlink_receive(struct receive *receive)
{
    receive->earlier->later = receive->later;
    receive->later->earlier = receive->earlier;
    receive->earlier = receive->later = receive;
}

static void move_to(struct receive *list, struct receive *receive, enum receive_state state)
{
    unlink_receive(receive);
    struct receive *before = list->earlier;
    while (before != list && before->order > receive->order)
        before = before->earlier;
    receive->state = state;
    receive->earlier = before;
    receive->later = before->later;
    before->later = receive->later->earlier = receive;
}

static void release(struct receive *receive)
{
    unlink_receive(receive);
    receive->later = spare;
    spare = receive;
}

static bool has_wildcard(const struct trace_item *item)
{
    return item->peer == RECEIVE_ANY || item->tag == RECEIVE_ANY;
}

// Whether a receive that was posted as `item` could take a message that is counted with `other`.
static bool covers(const struct trace_item *item, const struct trace_item *other)
{
    return item->group == other->group && item->context == other->context &&
           (item->peer == RECEIVE_ANY || item->peer == other->peer) &&
           (item->tag == RECEIVE_ANY || trace_tag_key(item->tag) == trace_tag_key(other->tag));
}

// Moves the channel's count and its later receives by `step`, and gives the number before those.
static int64_t shift_later(const struct receive *receive, int step)
{
    int64_t first = trace_count(&receive->item, step, mpi.serial);
    for (struct receive *other = numbered.earlier;
         other != &numbered && other->order > receive->order; other = other->earlier) {
        if (covers(&other->item, &receive->item)) {
            first = other->item.sequence;
            other->item.sequence += step;
        }
    }
    return first;
}

static void give_number(struct receive *receive)
{
    receive->item.sequence = shift_later(receive, 1);
    move_to(&numbered, receive, RECEIVE_NUMBERED);
}

static void take_number_back(struct receive *receive)
{
    if (receive->state != RECEIVE_NUMBERED)
        return;
    shift_later(receive, -1);
    move_to(&doubtful, receive, RECEIVE_IN_DOUBT);
}

static void learn(struct receive *receive, const MPI_Status *status)
{
    if (mpi_was_cancelled(status)) {
        take_number_back(receive);
        unlink_receive(receive);
        receive->state = RECEIVE_VOID;
    }
    if (receive->state != RECEIVE_IN_DOUBT)
        return;
    if (has_wildcard(&receive->item)) {
        // MPICH leaves the status of MPI_Isendrecv empty.
        if (status->MPI_SOURCE < 0 || status->MPI_TAG < 0)
            return;
        receive->item.peer = communicator_peer(&receive->comm, status->MPI_SOURCE);
        receive->item.tag = status->MPI_TAG;
    }
    give_number(receive);
}

// Another thread could free the request at any moment, so only a serial program's are asked about.
static void ask(struct receive *receive)
{
    if (is_waiting) {
        last_untrusted = posted;
        is_waiting = false;
    }
    MPI_Status status;
    if (!mpi.serial || receive->order <= last_untrusted || receive->handle == mpi.request_null)
        return;
    if (mpi_is_complete(receive->handle, &status))
        learn(receive, &status);
    else if (!has_wildcard(&receive->item)) // the cancel came too late, and its data is on the way
        give_number(receive);
}

// For a message that has been matched. False if its number cannot be known.
static bool settle_earlier(const struct trace_item *message, uint64_t order)
{
    for (struct receive *other = doubtful.later, *next; other != &doubtful && other->order < order;
         other = next) {
        next = other->later;
        if (!covers(&other->item, message))
            continue;
        if (other->state == RECEIVE_LOST)
            return false;
        ask(other);
    }
    return true;
}

struct receive *receive_post(const struct trace_item *item, const struct communicator *comm,
                             MPI_Request handle)
{
    mpi_lock(&locked);
    struct receive *receive = spare ?: mpi_allocate(sizeof *receive);
    if (receive) {
        spare = receive->later;
        *receive = (struct receive){receive, receive, RECEIVE_VOID, ++posted, *item, *comm, handle};
        if (has_wildcard(item))
            move_to(&doubtful, receive, RECEIVE_IN_DOUBT);
        else
            give_number(receive);
    } else if (!has_wildcard(item)) {
        trace_count(item, 1, mpi.serial);
    }
    mpi_unlock(&locked);
    return receive;
}

void receive_cancel(struct receive *receive)
{
    if (!receive)
        return;
    mpi_lock(&locked);
    take_number_back(receive);
    mpi_unlock(&locked);
}

void receive_learn(struct receive *receive, const MPI_Status *status)
{
    if (!receive)
        return;
    mpi_lock(&locked);
    learn(receive, status);
    receive->handle = mpi.request_null;
    mpi_unlock(&locked);
}

// One that is lost stays for good, unless an earlier one already casts the same doubt.
static void abandon(struct receive *receive)
{
    if (receive->state == RECEIVE_IN_DOUBT && !has_wildcard(&receive->item))
        give_number(receive);
    bool stays = receive->state == RECEIVE_IN_DOUBT;
    for (const struct receive *other = doubtful.later; stays && other != receive;
         other = other->later)
        stays = other->state != RECEIVE_LOST || !covers(&other->item, &receive->item);
    if (stays)
        receive->state = RECEIVE_LOST;
    else
        release(receive);
}

void receive_abandon(struct receive *receive)
{
    if (!receive)
        return;
    mpi_lock(&locked);
    abandon(receive);
    mpi_unlock(&locked);
}

bool receive_end(struct receive *receive, struct trace_item *item)
{
    item->sequence = -1;
    if (!receive)
        return true;
    mpi_lock(&locked);
    bool took = receive->state != RECEIVE_VOID;
    if (receive->state == RECEIVE_NUMBERED && settle_earlier(&receive->item, receive->order))
        item->sequence = receive->item.sequence;
    item->peer = receive->item.peer;
    item->tag = receive->item.tag;
    abandon(receive);
    mpi_unlock(&locked);
    return took;
}

int64_t receives_number(const struct trace_item *item, int step)
{
    mpi_lock(&locked);
    bool is_known = settle_earlier(item, UINT64_MAX);
    int64_t number = trace_count(item, step, mpi.serial);
    mpi_unlock(&locked);
    return is_known ? number : -1;
}

bool receives_are_in_doubt(void)
{
    return __atomic_load_n(&doubtful.later, __ATOMIC_RELAXED) != &doubtful;
}

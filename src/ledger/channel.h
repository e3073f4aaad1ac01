// The channel: how a process in a container reaches its collector, when none of fathom's files and
// folders are there.
//
// A process connects just before it changes its root or its mount or PID namespace, and its
// descendants inherit the socket. It is the only thing that is carried in. A descriptor of the
// job's folder would lead out of the container through "..", and one of an installed file could be
// opened again for writing. So the collector makes each ledger, and gives sealed copies of files.
// The kernel tells it who is asking, by the process id that holds outside.
//
// A request is one message, with a new socket for the answer, the sender's root folder and
// sometimes a file. So threads and processes can share a channel without a lock. Without a channel,
// each function here costs one comparison.
#pragma once

#include <linux/limits.h>
#include <stdbool.h>

#include "base/raw_text.h"
#include "ledger/layout.h"

#define CHANNEL_SOCKET "containers" // in the job's folder
// A ledger that was made through a channel has this before its suffix, and its process's outer id.
#define CHANNEL_LEDGER_MARK "-contained"
// The names by which the translator and its decoder are asked for.
#define CHANNEL_TRANSLATOR "fathom-exact"
#define CHANNEL_DECODER "decoder"
// The name of a sealed copy is this and the path of the original.
#define CHANNEL_COPY_PREFIX "fathom:"
// How channel_library_path begins.
#define CHANNEL_LIBRARY_PREFIX "/proc/self/fd/./"

enum channel_question {
    // The socket of this answer becomes the sender's channel. So a program never holds a socket of
    // the host's network namespace, through which it could list the host's interfaces.
    CHANNEL_DRAFT_LEDGER,
    CHANNEL_PUBLISH_LEDGER,
    CHANNEL_DISCARD_LEDGER,
    CHANNEL_OPEN_LEDGER,
    CHANNEL_OPEN_FILE,     // one of fathom's, by its `name`
    CHANNEL_OPEN_AGENT,    // if it suits the dynamic loader that comes with the request
    CHANNEL_OPEN_MAPS,     // these two stand in for /proc: the sender's mappings,
    CHANNEL_NAME_FILE,     // and the path of the file that comes with the request
    CHANNEL_HAS_HOST_ROOT, // it fails unless the sender's root folder is the collector's
    CHANNEL_EXIT,          // the answer waits until the container's files are no longer needed
    CHANNEL_NOTE, // the sender will run `name` unmeasured; this has no descriptors and no answer
};

struct channel_request {
    uint32_t question;
    uint32_t cause; // of a note
    struct ledger_identity identity;
    char name[256];
};

// The descriptors of a request, in their order.
enum {
    CHANNEL_ANSWER_SOCKET,
    CHANNEL_ROOT,
    CHANNEL_FILE,
    CHANNEL_MOST_DESCRIPTORS
};

// An answer is an error number or 0, as an int32_t. A path or a descriptor may go with it.

// The number that the channel had when this image got it, or 0 if it has never had one.
extern int channel_number __attribute__((visibility("hidden")));

// The channel's descriptor, or 0 if there is none or the program has closed it.
int channel_find(void);
// Whether a system call's argument names the channel.
bool channel_is(uint64_t argument);
// The system call close_range, but it spares the channel.
long channel_close_range(uint32_t first, uint32_t last, uint32_t flags);
// Connects, unless there is a channel already. False if there is none afterwards.
bool channel_open(const char *folder);
// Takes up the channel that an earlier image has left open. `fd` may be 0.
void channel_adopt(int fd);
// Whether the channel stays open across the next exec. Gives channel_find.
int channel_set_inherited(bool is_inherited);
// Frees the channel's number for the program.
void channel_move(void);
// Whether a seccomp filter has come since the channel did. It might kill the process for asking.
bool channel_is_filtered(void);

// These give a descriptor that closes at exec, or 0 if the answer has none, or minus an error
// number. `file` may be -1.
long channel_ask(enum channel_question question, int file);
long channel_ask_for_ledger(enum channel_question question, const struct ledger_identity *identity);
// Opens a file of the installation or of the job's folder, through the channel if there is one.
long channel_open_file(const char *path, int flags);

bool channel_name_file(int fd, char path[PATH_MAX]);
// It takes only a `write`, which hardly any filter forbids. False if there is no channel.
bool channel_send_note(const struct ledger_identity *identity, enum ledger_note_kind cause,
                       const char *program);

// Adds the path by which the dynamic loader can open the descriptor. The loader knows a library by
// its path, and numbers are used again, so the path is spelt differently for each `name`.
void channel_library_path(struct raw_text *path, long fd, const char *name);
// Turns the path that /proc gives for a sealed copy into that of the original. False if it is none.
bool channel_restore_path(char *path);

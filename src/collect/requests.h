// The collector's end of base/report_request.h. A copy of the collector answers each request: it
// writes a profile of the asker so far, if that is needed, and runs the helper of the tool that has
// asked:
//
//     libexec/fathom-TOOL PID PROFILE WORD...
//
// PROFILE may be empty. What the helper writes to its standard output and error is the answer.
#pragma once

#include "collect/collection.h"

struct requests {
    int listener; // negative if there is none; those who ask are then told so
    ARRAY(pid_t) answerers;
};

void requests_init(struct requests *requests, const struct job_folder *folder);
// Waits for the answers that are under way.
void requests_deinit(struct requests *requests);

// A listening socket of this name in the folder, or -1.
int requests_listen(const struct job_folder *folder, const char *name);

// False while so many are being answered that more should wait.
bool requests_have_room(struct requests *requests);
// The socket of one who asks, or -1.
int requests_accept(const struct requests *requests);
// In a copy of the collector, made right after a round.
_Noreturn void requests_answer(int asker, struct collection *collection);
// In the original, with the result of that fork.
void requests_follow(struct requests *requests, pid_t answerer, int asker);
// In the collector, before it makes the copy that answers: begins a cell if that is asked for. True
// if the request ends one, which is of no more use once the copy has it.
bool requests_follow_cell(int asker, struct collection *collection);

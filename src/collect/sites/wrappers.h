// The functions and libraries that only pass calls on, so that a site is their caller: those of
// data/wrappers.txt, and the user's.
#pragma once

#include "collect/job.h"
#include "profile/writer.h"

struct wrapper_pattern {
    char *text;
    bool awaits_match; // it is the user's, and has matched nothing yet
};

typedef ARRAY(struct wrapper_pattern) wrapper_list;

// The user's patterns are in the list even after a failure.
MUST_USE struct error *wrappers_init(wrapper_list *wrappers, const text_list *users);
void wrappers_deinit(wrapper_list *wrappers);

// `name` is a function's, or a library's file name.
bool wrappers_match(wrapper_list *wrappers, const char *name);
// Warns of each of the user's patterns that has matched nothing.
void wrappers_note_unused(const wrapper_list *wrappers, struct profile_writer *writer);

// What data/waiting.txt says about the code of parallel runtimes. Its last rules are the libraries
// of data/runtimes.txt.
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/error.h"

// The data file explains these.
enum wait_role {
    ROLE_NONE,
    ROLE_WORKS,
    ROLE_POLLS,
    ROLE_RUNTIME,
    ROLE_SPINS,
    ROLE_SERVES,
};

enum wait_subject {
    SUBJECT_MODULE,
    SUBJECT_FUNCTION,
};

struct wait_rule {
    enum wait_role role;
    enum wait_subject subject;
    char *pattern;
};

// `{0}` reads the file when it is first asked.
struct wait_rules {
    bool loaded;
    struct error *problem; // with the file, or NULL
    ARRAY(struct wait_rule) rules;
};

void wait_rules_deinit(struct wait_rules *rules);

// The role in the first rule that matches.
enum wait_role wait_rules_role(struct wait_rules *rules, enum wait_subject subject,
                               const char *name);

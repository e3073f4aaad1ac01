// One comparison of the self-check: what a source counted, against what it had to.
#pragma once

#include "catalog/reading.h"

enum checked_source {
    CHECK_OF_COUNTS, // that `fathom run` takes
    CHECK_OF_CONTROLLERS,
    CHECK_OF_SIMULATION,
};

struct check {
    const char *name; // such as "read_bytes"
    enum checked_source of;
    bool streaming; // the kernels used streaming stores
    double expected;
    struct reading measured; // if it is absent, there is no verdict
    bool passed;
    const char *cause; // the likely one of a difference, or NULL
};

typedef ARRAY(struct check) check_list;

static inline void check_list_deinit(check_list *checks)
{
    array_deinit(checks);
}

static inline bool check_has_failed(const struct check *check)
{
    return reading_is_present(check->measured) && !check->passed;
}

// "pass", "fail", or "none" if nothing could be measured.
static inline const char *checks_verdict(const check_list *checks)
{
    const char *verdict = "none";
    array_for_each (check, checks) {
        if (check_has_failed(check))
            return "fail";
        if (check->passed)
            verdict = "pass";
    }
    return verdict;
}

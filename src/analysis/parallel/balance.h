// The lines whose time varies across ranks or threads.
#pragma once

#include "analysis/findings.h"
#include "analysis/parallel/sites.h"

struct parallel;

struct uneven_line {
    const struct site *site; // NULL for computation, whose times are sampled
    profile_id function;
    profile_id file;
    unsigned line;
    // The wall time that an even line would save: the longest less the mean or, where members wait
    // for each other, the mean less the shortest. For threads, it is the mean over their processes.
    double gain_seconds;
    struct group group; // all ranks, or the threads of the process that has the most to gain
    struct distribution distribution;
    // Those who take longest. At a wait, those who kept the others waiting, if that is known; they
    // need not call on this line.
    member_list late;
};

// The most to gain first.
typedef ARRAY(struct uneven_line) uneven_line_list;

uneven_line_list uneven_lines_find(const struct profile *profile, const struct parallel *parallel);
void uneven_lines_deinit(uneven_line_list *lines);

// Samples and traces tell more of who was late than a line's times alone can.
void uneven_lines_take_blame(uneven_line_list *lines, const finding_list *findings);

bool uneven_line_waits(const struct uneven_line *line);

// Of the members that called it. Those who joined a collective from another line have that time.
struct distribution site_distribution(const struct parallel *parallel, const struct site *site,
                                      const struct group *group);

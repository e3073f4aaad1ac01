// The state of the full-screen view, shared by the file that takes keys and the one that draws.
#pragma once

#include "top/views.h"

// What rows are sorted by: a metric's column, or one of these.
enum {
    SORT_BY_ID = -1,
    SORT_BY_COMMAND = TASK_COLUMN_TOTAL,
    LONGEST_FILTER = 64,
    SLOW_COLORS = 1, // the number of the pair
};

enum screen_page {
    PAGE_TASKS,
    PAGE_DETAILS, // of the selected task
    PAGE_HELP,
};

struct screen {
    struct view view;
    struct row_choice *choice;
    uint64_t delay_ns;
    const struct interval *interval; // NULL until the first has ended
    bool is_unicode;

    enum screen_page page;
    int sort;
    bool is_reversed;
    char filter[LONGEST_FILTER + 1];
    bool is_typing; // the filter

    ARRAY(const struct task_row *) rows; // those that pass the filter, in order
    size_t selected;
    uint64_t selected_key; // the selection follows this task; 0: it stays at its line
    size_t first_shown;
    size_t lines_for_rows;
};

void screen_draw(struct screen *screen);

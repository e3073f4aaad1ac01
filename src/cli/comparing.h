// The options that `diff` and `scaling` share.
#pragma once

#include "cli/options.h"
#include "render/compare/document.h"

enum {
    COMPARING_JSON = 256,
    COMPARING_MARKDOWN,
    COMPARING_ALL,
    COMPARING_OWN, // the first of a command's own
};

#define COMPARING_HELP                                             \
    "  --json            everything, as one object\n"              \
    "  --markdown        tables for a pull request or a CI page\n" \
    "  -n, --rows N      show at most N rows of a table (12)\n"    \
    "  --all             show all rows\n"

// clang-format off
#define COMPARING_OPTIONS                                \
    {"json", no_argument, NULL, COMPARING_JSON},         \
    {"markdown", no_argument, NULL, COMPARING_MARKDOWN}, \
    {"rows", required_argument, NULL, 'n'},              \
    {"all", no_argument, NULL, COMPARING_ALL}
// clang-format on

struct comparing_output {
    bool is_json;
    struct document document; // on stdout
};

struct comparing_output comparing_output_default(void);
void comparing_output_deinit(struct comparing_output *output);
void comparing_take_option(struct comparing_output *output, const struct command_line *line,
                           int option);

// Reads one option of a launcher's command line as that launcher would.
#pragma once

#include "catalog/launchers.h"

enum option_trait {
    // How many of the next words are its values. Several are set where that is not certain.
    OPTION_TAKES_NONE = 1 << 0,
    OPTION_TAKES_ONE = 1 << 1,
    OPTION_TAKES_TWO = 1 << 2,
    OPTION_TAKES_ANY = OPTION_TAKES_NONE | OPTION_TAKES_ONE | OPTION_TAKES_TWO,

    OPTION_IS_UNKNOWN = 1 << 3,
    OPTION_IS_SHORTENED = 1 << 4, // an abbreviation, or a bundle of letters
    // These stand for the lists of `struct launcher` with the same names.
    OPTION_OPTIONAL_VALUE = 1 << 5,
    OPTION_COMMAND_FILE = 1 << 6,
    OPTION_RANK_FILE = 1 << 7,
    OPTION_SHIPS_PROGRAM = 1 << 8,
    OPTION_DIRECTORY = 1 << 9,
    OPTION_SEARCH_PATH = 1 << 10,
    OPTION_CONTAINER = 1 << 11,
    OPTION_SHIPS_LIBRARIES = 1 << 12,
};

struct launcher_option {
    unsigned traits;
    const char *attached; // the value within the option's own word, as in "-n4" and "--np=4"
};

// `words` begins with the option, and ends with NULL.
struct launcher_option launcher_option_read(const struct launcher *launcher, char *const *words);

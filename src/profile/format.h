// What marks a file as a profile, and one that is still empty.
#pragma once

// schema.sql sets both.
enum {
    PROFILE_APPLICATION_ID = 0x4654484d, // "FTHM"
    PROFILE_VERSION = 1,
};

// The database that schema.sql and views.sql make. It is made when fathom is built, since running
// them would take a good part of the time of a short run.
extern const char profile_template[], profile_template_end[];

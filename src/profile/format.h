// What marks a file as a profile, and the SQL that lays one out.
#pragma once

enum {
    PROFILE_APPLICATION_ID = 0x4654484d, // "FTHM"
    PROFILE_VERSION = 1,
};

// The text of schema.sql and views.sql, without comments.
extern const char profile_schema_sql[];

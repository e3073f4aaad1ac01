// What marks a file as a profile. These are macros because schema.sql.in includes them.
#pragma once

#define PROFILE_APPLICATION_ID 0x4654484d // "FTHM"
#define PROFILE_FORMAT 2                  // migrations.c says when to raise it

// What libfathom shows to fathom's adapters.
#pragma once

// Follows a declaration. The symbol gets a prefix, so that it cannot meet one of the program's.
#define FOR_ADAPTERS(name) __asm__("fathom_private_" #name) __attribute__((visibility("default")))

// Thread-local storage that is reached without a call, and so in signal handlers too.
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

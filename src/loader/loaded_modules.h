// Brings a native process's list of modules up to date from the dynamic loader's.
#pragma once

#include "ledger/writer.h"

struct module_keeper {
    struct ledger *ledger;
    const char *program; // for where /proc does not say
    void (*lock)(void);
    void (*unlock)(void);
};

// It remembers what it has recorded, so a library has one keeper for good.
void loaded_modules_record(const struct module_keeper *keeper);
// In the child of a fork, once it has its ledger. The caller holds the keeper's lock.
void loaded_modules_after_fork(void);

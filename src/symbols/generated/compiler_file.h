// A file in which a JIT compiler names its code, and which grows while the process runs. Private to
// this folder.
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "ledger/reader/reader.h"

struct compiler_file {
    char *path; // NULL until there is one
    int fd;
    struct stat status;
    uint64_t consumed;
    char *problem; // what could not be trusted at the last look, or NULL
};

void compiler_file_deinit(struct compiler_file *file);

// Brings `status` up to date. False, with a `problem`, unless the file can be that of the ledger's
// process and has at most `most_bytes`.
bool compiler_file_check(struct compiler_file *file, const struct ledger_reader *reader,
                         uint64_t most_bytes);
// Takes the text.
void compiler_file_complain(struct compiler_file *file, char *problem);
// When it last changed, on the clock of the ledgers. The kernel's stamp is up to a tick early.
uint64_t compiler_file_changed_ns(const struct compiler_file *file);

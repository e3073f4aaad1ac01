// The files of fathom's that a process in a container may ask for (ledger/channel.h).
#pragma once

#include "base/map.h"
#include "collect/job_folder.h"

// Finds the translator and its decoder, for the caller to free.
typedef struct error *translator_finder(char **translator, char **decoder);

struct own_files {
    const struct job_folder *folder;
    translator_finder *find_translator;
    ARRAY(int) copies;
    struct map copy_indexes; // by the hash of their names
    unsigned agent_needs;    // the NN of glibc 2.NN; 0 until it is known
};

void own_files_deinit(struct own_files *files);

// These give a descriptor to send and close, or minus an error number. `name` may be any text.
int own_files_open(struct own_files *files, const char *name);
// It is ENOEXEC if the agent would keep the dynamic loader in that file from starting a program.
int own_files_open_agent(struct own_files *files, int loader);

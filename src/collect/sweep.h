// Clears away the ledger folders of this user's runs that were killed along with their collectors.
//
// A run that has a checkpoint just loses its folder; any other is recovered first. Folders are left
// to `fathom recover` for a day, except those of batch jobs, whose owners cannot return to the
// node.
#pragma once

#include "collect/job.h"

// Adds the paths of the folders whose time has come.
void sweep_find(text_list *paths);
void sweep_folder(const char *path);

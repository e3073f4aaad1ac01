// Decides which announcement names each piece of a process that has ended. Private to this folder.
#pragma once

#include "symbols/generated/pieces.h"

// The pieces are in the order of their times. Sets their `replaced_by` and `announcement`.
void naming_assign(const piece_list *pieces, struct announcements announcements[ANNOUNCER_COUNT]);

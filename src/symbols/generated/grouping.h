// Joins the pieces of a process that has ended into functions. Private to this folder.
#pragma once

#include "symbols/generated/pieces.h"
#include "symbols/module.h"

// The pieces are in the order of their times, and have been named. Adds to the module each function
// that is worth listing, and sets `is_placed` and `shift` of its pieces.
void grouping_place(const piece_list *pieces, struct module *module);

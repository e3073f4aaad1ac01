// Finds on a line of the source the expression that makes an access, such as b[k][j]. The debugging
// information gives only the line, so this goes by the expression's shape, and gives none unless
// exactly one array fits, or one has the name of the data that the access was seen to touch.
#pragma once

#include "analysis/diagnosis/spot.h"

struct expression {
    const char *text; // within the line
    size_t length;    // 0 if there is none
    size_t name_length;
    bool has_member; // it ends in a member of a struct
};

struct expression expression_of_access(const struct spot *spot,
                                       const struct missing_access *missing);

// The loop around the spot whose counter steps through neighbouring elements of the expression's
// array, or NULL.
const struct loop *expression_loop_in_order(const struct spot *spot, struct expression expression);

// Loops and their instructions, for people.
#pragma once

#include "render/page.h"
#include "render/text.h"

// "heat.c:17-19", or else "liblammps.so.0+0x5a3f0".
const char *words_loop_place(struct page *page, const struct profile *profile,
                             const struct loop *loop);

// The hot code, or with a `function`, all that the profile has of that one.
MUST_USE struct error *render_assembly(const struct analysis *analysis, const char *function,
                                       const struct text_options *options, bool follows_text,
                                       FILE *out);

// A long source text is stored compressed. writer.h declares the function that writes one. Private
// to this folder.
#pragma once

#include "profile/reader.h"

// Gives the profile's files their texts.
MUST_USE struct error *profile_attach_file_texts(struct profile *profile);

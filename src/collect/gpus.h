// Warns that GPU work is not counted, if the run loaded a runtime of data/gpus/.
#pragma once

#include "collect/collection.h"
#include "profile/writer.h"

void gpus_add_notes(const struct collection *collection, struct profile_writer *writer);

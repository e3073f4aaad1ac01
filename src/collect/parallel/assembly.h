// Brings the nodes of a job together in one profile.
#pragma once

#include "collect/collection.h"
#include "collect/output.h"
#include "profile/merge.h"

// Announces this node in the job's parts, unless it is to have all the ranks itself.
MUST_USE struct error *assembly_enter(struct job *job, int first_rank, int local_ranks);
// Takes the parts up if other nodes have begun them, or if this one has turned out to need them.
void assembly_look_around(struct job *job);

// As delivery_complete. `*path` stays NULL if this node leaves a part for another to merge.
MUST_USE struct error *assembly_deliver(struct collection *collection,
                                        struct profile_writer *writer, const struct output *output,
                                        char **path);
// After a failure, a node that seemed to run may be dead. This waits to see, and then merges.
void assembly_outwait(const struct job *job, const struct output *output);

// Merges into a draft beside `output`, which is a file, and publishes it.
MUST_USE struct error *assembly_merge(struct profile_merge *merge, const struct output *output,
                                      char **path);

// The collector's end of the channels (ledger/channel.h).
//
// A process in a container waits for an answer at each fork and exec, so they are served by a
// thread of their own. It starts with the first connection, and other runs do without it.
#pragma once

#include "collect/containers/own_files.h"
#include "collect/containers/registry.h"

struct server;

struct server *server_create(const struct job_folder *folder, translator_finder *find_translator);
// Processes that still run lose their channels.
void server_destroy(struct server *server, struct registry *registry);

// For poll. When it can be read, call server_attend, make a round, and call server_dismiss.
int server_descriptor(const struct server *server);
void server_attend(struct server *server, struct registry *registry);
// Lets those processes exit that were waiting before the round. Each is the one with which a
// container is likely to end, so `keep_files` is called for that container first.
void server_dismiss(struct server *server, void (*keep_files)(void *, struct container *),
                    void *context);

// The collector that a program starts for itself. The environment stands in for `run`'s options.
#pragma once

#include "collect/launch.h"

// Sets the events as an older tool chose them. After a failure it must leave usable options.
typedef struct error *event_chooser(struct launch_options *options);

// With a `chooser`, that tool's reports take the place of the profile. Returns the exit status.
int own_collector_serve(const char *pid, event_chooser *chooser);

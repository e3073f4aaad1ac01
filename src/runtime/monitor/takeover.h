// Maps the translator into a process that has no launcher, and hands the process over to it.
#pragma once

#include "loader/monitor_call.h"

// The caller fills in the handoff and the path, and has blocked signals. False, with the request's
// `obstacle` set, if the process stays native.
bool takeover_start(struct takeover_request *request);

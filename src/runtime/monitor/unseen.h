// Starts a process of which the program's wait and SIGCHLD learn nothing.
#pragma once

// The new process has `socket` as its standard output and error, and no other descriptor. If it
// cannot run `argv[0]`, it says so there. Call it once, with signals blocked. Returns 0, or minus
// the error number.
int unseen_start(char *const *argv, char *const *environment, int socket);

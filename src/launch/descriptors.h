// Keeps fathom's processes from showing through the descriptors that they share with the program.
#pragma once

// Fills descriptors 0 to 2, where closed, with stand-ins that close at exec, so that no file of
// ours gets their numbers.
void descriptors_fill_standard(void);

// Makes the inherited descriptor that this variable names, if it is set, one of our own.
void descriptors_adopt(const char *variable);

// Lets go of what was inherited, so that the other end of a pipe sees the program close it. Bit N
// of `kept` spares descriptor N; standard descriptors that are not spared lead to /dev/null.
void descriptors_release_inherited(unsigned kept);

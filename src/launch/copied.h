// Some launchers copy a rank's executable to the nodes, and so take fathom away from its files.
#pragma once

// If this executable is such a copy, it hands over to bin/`name` of a whole installation: the one
// that the run around the launcher names in `argv`, or else one on the PATH, or else the one that
// it was built for. It returns if there is no need or no such installation.
void copied_return_to_installation(const char *name, char **argv);

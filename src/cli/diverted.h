// `fathom --diverted`, which a measured process runs in place of a launcher or of `fathom run`.
#pragma once

// `argv` is what that program was to be given. Returns only after a failure.
int diverted_main(char *entry, int argc, char **argv);

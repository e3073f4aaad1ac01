// Where fathom's own files are. The tree is relocatable, so they are found from the executable.
#pragma once

// PREFIX/`relative`, where this program is in PREFIX/bin. The caller frees it.
char *install_path(const char *relative);

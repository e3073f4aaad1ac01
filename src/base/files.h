// Files and folders, by their paths.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

// False if either cannot be found.
static inline bool is_same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

// Whether another user has put this file or link in a folder that all may write to, such as /tmp.
// It is the rule of fs.protected_symlinks, which not every machine has turned on.
bool file_may_be_planted(const char *path);

// With all that it holds; links are not followed. 0, or -1 with errno.
int folder_remove(const char *path);

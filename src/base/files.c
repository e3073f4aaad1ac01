#include "base/files.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

bool file_may_be_planted(const char *path)
{
    CLEANUP_FREE char *folder_path = text_format("%.*s.", (int)(basename(path) - path), path);
    struct stat status, folder;
    return lstat(path, &status) == 0 && stat(folder_path, &folder) == 0 &&
           (folder.st_mode & S_ISVTX) && (folder.st_mode & S_IWOTH) && status.st_uid != geteuid() &&
           status.st_uid != folder.st_uid;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int folder_remove(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#include "base/permissions.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/files.h"
#include "base/memory.h"

// With an access control list, the group's bits of a mode are the most that its entries may grant.
#define ACL_ATTRIBUTE "system.posix_acl_access"

static bool copy_acl(const char *from, int to)
{
    CLEANUP_FREE char *list = memory_zeroed(XATTR_SIZE_MAX, 1);
    ssize_t size = getxattr(from, ACL_ATTRIBUTE, list, XATTR_SIZE_MAX);
    if (size > 0)
        return fsetxattr(to, ACL_ATTRIBUTE, list, (size_t)size, 0) == 0;
    fremovexattr(to, ACL_ATTRIBUTE); // The draft may have inherited its folder's.
    return true;
}

// The group's bits mean the same readers only with the same group and list.
static bool adopt_group(int fd, const char *model, const struct stat *status)
{
    return fchown(fd, (uid_t)-1, status->st_gid) == 0 && copy_acl(model, fd);
}

static bool has_same_group(int fd, const char *source, const struct stat *status)
{
    struct stat own;
    return fstat(fd, &own) == 0 && own.st_gid == status->st_gid &&
           getxattr(source, ACL_ATTRIBUTE, NULL, 0) < 0 &&
           fgetxattr(fd, ACL_ATTRIBUTE, NULL, 0) < 0;
}

static mode_t ordinary_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

void permissions_grant(const char *draft, const char *replaced, struct audience audience)
{
    CLEANUP_CLOSE int fd = open(draft, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat own, old, source;
    if (fd < 0 || fstat(fd, &own) != 0)
        return;
    bool is_shared = audience.follows_umask || audience.source_count;
    mode_t mode = S_IRUSR | S_IWUSR | (is_shared ? ordinary_mode() : 0);
    bool replaces = replaced && lstat(replaced, &old) == 0 && S_ISREG(old.st_mode) &&
                    !file_may_be_planted(replaced);
    if (replaces) {
        mode = old.st_mode & ACCESSPERMS;
        if (!adopt_group(fd, replaced, &old))
            mode &= ~(mode_t)S_IRWXG;
    }
    for (size_t i = 0; i < audience.source_count; i++) {
        const char *path = audience.sources[i];
        mode &= S_IRWXU | (stat(path, &source) == 0 ? source.st_mode : 0);
        if ((mode & S_IRWXG) && !(!replaces && i == 0 ? adopt_group(fd, path, &source)
                                                      : has_same_group(fd, path, &source)))
            mode &= ~(mode_t)S_IRWXG;
    }
    if (S_ISDIR(own.st_mode))
        mode |= (mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2; // Who may read may enter.
    fchmod(fd, mode);
    // Only root can do this. Otherwise it would lock a user out of their own private file.
    if (replaces && !audience.source_count && old.st_uid != own.st_uid)
        (void)!fchown(fd, old.st_uid, (gid_t)-1);
}

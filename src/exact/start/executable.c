// prctl(PR_SET_MM_MAP) replaces the executable, on two conditions. Nothing may be mapped from the
// old file, so the translator first moves to anonymous memory. And the caller needs a capability,
// but only in its own user namespace. An ordinary user therefore leaves the call to a child that
// shares this memory and has a new namespace. The process itself stays in its own.
#include "exact/start/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/arch.h"

// The copy is the same byte for byte, so this code goes on running while it is replaced.
static bool make_anonymous(struct range range, int protection)
{
    uint64_t size = range.end - range.start;
    long copy = raw_syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (raw_failed(copy))
        return false;
    context_copy((void *)copy, (const void *)range.start, size);
    if (raw_syscall(SYS_mprotect, copy, size, protection) == 0 &&
        !raw_failed(
            raw_syscall(SYS_mremap, copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, range.start)))
        return true;
    raw_syscall(SYS_munmap, copy, size);
    return false;
}

static bool leave_own_file(void)
{
    const Elf64_Ehdr *header = executable_own_header();
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        uint64_t start = process.translator.start + segment->p_vaddr;
        struct range from_file = {ALIGN_DOWN(start, PAGE),
                                  ALIGN_UP(start + segment->p_filesz, PAGE)};
        if (segment->p_type == PT_LOAD && !make_anonymous(from_file, elf_protection(segment)))
            return false;
    }
    return true;
}

bool executable_may_start_helper(void)
{
    struct stat own = {0}, of_children = {0};
    return raw_syscall(SYS_newfstatat, AT_FDCWD, "/proc/thread-self/ns/pid", &own, 0) == 0 &&
           raw_syscall(SYS_newfstatat, AT_FDCWD, "/proc/thread-self/ns/pid_for_children",
                       &of_children, 0) == 0 &&
           own.st_ino == of_children.st_ino;
}

static bool set_from_new_namespace(const struct prctl_mm_map *map)
{
    // A filter might kill the process for asking.
    if (raw_syscall(SYS_prctl, PR_GET_SECCOMP) != 0 || !executable_may_start_helper())
        return false;
    const uint64_t arguments[6] = {PR_SET_MM, PR_SET_MM_MAP, (uint64_t)map, sizeof *map};
    // With no exit signal among its flags, the child ends without a SIGCHLD.
    long child = context_syscall_in_child(SYS_prctl, arguments,
                                          CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_NEWUSER);
    int status = -1;
    if (child > 0)
        raw_syscall(SYS_wait4, child, &status, __WCLONE, NULL);
    return status == 0;
}

bool executable_replace(const struct initial_stack *stack, int fd)
{
    struct prctl_mm_map map =
        initial_stack_describe(stack, process.translator, (uint64_t)raw_syscall(SYS_brk, 0));
    map.exe_fd = (uint32_t)fd;
    if (!leave_own_file())
        return false;
    long result = raw_syscall(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map, 0);
    return result == 0 || ((result == -EPERM || result == -EINVAL) && set_from_new_namespace(&map));
}

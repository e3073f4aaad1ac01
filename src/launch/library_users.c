#include "launch/library_users.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>

#include "base/cleanup.h"
#include "launch/program.h"

#define LIBRARIES_OF_REGIONS "lib@(fathom|hpm|pshwpc).so*"

static bool needs_one(Elf *elf, Elf_Scn *section)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
        return false;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
        if (name && fnmatch(LIBRARIES_OF_REGIONS, name, FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

bool program_marks_regions(const char *name)
{
    CLEANUP_FREE char *path = NULL;
    error_destroy(program_find_as_launcher(name, &path));
    CLEANUP_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    elf_version(EV_CURRENT);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    bool found = false;
    for (Elf_Scn *section = NULL; elf && !found && (section = elf_nextscn(elf, section));)
        found = needs_one(elf, section);
    elf_end(elf);
    return found;
}

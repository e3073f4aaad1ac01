#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/container.h"
#include "base/system_paths.h"
#include "base/text.h"
#include "ledger/layout.h"

char *build_id_text(struct build_id id)
{
    char *digits = memory_zeroed(2 * id.size + 1, 1);
    for (size_t i = 0; i < 2 * id.size; i++)
        digits[i] = "0123456789abcdef"[id.bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    return digits;
}

static bool is_in_conda_environment(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        if (!starts_with(slash, "/lib/") && !starts_with(slash, "/bin/"))
            continue;
        CLEANUP_FREE char *records = text_format("%.*s/conda-meta", (int)(slash - path), path);
        if (access(records, F_OK) == 0)
            return true;
    }
    return false;
}

// Mapping is cheaper, but a mapped file that `cp` then truncates raises SIGBUS. Package managers
// replace files by renaming or removing them, which is harmless.
static Elf_Cmd access_method(const char *path)
{
    bool packaged = path_is_in_system_libraries(path) || starts_with(path, "/usr/bin/") ||
                    strstr(path, "/site-packages/") || is_in_conda_environment(path);
    return packaged ? ELF_C_READ_MMAP : ELF_C_READ;
}

static struct error *read_headers(struct elf_file *file, struct elf_file **result)
{
    size_t count = 0;
    if (elf_kind(file->elf) != ELF_K_ELF || elf_getphdrnum(file->elf, &count)) {
        elf_file_close(file);
        return error_create("it is not an ELF file");
    }
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        if (gelf_getphdr(file->elf, (int)i, &segment) && segment.p_type == PT_LOAD &&
            (segment.p_flags & PF_X))
            *array_push(&file->code_segments) = segment;
    }
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (size > 0)
        file->build_id = (struct build_id){id, (size_t)size};
    *result = file;
    return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **result)
{
    return elf_file_open_in(NULL, path, result);
}

struct error *elf_file_open_in(struct container *container, const char *path,
                               struct elf_file **result)
{
    int fd = container_open_lasting(container, path);
    Elf_Cmd method = container ? ELF_C_READ : access_method(path);
    if (fd < 0)
        return error_from_errno(errno, "the file cannot be opened");
    struct elf_file *file = memory_zeroed(1, sizeof *file);
    file->fd = fd;
    file->container = container;
    file->path = text_copy(path);
    elf_version(EV_CURRENT);
    if (!fstat(fd, &file->status) && S_ISREG(file->status.st_mode))
        file->elf = elf_begin(fd, method, NULL);
    if (method == ELF_C_READ_MMAP)
        file->bytes = elf_rawfile(file->elf, NULL);
    return read_headers(file, result);
}

struct error *elf_file_open_image(char *image, size_t size, struct elf_file **result)
{
    struct elf_file *file = memory_zeroed(1, sizeof *file);
    file->fd = -1;
    file->bytes = file->image = image;
    file->status.st_size = (off_t)size;
    elf_version(EV_CURRENT);
    file->elf = elf_memory(file->image, size);
    return read_headers(file, result);
}

struct error *elf_file_open_vdso(struct elf_file **result)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return error_create("the collector has no vDSO to read");
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_file_open_image(memcpy(memory_zeroed(size, 1), header, size), size, result);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    free(file->image);
    free(file->path);
    array_for_each (contents, &file->inflated)
        free(*contents);
    array_deinit(&file->inflated);
    array_deinit(&file->code_segments);
    free(file);
}

bool elf_file_is_intact(const struct elf_file *file)
{
    struct stat now;
    return file->image || (!fstat(file->fd, &now) && now.st_size == file->status.st_size &&
                           now.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
                           now.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec);
}

void elf_file_blank_if_overwritten(struct elf_file *file)
{
    // libelf and libdw keep pointers into the mapping, so its addresses must stay readable.
    if (file && file->bytes && !elf_file_is_intact(file))
        (void)mmap((void *)TAKE(file->bytes), (size_t)file->status.st_size, PROT_READ,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

bool elf_file_has_build_id(const struct elf_file *file, struct build_id id)
{
    // A ledger keeps only the start of a very long id.
    size_t size = MIN_OF(file->build_id.size, LEDGER_BUILD_ID_CAPACITY);
    return size && size == MIN_OF(id.size, LEDGER_BUILD_ID_CAPACITY) &&
           !memcmp(file->build_id.bytes, id.bytes, size);
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    array_for_each (segment, &file->code_segments) {
        if (offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    array_for_each (segment, &file->code_segments) {
        if (address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    }
    return false;
}

size_t elf_file_read(const struct elf_file *file, uint64_t offset, void *to, size_t size)
{
    uint64_t file_size = (uint64_t)file->status.st_size;
    if (offset >= file_size)
        return 0;
    size = MIN_OF(size, file_size - offset);
    if (file->bytes) {
        memcpy(to, file->bytes + offset, size);
        return size;
    }
    ssize_t got = pread(file->fd, to, size, (off_t)offset);
    return got > 0 && elf_file_is_intact(file) ? (size_t)got : 0;
}

size_t elf_file_read_code(const struct elf_file *file, uint64_t address, void *to, size_t size)
{
    uint64_t offset = 0;
    return elf_file_offset(file, address, &offset) ? elf_file_read(file, offset, to, size) : 0;
}

size_t elf_file_read_data(const struct elf_file *file, uint64_t address, void *to, size_t size)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t within = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && within < segment.p_filesz)
            return elf_file_read(file, segment.p_offset + within, to,
                                 MIN_OF(size, segment.p_filesz - within));
    }
    return 0;
}

bool elf_file_dynamic_value(const struct elf_file *file, int64_t tag, uint64_t *value)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section_of_type(file, SHT_DYNAMIC, &header), NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        *value = entry.d_un.d_val;
        if (entry.d_tag == tag)
            return true;
    }
    return false;
}

bool elf_file_is_program(const struct elf_file *file)
{
    GElf_Ehdr header;
    uint64_t value;
    return (gelf_getehdr(file->elf, &header) && header.e_type == ET_EXEC) ||
           elf_file_dynamic_value(file, DT_DEBUG, &value) ||
           (elf_file_dynamic_value(file, DT_FLAGS_1, &value) && value & DF_1_PIE);
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names = 0;
    const char *name =
        elf_getshdrstrndx(file->elf, &names) ? NULL : elf_strptr(file->elf, names, header->sh_name);
    return name ? name : "";
}

static Elf_Scn *next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
    do
        section = elf_nextscn(file->elf, section);
    while (section && (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS));
    return section;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = next_section(file, NULL, header);
    while (section && strcmp(elf_file_section_name(file, header), name) != 0)
        section = next_section(file, section, header);
    return section;
}

Elf_Scn *elf_file_debug_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    CLEANUP_FREE char *plain = text_format(".debug_%s", name);
    CLEANUP_FREE char *compressed = text_format(".zdebug_%s", name);
    return elf_file_section(file, plain, header) ?: elf_file_section(file, compressed, header);
}

Elf_Scn *elf_file_section_of_type(const struct elf_file *file, uint32_t type, GElf_Shdr *header)
{
    Elf_Scn *section = next_section(file, NULL, header);
    while (section && header->sh_type != type)
        section = next_section(file, section, header);
    return section;
}

Elf_Scn *elf_file_code_section(const struct elf_file *file, uint64_t address, GElf_Shdr *header)
{
    Elf_Scn *section = next_section(file, NULL, header);
    while (section &&
           !((header->sh_flags & SHF_EXECINSTR) && address - header->sh_addr < header->sh_size))
        section = next_section(file, section, header);
    return section;
}

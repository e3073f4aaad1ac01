#include "symbols/dwarf_file.h"

#include <dwarf.h>
#include <elfutils/version.h>
#include <errno.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "symbols/compressed.h"
#include "symbols/debug_file.h"
#include "symbols/die_names.h"
#include "symbols/line_table.h"

static struct error *begin(struct elf_file *elf, Dwarf **dwarf)
{
    TRY(debug_sections_inflate(elf));
    *dwarf = dwarf_begin_elf(elf->elf, DWARF_C_READ, NULL);
    if (!elf_file_is_intact(elf))
        return error_create("%s was overwritten", elf->path);
    return *dwarf ? NULL : error_create("%s", dwarf_errmsg(-1));
}

static struct error *attach_supplement(struct dwarf_file *file)
{
    TRY(debug_file_open_supplement(file->elf, &file->supplement));
    if (!file->supplement)
        return NULL;
    TRY(error_wrap(begin(file->supplement, &file->supplement_dwarf), "%s cannot be read",
                   file->supplement->path));
    dwarf_setalt(file->dwarf, file->supplement_dwarf);
    return NULL;
}

struct error *dwarf_file_open(struct dwarf_file *file, struct elf_file *elf)
{
    *file = (struct dwarf_file){.elf = elf};
    struct error *error = begin(elf, &file->dwarf);
    if (!error)
        file->no_supplement = attach_supplement(file);
    // libdw looks for a supplement too, and would take its texts from that of another build.
    if (file->no_supplement && dwarf_getalt(file->dwarf))
        error = TAKE(file->no_supplement);
    if (error) {
        dwarf_file_close(file);
        return error;
    }
    GElf_Shdr header;
    file->line_section = elf_file_debug_section(elf, "line", &header);
    file->lines = elf_rawdata(file->line_section, NULL);
    return NULL;
}

// libdw before 0.192 decodes and sorts all of a unit's lines when it is asked for the files, which
// takes ten times as long as line_table.c does. So it is shown only the tables' headers.
Dwarf_Files *dwarf_file_sources(struct dwarf_file *file, Dwarf_Die *unit)
{
    Dwarf_Files *sources = NULL;
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    // Which of the two libdw reads depends on its version.
    Elf_Data *raw = elf_rawdata(file->line_section, NULL);
    Elf_Data *converted = elf_getdata(file->line_section, NULL);
    if (!raw || !raw->d_buf || !converted || dwarf_cu_getdwarf(unit->cu) != file->dwarf ||
        dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
        return dwarf_getsrcfiles(unit, &sources, NULL) ? NULL : sources;
    // Little of it is touched, so the huge pages of memory_zeroed would be wasted.
    if (!file->line_headers)
        file->line_headers = memory_checked(calloc(raw->d_size + 1, 1));
    void *raw_bytes = raw->d_buf, *converted_bytes = converted->d_buf;
    // libdw sees a damaged header itself, so that its error says what is wrong.
    if (line_table_copy_header(raw, offset, file->line_headers))
        raw->d_buf = converted->d_buf = file->line_headers;
    int status = dwarf_getsrcfiles(unit, &sources, NULL);
    raw->d_buf = raw_bytes;
    converted->d_buf = converted_bytes;
    return status ? NULL : sources;
}

void dwarf_file_close(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    dwarf_end(file->supplement_dwarf);
    free(file->line_headers);
    elf_file_close(file->supplement);
    error_destroy(file->no_supplement);
}

// libdw opens split files by itself, and does not tell why it could not.
static char *why_no_split_unit(const struct dwarf_file *file, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute)
                                            ?: dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
    CLEANUP_FREE char *package = text_format("%s.dwp", file->elf->path);
    if (!_ELFUTILS_PREREQ(0, 191) && access(package, F_OK) == 0)
        return text_format("reading %s needs a build of fathom with elfutils 0.191 or later",
                           package);
    CLEANUP_FREE char *path = die_source_path(unit, name ?: "");
    struct elf_file *split = NULL;
    struct error *error = elf_file_open(path, &split);
    GElf_Shdr header;
    Elf_Scn *section = split ? elf_file_debug_section(split, "info.dwo", &header) : NULL;
    char *cause;
    if (error && error->number == ENOENT)
        cause = text_format("%s is missing", path);
    else if (error)
        cause = text_format("%s: %s", path, error->message);
    else if (section && (header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0)
        cause = text_format("this system's elfutils cannot inflate %s: %s", path, elf_errmsg(-1));
    else
        cause = text_format("%s belongs to another build", path);
    error_destroy(error);
    elf_file_close(split);
    return cause;
}

char *dwarf_file_entries(const struct dwarf_file *file, Dwarf_Die *unit, Dwarf_Die *entries)
{
    if (file->no_supplement)
        return text_copy(file->no_supplement->message);
    uint8_t type = 0;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, entries, NULL, NULL, NULL) ||
        type != DW_UT_skeleton)
        *entries = *unit;
    return entries->addr ? NULL : why_no_split_unit(file, unit);
}

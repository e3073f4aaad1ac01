#include "symbols/compilers.h"

#include <dwarf.h>

#include "base/text.h"

// Takes `list`, which may be NULL.
static char *add_once(char *list, const char *entry)
{
    if (!entry || !*entry || starts_with(entry, "GNU AS "))
        return list;
    if (!list)
        return text_copy(entry);
    size_t length = strlen(entry);
    for (const char *found = list; (found = strstr(found, entry)); found++)
        if (found[length] == '\0' || found[length] == ';')
            return list;
    char *longer = text_format("%s; %s", list, entry);
    free(list);
    return longer;
}

char *compilers_from_dwarf(Dwarf *dwarf)
{
    char *list = NULL;
    Dwarf_Die die, split;
    uint8_t type = 0;
    for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split);) {
        Dwarf_Die *source = type == DW_UT_skeleton && split.addr ? &split : &die;
        Dwarf_Attribute producer;
        if (source->addr)
            list = add_once(list, dwarf_formstring(dwarf_attr(source, DW_AT_producer, &producer)));
    }
    return list;
}

char *compilers_from_comment(const struct elf_file *file)
{
    GElf_Shdr header;
    const Elf_Data *data = elf_getdata(elf_file_section(file, ".comment", &header), NULL);
    if (!data || !data->d_buf || !elf_file_is_intact(file))
        return NULL;
    char *list = NULL;
    const char *entry = data->d_buf, *end = entry + data->d_size;
    for (; entry < end && memchr(entry, '\0', (size_t)(end - entry)); entry += strlen(entry) + 1)
        list = add_once(list, entry);
    return list;
}

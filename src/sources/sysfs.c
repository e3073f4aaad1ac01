#include "sources/sysfs.h"

#include <ctype.h>
#include <dirent.h>
#include <stdarg.h>

#include "base/cleanup.h"
#include "base/text.h"

const char *sysfs_path(struct arena *arena, const char *relative)
{
    return arena_format(arena, "%s/%s", environment_text("FATHOM_SYSFS_ROOT") ?: "/sys", relative);
}

const char *sysfs_read(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP_FREE char *relative = text_format_list(format, arguments);
    va_end(arguments);

    CLEANUP_FCLOSE FILE *file = fopen(sysfs_path(arena, relative), "re");
    CLEANUP_FREE char *line = NULL;
    size_t capacity = 0;
    if (!file || getline(&line, &capacity, file) < 0)
        return NULL;
    line[strcspn(line, "\r\n")] = '\0';
    return arena_keep(arena, TAKE(line));
}

bool sysfs_list(struct arena *arena, const char *folder, name_list *names)
{
    CLEANUP_FREE struct dirent **entries = NULL;
    int count = scandir(sysfs_path(arena, folder), &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        arena_keep(arena, entries[i]);
        if (entries[i]->d_name[0] != '.')
            *array_push(names) = entries[i]->d_name;
    }
    return count >= 0;
}

bool sysfs_next_range(const char **list, unsigned long *first, unsigned long *last)
{
    if (!isdigit((unsigned char)**list))
        return false;
    char *end;
    *first = *last = strtoul(*list, &end, 10);
    if (*end == '-')
        *last = strtoul(end + 1, &end, 10);
    *list = end + (*end == ',');
    return true;
}

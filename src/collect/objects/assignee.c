#include "collect/objects/assignee.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "collect/code/source_text.h"

struct assignee assignee_find(const char *path, const char *text, uint32_t line, const char *callee)
{
    struct assignee assignee = {0};
    enum source_language language = source_language_of(path);
    if (language == LANGUAGE_C)
        assignee_read_c(&assignee, text, line, callee);
    else if (!callee)
        assignee_read_fortran(&assignee, text, line, language == LANGUAGE_FIXED_FORTRAN);
    return assignee;
}

void assignee_add(struct assignee *assignee, const char *name)
{
    if (!assignee->names) {
        assignee->names = text_copy(name);
        return;
    }
    CLEANUP_FREE char *list = text_format(", %s,", assignee->names);
    CLEANUP_FREE char *item = text_format(", %s,", name);
    if (strstr(list, item) || strstr(list, "..."))
        return;
    CLEANUP_FREE char *earlier = assignee->names;
    assignee->names =
        text_format("%s, %s", earlier, strlen(earlier) < LONGEST_ASSIGNEE ? name : "...");
}

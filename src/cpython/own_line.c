#include "cpython/own_line.h"

#include "base/python_paths.h"
#include "base/raw_text.h"

bool python_own_line(const struct python_stack *stack, struct python_line *line)
{
    line->line = 0;
    const struct python_frame *innermost = stack ? python_stack_next(stack, NULL) : NULL;
    if (!innermost)
        return false;
    const struct python_frame *own = innermost;
    while (own && (!own->line || python_path_is_installed(python_frame_file(stack, own))))
        own = python_stack_next(stack, own);
    const struct python_frame *frame = own ?: innermost;
    struct raw_text file = RAW_TEXT(line->file);
    raw_text_add(&file, python_frame_file(stack, frame));
    raw_text_add(&RAW_TEXT(line->function), frame->function);
    line->first_line = frame->first_line;
    line->line = file.truncated ? 0 : frame->line;
    return own != NULL;
}

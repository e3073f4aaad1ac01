// Each native call of the interpreter runs a group of Python frames, and the group has an address
// in that call's frame. So the stack pointers of the native frames say where each group belongs.
// The interpreter's own native frames are then left out, which makes its time the self time of a
// Python line. So are the frames outside all Python code, unless they are those of a program that
// embeds it.
#include "collect/sampling/script_stack.h"

#include <fnmatch.h>

#include "base/python_paths.h"
#include "base/text.h"
#include "collect/sampling/image.h"
#include "cpython/remote.h"
#include "symbols/python_provider.h"

struct merge {
    struct sampler *sampler;
    struct module *interpreter; // or NULL, if its code is not known
    bool holds_other_code;
    size_t taken; // of the native frames
};

static const struct pc_entry *native_frame(const struct merge *merge, size_t depth)
{
    return &merge->sampler->pcs.all.items[merge->sampler->stack.pcs.items[depth]];
}

static bool is_interpreters(const struct merge *merge, const struct pc_entry *pc)
{
    if (!pc->module || pc->module != merge->interpreter)
        return false;
    if (!merge->holds_other_code)
        return true;
    const char *name = module_function_name(pc->module, pc->offset);
    return starts_with(name, "Py") || starts_with(name, "_Py");
}

// An interpreter that is built for tail calls has a function for each kind of instruction.
static bool runs_bytecode(const struct merge *merge, const struct pc_entry *pc)
{
    if (!pc->module || pc->module != merge->interpreter)
        return false;
    const char *name = module_function_name(pc->module, pc->offset);
    return starts_with(name, "_PyEval_EvalFrameDefault") || starts_with(name, "_TAIL_CALL_");
}

static void take_native_frames(struct merge *merge, size_t end)
{
    for (; merge->taken < end; merge->taken++) {
        uint32_t pc = merge->sampler->stack.pcs.items[merge->taken];
        if (pc != PC_CUT && !is_interpreters(merge, native_frame(merge, merge->taken)))
            *array_push(&merge->sampler->merged) = pc;
    }
}

// How many native frames lie inside the group with that address. The search is from the outside,
// since a signal handler's frames may be on a stack of their own, anywhere.
static size_t frames_inside(const struct merge *merge, uint64_t address)
{
    const struct call_stack *stack = &merge->sampler->stack;
    size_t count = stack->pointers.count;
    if (address) {
        while (count > merge->taken && stack->pointers.items[count - 1] > address)
            count--;
        return count;
    }
    // The group's outer frames were not reached, and so neither was its address.
    size_t end = merge->taken;
    while (end < count && !runs_bytecode(merge, native_frame(merge, end)))
        end++;
    return end;
}

static uint64_t address_of_group(const struct python_stack *python,
                                 const struct python_frame *frame)
{
    while (frame && !frame->native_frame)
        frame = python_stack_next(python, frame);
    return frame ? frame->native_frame : 0;
}

static bool has_embedding_program(const struct merge *merge)
{
    for (size_t depth = merge->taken; depth < merge->sampler->stack.pcs.count; depth++) {
        const struct pc_entry *pc = native_frame(merge, depth);
        const char *path = pc->module ? module_path(pc->module) : NULL;
        if (path && !is_interpreters(merge, pc) && !python_path_is_interpreter(path) &&
            !module_is_fathoms(pc->module) &&
            fnmatch("lib@(c|pthread)[-.]*", path_file_name(path), FNM_EXTMATCH) != 0)
            return true;
    }
    return false;
}

static void add_python_frame(struct merge *merge, const struct python_stack *python,
                             const struct python_frame *frame, uint64_t started_ns)
{
    struct sampler *sampler = merge->sampler;
    bool is_innermost = frame == python_stack_next(python, NULL);
    uint64_t offset = python_module_offset(sampler->python, python_place_of(python, frame),
                                           is_innermost, started_ns);
    if (is_innermost)
        sampler->script.depth = sampler->merged.count;
    *array_push(&sampler->merged) = pc_table_intern(&sampler->pcs, sampler->python, offset);
}

static void finish(struct merge *merge)
{
    struct sampler *sampler = merge->sampler;
    pc_list *merged = &sampler->merged;
    size_t depth = sampler->script.depth;
    sampler->script.context = context_tree_intern(
        &sampler->tree, &(pc_list){.items = merged->items + depth, .count = merged->count - depth});
    if (!depth && runs_bytecode(merge, native_frame(merge, 0))) {
        uint64_t offset = sampler->pcs.all.items[merged->items[0]].offset;
        merged->items[0] =
            pc_table_intern(&sampler->pcs, sampler->python, offset + PYTHON_IN_BYTECODE);
    }
    pc_list native = sampler->stack.pcs;
    sampler->stack.pcs = *merged;
    *merged = native;
}

void script_stack_merge(struct sampled_image *image, const struct python_stack *python,
                        uint64_t time_ns)
{
    struct sampler *sampler = image->sampler;
    sampler->script = (struct script_position){.native_pc = sampler->stack.pcs.items[0]};
    if (!python)
        return;
    sampler->python = sampler->python ?: python_module(sampler->options.symbolizer);
    const struct ledger_header *header = &image->live->reader->header;
    uint32_t code = image_pc(image, header->python.code.start, time_ns);
    struct merge merge = {sampler, sampler->pcs.all.items[code].module, false, 0};
    merge.holds_other_code =
        merge.interpreter && !python_path_is_interpreter(module_path(merge.interpreter));
    sampler->merged.count = 0;
    bool starts_group = true;
    for (const struct python_frame *frame = NULL; (frame = python_stack_next(python, frame));) {
        if (starts_group)
            take_native_frames(&merge, frames_inside(&merge, address_of_group(python, frame)));
        add_python_frame(&merge, python, frame, header->image_start_ns);
        starts_group = frame->native_frame;
    }
    if (!python->is_whole) {
        *array_push(&sampler->merged) = PC_CUT;
    } else if (has_embedding_program(&merge)) {
        take_native_frames(&merge, sampler->stack.pcs.count);
        if (!sampler->stack.end)
            *array_push(&sampler->merged) = PC_CUT;
    }
    finish(&merge);
}

const struct python_stack *script_stack_read(struct sampled_image *image, int32_t tid,
                                             uint64_t *thread_state)
{
    const struct python_interpreter *python = &image->live->reader->header.python;
    return python_is_readable(python)
               ? python_remote_stack(&image->sampler->remote, python, image->live->memory_fd, tid,
                                     thread_state)
               : NULL;
}

void script_stack_check_support(struct sampled_image *image)
{
    const struct python_interpreter *python = &image->live->reader->header.python;
    unsigned major = python->version >> 24, minor = python->version >> 16 & 0xff;
    const char *lack = "it has native frames in place of Python's";
    if (python->support == PYTHON_UNKNOWN_VERSION && !python->version)
        image_remark(image, text_format("%s: its Python is older than 3.10", lack), NULL);
    else if (python->support == PYTHON_UNKNOWN_VERSION)
        image_remark(image,
                     text_format("%s: fathom does not know Python %u.%u%s", lack, major, minor,
                                 python_is_preview(python->version) ? " before its release" : ""),
                     "use a version that fathom's data/python.txt lists");
    else if (python->support == PYTHON_IS_FREE_THREADED)
        image_remark(image, text_format("%s: its Python is a free-threaded build", lack), NULL);
    else if (python->support == PYTHON_BAD_TABLE)
        image_remark(image,
                     text_format("%s: fathom's data/python.txt is missing, or lacks an offset for "
                                 "Python %u.%u",
                                 lack, major, minor),
                     NULL);
}

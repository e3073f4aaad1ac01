#include "exact/start/initial_stack.h"

#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "base/text.h"

static uint64_t environment_end;

void initial_stack_init(struct initial_stack *stack, uint64_t *top)
{
    stack->top = top;
    stack->argument_count = top[0];
    stack->arguments = (const char **)top + 1;
    stack->environment = (char **)top + stack->argument_count + 2;
    char **end = stack->environment;
    while (*end)
        end++;
    stack->auxiliary = (Elf64_auxv_t *)(end + 1);
}

static Elf64_auxv_t *find(const struct initial_stack *stack, uint64_t type)
{
    Elf64_auxv_t *entry = stack->auxiliary;
    while (entry->a_type != type && entry->a_type != AT_NULL)
        entry++;
    return entry;
}

uint64_t initial_stack_value(const struct initial_stack *stack, uint64_t type)
{
    return find(stack, type)->a_un.a_val;
}

static size_t auxiliary_size(const struct initial_stack *stack)
{
    return (size_t)((char *)(find(stack, AT_NULL) + 1) - (char *)stack->auxiliary);
}

bool initial_stack_take_handoff(struct initial_stack *stack, struct raw_text *entry)
{
    char **last = (char **)stack->auxiliary - 2;
    if (last < stack->environment)
        return false;
    raw_text_add(entry, *last);
    environment_end = (uint64_t)*last;
    memset(*last, 0, strlen(*last));
    *last = NULL;
    stack->auxiliary = memmove(last + 1, stack->auxiliary, auxiliary_size(stack));
    return !entry->truncated;
}

static uint64_t segments_address(const struct elf_file *program)
{
    uint64_t offset = program->header.e_phoff;
    for (unsigned i = 0; i < program->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &program->segments[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
            return program->bias + segment->p_vaddr + offset - segment->p_offset;
    }
    return program->bias;
}

// A program at a fixed address has its heap close behind, and old ones count on such low addresses.
static uint64_t heap_start(const struct elf_file *program)
{
    enum {
        ROOM_FOR_ARENAS = 512 << 20
    };
    return program->header.e_type == ET_EXEC ? program->range.end + ROOM_FOR_ARENAS
                                             : (uint64_t)raw_syscall(SYS_brk, 0);
}

struct prctl_mm_map initial_stack_describe(const struct initial_stack *stack, struct range code,
                                           uint64_t heap)
{
    uint64_t environment =
        stack->environment[0] ? (uint64_t)stack->environment[0] : environment_end;
    return (struct prctl_mm_map){
        .start_code = code.start,
        .end_code = code.end,
        .start_data = code.end,
        .end_data = code.end,
        .start_brk = heap,
        .brk = heap,
        .start_stack = (uint64_t)stack->top,
        .arg_start = stack->argument_count ? (uint64_t)stack->arguments[0] : environment,
        .arg_end = environment,
        .env_start = environment,
        .env_end = environment_end,
        .auxv = (__u64 *)stack->auxiliary,
        .auxv_size = (uint32_t)auxiliary_size(stack),
        .exe_fd = UINT32_MAX,
    };
}

void initial_stack_hand_over(struct initial_stack *stack, const struct elf_file *program,
                             uint64_t interpreter_base, const char *name)
{
    find(stack, AT_PHDR)->a_un.a_val = segments_address(program);
    find(stack, AT_PHNUM)->a_un.a_val = program->header.e_phnum;
    find(stack, AT_ENTRY)->a_un.a_val = program->bias + program->header.e_entry;
    find(stack, AT_BASE)->a_un.a_val = interpreter_base;
    find(stack, AT_EXECFN)->a_un.a_val = (uint64_t)name;
    // A kernel without checkpoint support refuses; /proc/self/environ then ends in some zeros, and
    // the heap stays where it is.
    struct prctl_mm_map map = initial_stack_describe(stack, program->range, heap_start(program));
    raw_syscall(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map, 0);

    raw_syscall(SYS_prctl, PR_SET_NAME, path_file_name(name));

    const Elf64_Phdr *wanted = elf_file_segment(program, PT_GNU_STACK);
    if (wanted && (wanted->p_flags & PF_X))
        raw_syscall(SYS_mprotect, ALIGN_DOWN(environment_end, PAGE), PAGE,
                    PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN);
}

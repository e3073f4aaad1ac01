#include "exact/objects/allocators.h"

#include "base/macros.h"
#include "base/text.h"
#include "exact/objects/elf_symbols.h"

enum {
    MOST_FUNCTIONS = 128
};

// A name that ends in '*' stands for all that start so. The C++ library's `operator new` calls
// `malloc`, and so is seen there; those of jemalloc, tcmalloc and mimalloc do not.
static const struct known_name {
    char text[16];
    enum allocator_kind kind;
    bool is_operator;
} known_names[] = {
    {"malloc", ALLOCATOR_MALLOC, false},
    {"valloc", ALLOCATOR_MALLOC, false},
    {"pvalloc", ALLOCATOR_MALLOC, false},
    {"calloc", ALLOCATOR_CALLOC, false},
    {"realloc", ALLOCATOR_REALLOC, false},
    {"memalign", ALLOCATOR_MEMALIGN, false},
    {"aligned_alloc", ALLOCATOR_MEMALIGN, false},
    {"posix_memalign", ALLOCATOR_POSIX_MEMALIGN, false},
    {"free", ALLOCATOR_FREE, false},
    {"free_sized", ALLOCATOR_FREE, false},
    {"sdallocx", ALLOCATOR_FREE, false},
    {"_Znwm*", ALLOCATOR_MALLOC, true},
    {"_Znam*", ALLOCATOR_MALLOC, true},
    {"_ZdlPv*", ALLOCATOR_FREE, true},
    {"_ZdaPv*", ALLOCATOR_FREE, true},
};

static struct function {
    struct range code;
    enum allocator_kind kind;
} functions[MOST_FUNCTIONS];
static size_t count;

struct search {
    uint64_t bias;
    bool wants_operators;
    bool has_malloc;
};

static bool matches(const char *pattern, const char *name)
{
    for (; *pattern && *pattern == *name; pattern++)
        name++;
    return *pattern == '*' || *pattern == *name;
}

// Placement `new` and `delete` take a second pointer, and allocate nothing.
static bool is_placement(const char *name)
{
    return matches("mPv", name + strlen("_Znw")) || matches("PvS_", name + strlen("_Zdl"));
}

static void consider(const Elf64_Sym *symbol, const char *name, void *state)
{
    struct search *search = state;
    uint64_t start = search->bias + symbol->st_value;
    for (const struct known_name *known = known_names; known < known_names + COUNT_OF(known_names);
         known++) {
        if (*name != *known->text || !matches(known->text, name) ||
            (known->is_operator && (!search->wants_operators || is_placement(name))))
            continue;
        search->has_malloc |= known == known_names;
        if (count < MOST_FUNCTIONS && !allocators_at(start))
            functions[count++] = (struct function){{start, start + symbol->st_size}, known->kind};
    }
}

bool allocators_add(const struct elf_file *file, bool is_static_program)
{
    struct search search = {.bias = file->bias, .wants_operators = !is_static_program};
    size_t earlier = count;
    Elf64_Shdr table;
    if ((is_static_program || elf_may_export(file, known_names->text)) &&
        elf_find_section(file, is_static_program ? SHT_SYMTAB : SHT_DYNSYM, NULL, &table))
        elf_each_symbol(file, &table, STT_FUNC, true, consider, &search);
    if (!search.has_malloc)
        count = earlier;
    return search.has_malloc;
}

void allocators_remove(struct range code)
{
    for (size_t i = count; i-- > 0;) {
        if (range_holds(code, functions[i].code.start))
            functions[i] = functions[--count];
    }
}

enum allocator_kind allocators_at(uint64_t address)
{
    for (size_t i = 0; i < count; i++) {
        if (functions[i].code.start == address)
            return functions[i].kind;
    }
    return ALLOCATOR_NONE;
}

bool allocators_hold(uint64_t address)
{
    for (size_t i = 0; i < count; i++) {
        if (range_holds(functions[i].code, address))
            return true;
    }
    return false;
}

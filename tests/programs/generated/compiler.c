// A JIT compiler in small: it copies functions from an object file to executable memory, announces
// them in one of the usual ways, and runs them.
//
//     compiler OBJECT gdb|map|late_map|dump|llvm_dump|none SCENARIO STEPS
#define _GNU_SOURCE
#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    CODE_BYTES = 1 << 16,
    LARGEST_OBJECT = 1 << 16,
    DUMP_LINE = 70,
};

typedef double kernel(long, double);
typedef double caller(long, double (*)(long));

struct jit_entry {
    struct jit_entry *next, *previous;
    const char *object;
    uint64_t size;
};

// Hidden, as in a library that has LLVM linked in.
__attribute__((visibility("hidden"), used)) struct {
    uint32_t version, action;
    struct jit_entry *relevant, *first;
} __jit_debug_descriptor = {1, 0, NULL, NULL};

static _Alignas(Elf64_Ehdr) char original[LARGEST_OBJECT];
static size_t object_size;
static const char *way;
static FILE *map, *dump;
static char late_lines[4096];
static long steps;
static volatile double sink;

static bool is(const char *name)
{
    return strcmp(way, name) == 0;
}

static Elf64_Shdr *sections_of(char *object)
{
    return (Elf64_Shdr *)(object + ((Elf64_Ehdr *)object)->e_shoff);
}

static Elf64_Sym *symbol_of(char *object, const char *name, char **text)
{
    Elf64_Shdr *table = sections_of(object);
    while (table->sh_type != SHT_SYMTAB)
        table++;
    char *names = object + sections_of(object)[table->sh_link].sh_offset;
    Elf64_Sym *symbol = (Elf64_Sym *)(object + table->sh_offset);
    while (strcmp(names + symbol->st_name, name) != 0)
        symbol++;
    *text = names + symbol->st_name;
    return symbol;
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void put(uint64_t number, size_t size)
{
    fwrite(&number, size, 1, dump);
}

static void open_files(void)
{
    char path[64];
    if (strstr(way, "map")) {
        snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
        map = fopen(path, "a");
    } else if (strstr(way, "dump")) {
        snprintf(path, sizeof path, "jit-%d.dump", getpid());
        dump = fopen(path, "w+");
        const uint32_t head[] = {0x4a695444, 1, 40, EM_X86_64, 0, (uint32_t)getpid(), 0, 0, 0, 0};
        fwrite(head, sizeof head, 1, dump);
        fflush(dump);
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
            exit(2);
    }
}

// The first byte has a line of its own, and the rest the next one.
static void write_to_dump(const char *code, size_t size, const char *name)
{
    static const char file[] = "/nowhere/script.toy";
    uint64_t start = (uintptr_t)code;
    put(2, 4), put(32 + 2 * (16 + sizeof file), 4), put(now_ns(), 8), put(start, 8), put(2, 8);
    for (uint64_t i = 0; i < 2; i++) {
        put(start + i + (is("llvm_dump") ? 0x40 : 0), 8), put(DUMP_LINE - 1 + i, 8);
        fwrite(file, sizeof file, 1, dump);
    }
    put(0, 4), put(56 + strlen(name) + 1 + size, 4), put(now_ns(), 8), put((uint64_t)getpid(), 8);
    put(start, 8), put(start, 8), put(size, 8), put(0, 8);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(code, size, 1, dump);
    fflush(dump);
}

// The whole section counts as loaded, so the other functions lose their sizes.
static void register_with_gdb(const char *function, const char *code, const char *name)
{
    char *object = memcpy(malloc(object_size), original, object_size), *text;
    const char *const all[] = {"multiply", "divide", "call_back"};
    for (size_t i = 0; i < 3; i++)
        if (strcmp(all[i], function) != 0)
            symbol_of(object, all[i], &text)->st_size = 0;
    Elf64_Sym *symbol = symbol_of(object, function, &text);
    sections_of(object)[symbol->st_shndx].sh_addr = (uintptr_t)code - symbol->st_value;
    snprintf(text, strlen(function) + 1, "%s", name);
    struct jit_entry *entry = malloc(sizeof *entry);
    *entry = (struct jit_entry){__jit_debug_descriptor.first, NULL, object, object_size};
    __jit_debug_descriptor.first = __jit_debug_descriptor.relevant = entry;
    __jit_debug_descriptor.action = 1;
}

// A function that gets no name is not announced.
static void *compile(const char *function, char *code, const char *name)
{
    char *text;
    const Elf64_Sym *symbol = symbol_of(original, function, &text);
    memcpy(code, original + sections_of(original)[symbol->st_shndx].sh_offset + symbol->st_value,
           symbol->st_size);
    __builtin___clear_cache(code, code + symbol->st_size);
    char line[128];
    snprintf(line, sizeof line, "%lx %lx %s\n", (uintptr_t)code, symbol->st_size, name ?: "");
    if (name && is("gdb"))
        register_with_gdb(function, code, name);
    else if (name && is("map"))
        fputs(line, map), fflush(map);
    else if (name && is("late_map"))
        strncat(late_lines, line, sizeof late_lines - strlen(late_lines) - 1);
    else if (name && dump)
        write_to_dump(code, symbol->st_size, name);
    return code;
}

__attribute__((noipa)) static void run(kernel *code, long count)
{
    sink = code(count, 1);
}

__attribute__((noipa)) static void run_again(kernel *code, long count)
{
    sink = -code(count, 1);
}

__attribute__((noipa)) static double called_back(long count)
{
    for (long i = 0; i < count; i++)
        sink = 1;
    return sink;
}

__attribute__((noipa)) static void run_caller(caller *code, long count)
{
    sink = code(count, called_back);
}

static void kernels(char *code)
{
    run(compile("multiply", code, "multiply"), 2 * steps);
    run(compile("divide", code + 256, "divide"), steps);
    run_caller(compile("call_back", code + 512, "call_back"), 4 * steps);
}

// The same bytes come twice at first, and then take turns with others.
static void reuse(char *code)
{
    for (int turn = 0; turn < 10; turn++) {
        char name[8];
        snprintf(name, sizeof name, "turn%d", turn);
        run(compile(turn % 2 || !turn ? "multiply" : "divide", code, name), (turn + 1) * steps);
    }
}

static void reuse_once(char *code)
{
    run(compile("multiply", code, "early"), 3 * steps);
    run_again(compile("divide", code, "late"), steps);
}

static void reuse_unnamed(char *code)
{
    run(compile("multiply", code, NULL), steps);
    run(compile("divide", code, "named"), steps);
    run(compile("multiply", code, NULL), steps);
}

// Enough code is dropped for the translator to flush its cache several times.
static void flushes(char *code)
{
    kernel *lasting = compile("multiply", code, "lasting");
    run(compile("divide", code + 4096, "gone"), steps);
    for (int turn = 0; turn < 4000; turn++) {
        munmap(code + 4096, 4096);
        if (mmap(code + 4096, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
            exit(2);
        run(compile("multiply", code + 4096, NULL), 0);
        run(lasting, 3);
    }
}

static void in_a_child(char *code)
{
    kernel *inherited = compile("multiply", code, "multiply");
    run(inherited, steps);
    if (fork() == 0) {
        run(inherited, 2 * steps);
        _exit(0);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(char *code);
    } scenarios[] = {{"kernels", kernels},       {"reuse", reuse},
                     {"reuse_once", reuse_once}, {"reuse_unnamed", reuse_unnamed},
                     {"flushes", flushes},       {"in_a_child", in_a_child}};
    if (argc < 5)
        return 2;
    object_size = (size_t)read(open(argv[1], O_RDONLY), original, sizeof original);
    way = argv[2];
    steps = strtol(argv[4], NULL, 10);
    // A fixed address lets a test write a map beforehand.
    char *code = mmap((void *)0x200000000, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    open_files();
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(scenarios[i].name, argv[3]) == 0)
            scenarios[i].run(code);
    if (map)
        fputs(late_lines, map), fclose(map);
    printf("%d\n", getpid());
    fflush(stdout);
    // What a test wants done to the files, with this process's id as $PPID.
    return argc > 5 && system(argv[5]) != 0; // NOLINT(cert-env33-c)
}

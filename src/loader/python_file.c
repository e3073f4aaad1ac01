// The file is read, and not its mapping, since the translator meets a library's code before the
// loader has mapped its other parts, and `top` has no access to them at all.
#include "loader/python_file.h"

#include <fcntl.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "base/raw_text.h"
#include "base/text.h"
#include "ledger/channel.h"
#include "loader/elf_file.h"

enum {
    SMALLEST_PAGE = 4096,
    LARGEST_PAGE = 64 << 10,
    LONGEST_CHAIN = 256,
    LONGEST_NAME = 40,
    LONGEST_TABLE = 8192,
    FINAL_3_10 = 0x030a00f0,
};

// The addresses are those in the process.
struct exports {
    struct elf_file file;
    uint64_t hashes;
    uint64_t symbols;
    uint64_t names;
};

bool python_file_may_be_library(const char *path)
{
    return starts_with(path_file_name(path), "libpython");
}

static bool read_mapped(void *context, void *to, uint64_t from, size_t size)
{
    const struct elf_file *file = context;
    for (unsigned i = 0; i < file->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        uint64_t at = from - file->bias - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && at < segment->p_filesz)
            return elf_read_at(file->fd, to, size, segment->p_offset + at);
    }
    return false;
}

static bool find_code(struct elf_file *file, uint64_t address, uint64_t file_offset,
                      struct range *code)
{
    for (unsigned i = 0; i < file->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
            file_offset + LARGEST_PAGE <= segment->p_offset ||
            file_offset >= segment->p_offset + segment->p_filesz)
            continue;
        code->start = address + segment->p_offset - file_offset;
        code->end = code->start + segment->p_memsz;
        file->bias = code->start - segment->p_vaddr;
        return true;
    }
    return false;
}

static bool find_tables(struct exports *exports)
{
    const struct elf_file *file = &exports->file;
    const Elf64_Phdr *dynamic = elf_file_segment(file, PT_DYNAMIC);
    Elf64_Dyn entries[SMALLEST_PAGE / 2 / sizeof(Elf64_Dyn)];
    size_t size = dynamic ? MIN_OF(dynamic->p_filesz, sizeof entries) : 0;
    exports->hashes = exports->symbols = exports->names = 0;
    if (!size || !elf_read_at(file->fd, entries, size, dynamic->p_offset))
        return false;
    for (size_t i = 0; i < size / sizeof *entries && entries[i].d_tag != DT_NULL; i++) {
        if (entries[i].d_tag == DT_GNU_HASH)
            exports->hashes = file->bias + entries[i].d_un.d_ptr;
        else if (entries[i].d_tag == DT_SYMTAB)
            exports->symbols = file->bias + entries[i].d_un.d_ptr;
        else if (entries[i].d_tag == DT_STRTAB)
            exports->names = file->bias + entries[i].d_un.d_ptr;
    }
    return exports->hashes && exports->symbols && exports->names;
}

static uint32_t hash_table_word(struct exports *exports, uint64_t index)
{
    uint32_t word = 0;
    read_mapped(&exports->file, &word, exports->hashes + index * sizeof word, sizeof word);
    return word;
}

// The address of a symbol that the file defines, or 0.
static uint64_t address_of(struct exports *exports, const char *name)
{
    struct {
        uint32_t buckets, first_symbol, filter_words, shift;
    } head;
    if (!read_mapped(&exports->file, &head, exports->hashes, sizeof head) || !head.buckets)
        return 0;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    uint64_t buckets = 4 + (uint64_t)2 * head.filter_words, chains = buckets + head.buckets;
    uint64_t first = hash_table_word(exports, buckets + hash % head.buckets);
    for (uint64_t index = first; first && index < first + LONGEST_CHAIN; index++) {
        uint32_t entry = hash_table_word(exports, chains + index - head.first_symbol);
        Elf64_Sym symbol;
        char found[LONGEST_NAME];
        if ((entry | 1) == (hash | 1) &&
            read_mapped(&exports->file, &symbol, exports->symbols + index * sizeof symbol,
                        sizeof symbol) &&
            read_mapped(&exports->file, found, exports->names + symbol.st_name, sizeof found) &&
            symbol.st_shndx != SHN_UNDEF && strncmp(found, name, sizeof found) == 0)
            return exports->file.bias + symbol.st_value;
        if (entry & 1)
            break;
    }
    return 0;
}

// Py_Version came with 3.11, and PyIter_Send with 3.10.
static uint32_t version_of(struct exports *exports)
{
    uint64_t address = address_of(exports, "Py_Version");
    uint32_t version = 0;
    if (address)
        read_mapped(&exports->file, &version, address, sizeof version);
    else if (address_of(exports, "PyIter_Send"))
        version = FINAL_3_10;
    return version;
}

// Apart, so that only a process with Python needs the room on its stack.
static __attribute__((noinline)) enum python_support
take_layout(struct python_interpreter *python, struct elf_file *file, const char *helper)
{
    char text[LONGEST_TABLE];
    struct raw_text path = RAW_TEXT(text);
    raw_text_add(&path, helper);
    path.length = (size_t)(path_file_name(text) - text);
    raw_text_add(&path, "../../share/fathom/data/python.txt");
    long fd = channel_open_file(text, O_RDONLY);
    if (fd < 0)
        return PYTHON_BAD_TABLE;
    long size = raw_syscall(SYS_read, fd, text, sizeof text);
    raw_syscall(SYS_close, fd);
    if (size < 0 || size == sizeof text)
        return PYTHON_BAD_TABLE;
    text[size] = '\0';
    return python_take_layout(python, text, read_mapped, file);
}

void python_file_examine(struct python_interpreter *python, int fd, uint64_t address,
                         uint64_t file_offset, const char *helper)
{
    struct exports exports;
    struct range code;
    if (python->support != PYTHON_ABSENT || fd < 0 || !elf_file_init(&exports.file, fd) ||
        !find_code(&exports.file, address, file_offset, &code) || !find_tables(&exports))
        return;
    uint64_t get_thread_state = address_of(&exports, "PyGILState_GetThisThreadState");
    if (!range_holds(code, get_thread_state))
        return;
    python->code = code;
    python->get_thread_state = get_thread_state;
    python->runtime = address_of(&exports, "_PyRuntime");
    python->version = version_of(&exports);
    __atomic_store_n(&python->support, take_layout(python, &exports.file, helper),
                     __ATOMIC_RELEASE);
}

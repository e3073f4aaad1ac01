#include "loader/runtime_table.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>

#include "base/raw_syscall.h"
#include "base/text.h"
#include "ledger/channel.h"

#define LIBRARY_NAME "libfathom.so.1"

struct word {
    const char *start;
    size_t length;
};

static bool ends_line(char c)
{
    return !c || c == '\n' || c == '\r';
}

void runtime_table_read(struct runtime_table *table, const char *helper)
{
    struct raw_text root = RAW_TEXT(table->root);
    raw_text_add(&root, helper);
    root.length = (size_t)(path_file_name(table->root) - table->root);
    raw_text_add(&root, "../../");
    size_t root_length = root.length;
    raw_text_add(&root, "share/fathom/data/runtimes.txt");
    long fd = channel_open_file(table->root, O_RDONLY);
    table->root[root_length] = '\0';
    if (fd < 0)
        return;
    long size = raw_syscall(SYS_read, fd, table->text, sizeof table->text - 1);
    raw_syscall(SYS_close, fd);
    // A NUL would hide the rows after it, and a prefix that is cut short would fit too much.
    for (long at = 0; at < size; at++)
        table->text[at] = (char)(table->text[at] ?: ' ');
    if (size == sizeof table->text - 1)
        while (size > 0 && !ends_line(table->text[size - 1]))
            table->text[--size] = '\0';
}

// All but printable ASCII separates words, so a byte-order mark or a no-break space does no harm.
static bool is_in_word(char c)
{
    return (unsigned char)c > ' ' && (unsigned char)c <= '~' && c != '#';
}

// Empty at the end of the line.
static struct word next_word(const char **at)
{
    while (!ends_line(**at) && **at != '#' && !is_in_word(**at))
        ++*at;
    const char *start = *at;
    while (is_in_word(**at))
        ++*at;
    return (struct word){start, (size_t)(*at - start)};
}

static bool copy_word(char *to, size_t capacity, struct word word)
{
    if (word.length >= capacity)
        return false;
    memcpy(to, word.start, word.length);
    to[word.length] = '\0';
    return true;
}

bool runtime_table_next(const struct runtime_table *table, const char *path,
                        struct runtime_row *row)
{
    const char *name = path_file_name(path);
    for (const char *at = table->text + row->next; *at;) {
        struct word adapter = next_word(&at), symbol = next_word(&at);
        bool fits = false;
        for (struct word prefix; (prefix = next_word(&at)).length;)
            fits |= strncmp(name, prefix.start, prefix.length) == 0;
        while (!ends_line(*at))
            at++;
        at += *at != '\0';
        row->next = (size_t)(at - table->text);
        if (fits && copy_word(row->adapter, sizeof row->adapter, adapter) &&
            copy_word(row->symbol, sizeof row->symbol, symbol))
            return true;
    }
    return false;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through `text`
long runtime_table_locate(const char *root, const char *relative, char path[PATH_MAX])
{
    struct raw_text text = {.bytes = path, .capacity = PATH_MAX};
    long fd = channel_find() ? channel_open_file(relative, O_RDONLY) : -1;
    if (fd >= 0) {
        channel_library_path(&text, fd, relative);
        return fd;
    }
    raw_text_add(&text, root);
    raw_text_add(&text, relative);
    return -1;
}

void runtime_table_adapt(const struct runtime_table *table, const void *address,
                         void *(*open)(const char *, int), void *(*find)(void *, const char *))
{
    char path[PATH_MAX];
    long fd = runtime_table_locate(table->root, "lib/" LIBRARY_NAME, path);
    // If the program has linked the library, the loader would not know our copy for the same.
    void *library = fd >= 0 ? open(LIBRARY_NAME, RTLD_NOW | RTLD_NOLOAD) : NULL;
    library = library ?: open(path, RTLD_NOW | RTLD_LOCAL);
    void (*adapt)(const struct runtime_table *, const void *) =
        library ? find(library, RUNTIME_ADAPT_NAME) : NULL;
    if (adapt)
        adapt(table, address);
    else
        open(NULL, RTLD_LAZY); // succeeds, so that the program does not find our error in dlerror
    if (fd >= 0)
        raw_syscall(SYS_close, fd);
}

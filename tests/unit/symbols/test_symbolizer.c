// The symbolizer on copies of this very program: replaced, deleted, overwritten and damaged.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "symbols/elf_file.h"
#include "symbols/symbolizer.h"

static struct {
    struct elf_file *file;
    uint8_t *bytes;
    size_t size;
    uint64_t landmark; // its file offset
    char copy[32];
} self = {.copy = "/tmp/fathom-symbols-XXXXXX"};

static __attribute__((noinline)) int landmark(void)
{
    return getpid();
}

static int read_self(void **state)
{
    (void)state;
    Dl_info info;
    if (elf_file_open("/proc/self/exe", &self.file) || !dladdr((void *)landmark, &info))
        return -1;
    self.size = (size_t)self.file->status.st_size;
    self.bytes = memory_zeroed(self.size, 1);
    elf_file_read(self.file, 0, self.bytes, self.size);
    elf_file_offset(self.file, (uintptr_t)landmark - (uintptr_t)info.dli_fbase, &self.landmark);
    return close(mkstemp(self.copy));
}

static int forget_self(void **state)
{
    (void)state;
    unlink(self.copy);
    elf_file_close(self.file);
    free(self.bytes);
    return 0;
}

static void write_copy(const uint8_t *bytes, size_t size)
{
    CLEANUP_CLOSE int fd = open(self.copy, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_int_equal(write(fd, bytes, size), size);
}

static int start(void **state)
{
    write_copy(self.bytes, self.size);
    *state = symbolizer_create();
    return 0;
}

static int end(void **state)
{
    symbolizer_destroy(*state);
    return 0;
}

static struct module *open_copy(struct symbolizer *symbolizer)
{
    return symbolizer_module(symbolizer, self.copy, self.file->build_id.bytes,
                             self.file->build_id.size, 0);
}

static const char *landmark_name(struct module *module)
{
    return module_place(module, self.landmark)->frames[0].function;
}

static void assert_nameless(struct module *module, const char *cause)
{
    assert_non_null(strstr(module_problem(module), cause));
    assert_non_null(strstr(landmark_name(module), "[unknown in fathom-symbols-"));
    assert_null(module_unwind_rules(module, self.landmark));
}

static void a_file_is_opened_once_and_outlives_its_name(void **state)
{
    struct module *module = open_copy(*state);
    unlink(self.copy);
    assert_ptr_equal(open_copy(*state), module);
    assert_null(module_problem(module));
    assert_string_equal(landmark_name(module), "landmark");
    CLEANUP_FREE Dwarf_Frame *rules = module_unwind_rules(module, self.landmark);
    assert_non_null(rules);
}

static void a_deleted_file_has_no_names(void **state)
{
    unlink(self.copy);
    assert_nameless(open_copy(*state), "deleted");
}

static void another_build_has_no_names(void **state)
{
    const uint8_t id[] = {1, 2, 3};
    assert_nameless(symbolizer_module(*state, self.copy, id, sizeof id, 0), "replaced");
    assert_string_equal(landmark_name(open_copy(*state)), "landmark");
}

static void a_file_overwritten_while_open_has_no_names(void **state)
{
    struct module *module = open_copy(*state);
    write_copy(self.bytes, self.size - 1);
    assert_nameless(module, "overwritten");
}

static void a_mapped_file_that_is_cut_short_loses_only_unread_names(void **state)
{
    CLEANUP_FREE char *top = text_format("%s.d", self.copy);
    CLEANUP_FREE char *folder = text_format("%s/site-packages", top);
    CLEANUP_FREE char *path = text_format("%s/copy.so", folder);
    assert_int_equal(mkdir(top, 0700) || mkdir(folder, 0700) || link(self.copy, path), 0);
    struct module *module =
        symbolizer_module(*state, path, self.file->build_id.bytes, self.file->build_id.size, 0);
    assert_int_equal(unlink(path) || rmdir(folder) || rmdir(top), 0);
    module_want_lines(module);
    assert_string_equal(landmark_name(module), "landmark");

    write_copy(self.bytes, 100);
    symbolizer_check_files(*state);
    assert_non_null(strstr(module_problem(module), "overwritten"));
    assert_string_equal(module_function_name(module, self.landmark), "landmark");
    const GElf_Phdr *code = self.file->code_segments.items;
    for (uint64_t at = code->p_offset; at < code->p_offset + code->p_filesz; at += 16) {
        const struct code_place *place = module_place(module, at);
        const char *name = place->frames[place->count - 1].function;
        assert_true(!strcmp(name, "landmark") || strstr(name, "copy.so"));
        module_activity(module, at);
        free(module_unwind_rules(module, at));
    }
}

static void without_a_build_id_the_time_decides(void **state)
{
    uint64_t later = clock_monotonic_ns() + 1000000;
    assert_nameless(symbolizer_module(*state, self.copy, NULL, 0, 1), "changed");
    struct module *module = symbolizer_module(*state, self.copy, NULL, 0, later);
    assert_string_equal(landmark_name(module), "landmark");
    assert_ptr_equal(symbolizer_module(*state, self.copy, NULL, 0, later + 1), module);
}

static void what_is_not_elf_has_no_names(void **state)
{
    write_copy((const uint8_t *)"#!/bin/sh\n", 10);
    assert_nameless(open_copy(*state), "not an ELF file");
}

static void resolve_everywhere(struct module *module)
{
    module_want_lines(module);
    module_compiler(module);
    const GElf_Phdr *code = &self.file->code_segments.items[0];
    for (uint64_t offset = code->p_offset; offset < code->p_offset + code->p_filesz;
         offset += code->p_filesz / 200) {
        const struct code_place *place = module_place(module, offset);
        assert_true(place->count >= 1);
        for (size_t i = 0; i < place->count; i++)
            assert_non_null(place->frames[i].function);
        module_activity(module, offset);
        free(module_unwind_rules(module, offset));
    }
}

static void a_damaged_file_still_gives_every_place_a_name(void **state)
{
    (void)state;
    static const char *const sections[] = {".symtab",     ".strtab",     ".eh_frame",
                                           ".rela.plt",   ".debug_info", ".debug_abbrev",
                                           ".debug_line", ".comment"};
    unsigned seed = 1;
    CLEANUP_FREE uint8_t *bytes = memory_zeroed(self.size, 1);
    for (size_t round = 0; round < (getenv("FATHOM_SOAK") ? 4000 : 48); round++) {
        memcpy(bytes, self.bytes, self.size);
        GElf_Shdr section;
        if (!elf_file_section(self.file, sections[round % COUNT_OF(sections)], &section))
            continue;
        for (int i = 0; i < 30; i++)
            bytes[section.sh_offset + rand_r(&seed) % section.sh_size] = (uint8_t)rand_r(&seed);
        write_copy(bytes, self.size);
        struct symbolizer *symbolizer = symbolizer_create();
        resolve_everywhere(open_copy(symbolizer));
        symbolizer_destroy(symbolizer);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_file_is_opened_once_and_outlives_its_name, start, end),
        cmocka_unit_test_setup_teardown(a_deleted_file_has_no_names, start, end),
        cmocka_unit_test_setup_teardown(another_build_has_no_names, start, end),
        cmocka_unit_test_setup_teardown(a_file_overwritten_while_open_has_no_names, start, end),
        cmocka_unit_test_setup_teardown(a_mapped_file_that_is_cut_short_loses_only_unread_names,
                                        start, end),
        cmocka_unit_test_setup_teardown(without_a_build_id_the_time_decides, start, end),
        cmocka_unit_test_setup_teardown(what_is_not_elf_has_no_names, start, end),
        cmocka_unit_test(a_damaged_file_still_gives_every_place_a_name),
    };
    return cmocka_run_group_tests(tests, read_self, forget_self);
}

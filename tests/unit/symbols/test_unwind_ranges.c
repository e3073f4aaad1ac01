#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <elfutils/libdw.h>

#include "base/cleanup.h"
#include "symbols/unwind_ranges.h"

static bool has_rules(Dwarf_CFI *cfi, uint64_t address)
{
    CLEANUP_FREE Dwarf_Frame *rules = NULL;
    return dwarf_cfi_addrframe(cfi, address, &rules) == 0;
}

// The same library is read twice, the second time with its table hidden.
static void ranges_are_the_same_with_and_without_the_table(void **state)
{
    (void)state;
    Dl_info library;
    struct elf_file *whole, *bare;
    assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));
    assert_null(elf_file_open(library.dli_fname, &whole));
    assert_null(elf_file_open(library.dli_fname, &bare));
    GElf_Shdr header;
    Elf_Scn *table = elf_file_section(bare, ".eh_frame_hdr", &header);
    header.sh_name = 0;
    assert_true(gelf_update_shdr(table, &header));
    struct unwind_ranges sought = {.file = whole}, listed = {.file = bare};
    Dwarf_CFI *cfi = dwarf_getcfi_elf(whole->elf);
    assert_non_null(elf_file_section(whole, ".text", &header));
    for (uint64_t at = header.sh_addr; at < header.sh_addr + header.sh_size; at += 61) {
        struct indexed_range range = unwind_ranges_find(&sought, at);
        assert_int_equal(range.start, unwind_ranges_find(&listed, at).start);
        assert_int_equal(range.end, unwind_ranges_find(&listed, at).end);
        assert_int_equal(unwind_ranges_next_start(&sought, at),
                         unwind_ranges_next_start(&listed, at));
        assert_true(range.end || !has_rules(cfi, at));
    }
    assert_true(sought.table_count && !listed.table_count && listed.all.ranges.count);
    dwarf_cfi_end(cfi);
    unwind_ranges_deinit(&sought);
    unwind_ranges_deinit(&listed);
    elf_file_close(whole);
    elf_file_close(bare);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_are_the_same_with_and_without_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

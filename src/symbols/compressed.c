#include "symbols/compressed.h"

#if HAS_LIBDEFLATE
#include <libdeflate.h>
#endif
#include <lzma.h>
#if HAS_ZSTD
#include <zstd.h>
#endif

#include "base/cleanup.h"

enum {
    COMPRESSED_BY_ZSTD = 2, // older headers lack ELFCOMPRESS_ZSTD
    // These keep a damaged file from taking all memory.
    MOST_RATIO = 4096,
    MOST_MINI_DEBUG_INFO_BYTES = 1 << 28,
};

// Fills `to`, or else gives the reason.
typedef const char *inflater(void *to, size_t size, const void *from, size_t from_size);

#if HAS_ZSTD
static const char *inflate_zstd(void *to, size_t size, const void *from, size_t from_size)
{
    size_t got = ZSTD_decompress(to, size, from, from_size);
    return got == size ? NULL : ZSTD_isError(got) ? ZSTD_getErrorName(got) : "it is cut short";
}
#endif

#if HAS_LIBDEFLATE
// It takes a third of the time of zlib, which libelf would use.
static const char *inflate_zlib(void *to, size_t size, const void *from, size_t from_size)
{
    struct libdeflate_decompressor *state = memory_checked(libdeflate_alloc_decompressor());
    enum libdeflate_result result =
        libdeflate_zlib_decompress(state, from, from_size, to, size, NULL);
    libdeflate_free_decompressor(state);
    return result == LIBDEFLATE_SUCCESS ? NULL : "its data is damaged";
}
#endif

// NULL leaves it to libelf.
static inflater *inflater_for(GElf_Word type)
{
    switch (type) {
#if HAS_ZSTD
    case COMPRESSED_BY_ZSTD:
        return inflate_zstd;
#endif
#if HAS_LIBDEFLATE
    case ELFCOMPRESS_ZLIB:
        return inflate_zlib;
#endif
    default:
        return NULL;
    }
}

static struct error *inflate_with(inflater *inflate, struct elf_file *file, Elf_Scn *section,
                                  GElf_Shdr *header, size_t size)
{
    Elf_Data *data = elf_rawdata(section, NULL), *converted = elf_getdata(section, NULL);
    size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!data || !converted || data->d_size < skipped || size / MOST_RATIO > data->d_size)
        return error_create("its header is damaged");
    void *contents = *array_push(&file->inflated) = memory_zeroed(size + 1, 1);
    const char *problem =
        inflate(contents, size, (char *)data->d_buf + skipped, data->d_size - skipped);
    if (problem)
        return error_create("%s", problem);
    // Which of the two libdw asks for depends on its version.
    data->d_buf = converted->d_buf = contents;
    data->d_size = converted->d_size = header->sh_size = size;
    data->d_type = converted->d_type = ELF_T_BYTE;
    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    return gelf_update_shdr(section, header) ? NULL : error_create("%s", elf_errmsg(-1));
}

static struct error *inflate_section(struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
    GElf_Chdr compression;
    GElf_Word type = gelf_getchdr(section, &compression) ? compression.ch_type : 0;
    if (inflater_for(type))
        return inflate_with(inflater_for(type), file, section, header, compression.ch_size);
    if (elf_compress(section, 0, 0) >= 0)
        return NULL;
    return error_create("%s", type == COMPRESSED_BY_ZSTD ? "this build of fathom lacks libzstd"
                                                         : elf_errmsg(-1));
}

// libdw would inflate these too, and nothing asks it for them.
static void hide_unused_sections(const struct elf_file *file)
{
    static const char *const names[] = {"aranges", "loc",   "loclists",
                                        "macinfo", "macro", "pubnames"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        GElf_Shdr header;
        Elf_Scn *section = elf_file_debug_section(file, names[i], &header);
        if (section && (header.sh_flags & SHF_COMPRESSED)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

struct error *debug_sections_inflate(struct elf_file *file)
{
    hide_unused_sections(file);
    static const char *const names[] = {"info",     "types",    "abbrev",      "line",
                                        "line_str", "str",      "str_offsets", "addr",
                                        "ranges",   "rnglists", "frame"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        GElf_Shdr header;
        Elf_Scn *section = elf_file_debug_section(file, names[i], &header);
        if (section && (header.sh_flags & SHF_COMPRESSED))
            TRY(error_wrap(inflate_section(file, section, &header), "cannot inflate .debug_%s",
                           names[i]));
    }
    return NULL;
}

static struct error *open_xz_image(const Elf_Data *data, struct elf_file **result)
{
    CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    CLEANUP_FREE char *image = NULL;
    lzma_ret status = lzma_stream_decoder(&stream, MOST_MINI_DEBUG_INFO_BYTES, 0);
    stream.next_in = data->d_buf;
    stream.avail_in = data->d_size;
    for (size_t size = 8 * data->d_size; status == LZMA_OK; size *= 2) {
        if (stream.total_out > MOST_MINI_DEBUG_INFO_BYTES)
            return error_create("it is too large");
        image = memory_resize(image, size, 1);
        stream.next_out = (uint8_t *)image + stream.total_out;
        stream.avail_out = size - stream.total_out;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    if (status != LZMA_STREAM_END)
        return error_create("it is damaged, or is not compressed with xz");
    return elf_file_open_image(TAKE(image), stream.total_out, result);
}

struct error *mini_debug_info_open(const struct elf_file *file, struct elf_file **result)
{
    GElf_Shdr header;
    const Elf_Data *data = elf_rawdata(elf_file_section(file, ".gnu_debugdata", &header), NULL);
    if (!data || !data->d_size || !elf_file_is_intact(file))
        return NULL;
    return error_wrap(open_xz_image(data, result), "its section .gnu_debugdata gives no symbols");
}

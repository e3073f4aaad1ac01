#include "loader/elf_notes.h"

#include <string.h>

#include "base/macros.h"
#include "loader/monitor_call.h"

void elf_notes_add(struct elf_notes *found, const Elf64_Phdr *segment, const uint8_t *bytes,
                   uint64_t size)
{
    uint64_t alignment = segment->p_align == 8 ? 8 : 4;
    for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        Elf64_Nhdr note;
        memcpy(&note, bytes + at, sizeof note);
        const uint8_t *name = bytes + at + sizeof note;
        uint64_t content = ALIGN_UP(at + sizeof note + note.n_namesz, alignment);
        if (content + note.n_descsz > size)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            note.n_descsz <= sizeof found->build_id && !found->build_id_size &&
            memcmp(name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            memcpy(found->build_id, bytes + content, note.n_descsz);
            found->build_id_size = note.n_descsz;
        }
        found->is_own |= note.n_namesz == sizeof MONITOR_OWN_CODE_NOTE &&
                         memcmp(name, MONITOR_OWN_CODE_NOTE, sizeof MONITOR_OWN_CODE_NOTE) == 0;
        at = ALIGN_UP(content + note.n_descsz, alignment);
    }
}

// What a ledger says of its image as a whole: its program, notes on it, and its end.
#include <string.h>

#include "base/raw_syscall.h"
#include "base/usage.h"
#include "ledger/io.h"
#include "ledger/writer.h"

bool ledger_add_program(struct ledger *ledger, const char *path)
{
    size_t size = strlen(path) + 1;
    struct ledger_program *program =
        ledger_append(ledger, LEDGER_RECORD_PROGRAM, sizeof *program + size);
    if (!program)
        return false;
    memcpy(program->path, path, size);
    ledger_publish(ledger);
    return true;
}

struct ledger_note *ledger_add_note(struct ledger *ledger, enum ledger_note_kind kind,
                                    uint64_t address, const char *program)
{
    size_t size = strlen(program) + 1;
    struct ledger_note *note = ledger_append(ledger, LEDGER_RECORD_NOTE, sizeof *note + size);
    if (!note)
        return NULL;
    note->kind = kind;
    note->pid = (int32_t)raw_syscall(SYS_getpid);
    note->time_ns = raw_clock_ns(CLOCK_MONOTONIC);
    note->address = address;
    memcpy(note->program, program, size);
    ledger_publish(ledger);
    return note;
}

void ledger_start_late(struct ledger *ledger)
{
    raw_syscall(SYS_getrusage, RUSAGE_SELF, &ledger->earlier_usage);
}

void ledger_end(struct ledger *ledger, enum ledger_end end, int code)
{
    struct ledger_header *header = ledger->header;
    raw_syscall(SYS_getrusage, RUSAGE_SELF, &header->usage);
    usage_add(&header->usage, &ledger->earlier_usage, -1);
    header->end_ns = raw_clock_ns(CLOCK_MONOTONIC);
    if (end == LEDGER_END_EXIT)
        ledger_io_read(&header->io, 0);
    header->end_code = code;
    __atomic_store_n(&header->end, end, __ATOMIC_RELEASE);
}

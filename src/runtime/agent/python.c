#include "runtime/agent/python.h"

#include <fcntl.h>

#include "base/raw_syscall.h"
#include "cpython/stack.h"
#include "loader/python_file.h"
#include "runtime/agent/agent.h"
#include "runtime/agent/safe_reads.h"

struct python_thread {
    struct python_reader reader;
    uint64_t state;
};

void python_note_object(const struct dl_phdr_info *object)
{
    const char *name = object->dlpi_name;
    if ((name[0] && !python_file_may_be_library(name)) || !agent_is_recording())
        return;
    struct python_interpreter *python = &agent.ledger.header->python;
    if (python->support != PYTHON_ABSENT)
        return;
    long fd =
        raw_syscall(SYS_openat, AT_FDCWD, name[0] ? name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            python_file_examine(python, (int)fd, object->dlpi_addr + segment->p_vaddr,
                                segment->p_offset, agent.handoff.library);
    }
    raw_syscall(SYS_close, fd);
    if (python_is_readable(python))
        safe_reads_prepare();
}

static size_t write_frames(void *context, void *to, size_t capacity)
{
    const struct python_thread *thread = context;
    return python_stack_write(&thread->reader, thread->state, to, capacity);
}

void python_write_sample(struct sample_ring *ring, struct sample *sample,
                         sample_copy_function *copy, uint64_t *thread_state)
{
    struct safe_reads reads;
    struct python_thread thread = {{&agent.ledger.header->python, safe_reads_copy, &reads}, 0};
    if (!python_is_readable(thread.reader.python)) {
        sample_ring_write(ring, &agent.ledger, sample, copy, NULL, 0);
        return;
    }
    int32_t tid = (int32_t)raw_syscall(SYS_gettid);
    safe_reads_begin(&reads, tid);
    *thread_state = thread.state = python_thread_find(&thread.reader, tid, *thread_state);
    sample->page_faults = sample->system_ns = sample->peak_kb = 0;
    if (thread.state)
        sample_read_usage(sample);
    const struct sample_annex frames = {SAMPLE_ANNEX_PYTHON, PYTHON_STACK_CAPACITY, write_frames,
                                        &thread};
    sample_ring_write(ring, &agent.ledger, sample, copy, &frames, thread.state != 0);
    safe_reads_end(&reads);
}

#include "isa/data_flow.h"

#include <elf.h>

#ifdef FATHOM_HAS_ZYDIS
#include "isa/x86/flow.h"
#endif

bool data_flow_decode(unsigned machine, const uint8_t *code, size_t size, uint64_t address,
                      struct data_flow *flow)
{
#ifdef FATHOM_HAS_ZYDIS
    return machine == EM_X86_64 && x86_data_flow(code, size, address, flow);
#else
    (void)machine, (void)code, (void)size, (void)address, (void)flow;
    return false;
#endif
}

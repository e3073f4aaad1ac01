// Stands last in data/runtimes.txt, and explains an MPI that no adapter has taken.
#include <limits.h>

#include "base/raw_text.h"
#include "runtime/binding/binding.h"
#include "runtime/sites/sites.h"

bool adapter_attach(const struct library *library)
{
    char message[PATH_MAX];
    struct raw_text text = RAW_TEXT(message);
    raw_text_add(&text, "MPI calls were not measured: no adapter fits ");
    raw_text_add(&text, library->path);
    sites_warn(message, "build one: configure fathom with -DFATHOM_MPICC=PATH, the mpicc of that "
                        "MPI, and install it again");
    return true;
}

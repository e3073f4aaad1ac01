#include "launch/parallel/pattern.h"

#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/memory.h"

// A value is never more than a part of one name.
static void put_text(const char *text, FILE *out)
{
    for (; *text; text++)
        (void)fputc(*text == '/' ? '-' : *text, out);
}

struct expansion pattern_expand(const char *pattern, struct pattern_values values)
{
    struct expansion expansion = {0};
    struct utsname system = {0};
    size_t size = 0;
    FILE *out = memory_checked(open_memstream(&expansion.name, &size));
    for (const char *at = pattern; *at; at++) {
        int code = *at == '%' ? at[1] : 0;
        if (code == 'j') {
            put_text(values.job, out);
        } else if (code == 'h') {
            uname(&system);
            put_text(system.nodename, out);
            expansion.differs_by_host = true;
        } else if (code == 'p' || code == 'r') {
            (void)fprintf(out, "%d", code == 'p' ? getpid() : MAX_OF(values.rank, 0));
            expansion.differs_by_rank = true;
        } else {
            (void)fputc(*at, out);
            if (code != '%')
                continue;
        }
        at++;
    }
    (void)fclose(out);
    return expansion;
}

#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/macros.h"

enum {
    NARROWEST = 60
};

size_t terminal_width(FILE *stream)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) < 0 || size.ws_col == 0)
        return 0;
    return MAX_OF(size.ws_col, NARROWEST);
}

bool terminal_takes_controls(FILE *stream)
{
    const char *type = getenv("TERM");
    return type && strcmp(type, "dumb") != 0 && isatty(fileno(stream));
}

bool terminal_allows_bold(FILE *stream)
{
    const char *no_color = getenv("NO_COLOR");
    return !(no_color && *no_color) && terminal_takes_controls(stream);
}

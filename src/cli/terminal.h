// What a stream's terminal can show.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// 0 if it is no terminal.
size_t terminal_width(FILE *stream);
bool terminal_takes_controls(FILE *stream);
bool terminal_allows_bold(FILE *stream);

// Takes passwords, tokens and keys out of command lines and settings before they are recorded.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SECRET_PLACEHOLDER "***"

// Whether an option or variable of this name holds a secret, as "--db-password" and "apiKey" do.
bool secrets_in_name(const char *name);

// A copy of one argument or setting with the placeholder for each secret. The caller frees it.
char *secrets_hide(const char *text);

// The same for a command line, in which a secret may be the word after its name. Each word that
// changes is freed and replaced.
void secrets_hide_in_command(char **words, size_t count);

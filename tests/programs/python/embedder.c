// Loads the libpython that its first argument names, and runs the rest as python would.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    void *library = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
    int (*python_main)(int, char **) = library ? dlsym(library, "Py_BytesMain") : NULL;
    if (!python_main) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    return python_main(count - 2, arguments + 2) != 0;
}

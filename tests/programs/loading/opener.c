// Usage: opener PLUGIN FLAGS. Runs the plug-in twice, and then says what it can see of fathom.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int maps_libfathom(void)
{
    char line[4096];
    int found = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        found |= strstr(line, "/libfathom.so") != NULL;
    fclose(maps);
    return found;
}

int main(int argc, char **argv)
{
    printf("mapped %d\n", maps_libfathom());
    for (int i = 0; argc == 3 && i < 2; i++) {
        void *plugin = dlopen(argv[1], atoi(argv[2]));
        if (!plugin || dlerror())
            return 1;
        int (*run)(void) = dlsym(plugin, "main");
        if (run() != 0 || dlclose(plugin) != 0)
            return 2;
    }
    printf("visible %d\n", dlsym(RTLD_DEFAULT, "toy_double") ||
                               dlsym(RTLD_DEFAULT, "fathom_private_adapter_attach") ||
                               dlsym(RTLD_DEFAULT, "fathom_private_adapt"));
    return 0;
}

// Calls the toy runtime in each way that code can. It is a program or a plug-in.
#include <dlfcn.h>
#include <stdio.h>

#include "toy.h"

static int (*volatile stored)(int) = toy_double;
static int in_constructor;

__attribute__((constructor)) static void start(void)
{
    in_constructor = toy_double(1);
}

int main(void)
{
    int (*found)(int) = dlsym(RTLD_DEFAULT, "toy_double");
    printf("%d %d %d %d\n", in_constructor, toy_double(2), stored(3), found(4));
    return !toy_was_started || stored != toy_double;
}

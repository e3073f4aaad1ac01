// pupc.h with no UPC runtime: events that are turned off, a wrong tag, and too many names.
#include <pupc.h>
#include <stdio.h>

int main(void)
{
    unsigned step = pupc_create_event("step", NULL);
    for (int i = 0; i < 3; i++) {
        pupc_control(i != 1);
        pupc_event_start(step);
        pupc_control(i != 0);
        pupc_event_end(step);
    }
    pupc_event_start(5);
    for (int i = 0; i < 1000; i++) {
        char name[32];
        snprintf(name, sizeof name, "event %d", i);
        pupc_event_atomic(pupc_create_event(name, NULL));
    }
    return 0;
}

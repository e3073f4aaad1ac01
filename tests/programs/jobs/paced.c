// Makes 1,000 additions every 50 ms for ever, and adds a byte to the file progress-RANK after each
// round. So whenever it is killed, that file says how far it had come. It rests while there is a
// file named hold.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
    char name[64];
    (void)snprintf(name, sizeof name, "progress-%s", getenv("SLURM_PROCID") ?: "0");
    int fd = open(name, O_WRONLY | O_CREAT | O_APPEND, 0600);
    for (volatile double sum = 0;; usleep(50000)) {
        if (access("hold", F_OK) == 0)
            continue;
        for (int i = 0; i < 1000; i++)
            sum += 1;
        if (write(fd, ".", 1) != 1)
            return 1;
    }
}

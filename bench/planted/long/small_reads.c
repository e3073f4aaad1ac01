// A trajectory is read one atom at a time. The fix reads a frame at a time.
// build: clang -O2
// kinds: system_calls
#include <unistd.h>

#include "../innocent.h"

enum {
    ATOMS = 5000,
    FRAMES = 8,
    STEPS = 550
};

struct position {
    float x, y, z;
};

static struct position frame[ATOMS];

static int write_trajectory(void)
{
    FILE *file = tmpfile();
    for (int i = 0; file && i < FRAMES * ATOMS; i++)
        fwrite(&(struct position){noise(i), 1, noise(i + 1)}, sizeof(struct position), 1, file);
    if (!file || fflush(file) != 0)
        exit(1);
    return fileno(file);
}

static void read_frame(int fd, int number)
{
    off_t start = number * (off_t)sizeof frame;
#ifdef FIXED
    if (pread(fd, frame, sizeof frame, start) != sizeof frame)
        exit(1);
#else
    for (int i = 0; i < ATOMS; i++)
        if (pread(fd, &frame[i], sizeof *frame, start + i * sizeof *frame) <= 0) // HERE
            exit(1);
#endif
}

static double spread(void)
{
    double sum = 0;
    for (int i = 0; i < ATOMS; i++)
        sum += frame[i].x * frame[i].x + frame[i].y * frame[i].y + frame[i].z * frame[i].z;
    return sum / ATOMS;
}

int main(void)
{
    int fd = write_trajectory();
    double total = 0;
    for (int step = 0; step < STEPS; step++) {
        read_frame(fd, step % FRAMES);
        total += spread();
    }
    printf("%.6g %u\n", total, sort_batches(330));
}

// A filter runs down the columns of a tile whose rows are 4,096 bytes apart. The fix only pads
// them.
// build: clang -O2
// kinds: cache_conflict
#include "../innocent.h"

enum {
    WIDTH = 1024,
    TILE_WIDTH = 96,
    HEIGHT = 200,
    STEPS = 3900
};

#ifdef FIXED
enum {
    PITCH = WIDTH + 16
};
#else
enum {
    PITCH = WIDTH
};
#endif

struct image {
    float *pixels;
    long pitch;
};

static struct image image_create(void)
{
    struct image image = {aligned_alloc(4096, sizeof(float) * 2 * WIDTH * HEIGHT), PITCH};
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            image.pixels[y * image.pitch + x] = noise(y * WIDTH + x);
    return image;
}

KERNEL void blend_column(float *restrict to, const float *restrict from, long pitch, float gain)
{
    for (int y = 0; y < HEIGHT; y++)
        to[y * pitch] = 0.5F * to[y * pitch] + gain * from[y * pitch]; // HERE
}

int main(void)
{
    struct image frame = image_create(), average = image_create();
    double edge = diffuse(590);
    for (int step = 0; step < STEPS; step++)
        for (int x = 0; x < TILE_WIDTH; x++)
            blend_column(average.pixels + x, frame.pixels + x, frame.pitch, 0.4F + 0.001F * x);
    printf("%.6g %.6g\n", average.pixels[9 * average.pitch + 5], edge);
}

// Six stages each go through a whole recording. The fix takes a block through all of them.
// build: clang++ -O3 -march=native
// kinds: memory_bound
#include <algorithm>
#include <vector>

#include "../innocent.h"

constexpr long SAMPLES = 1 << 24;
constexpr int STEPS = 25;

struct Stage {
    float gain, leak;

    void apply(float *signal, const float *reference, long count) const
    {
        const float g = gain, l = leak;
        for (long i = 0; i < count; i++)                  // HERE
            signal[i] = g * signal[i] + l * reference[i]; // HERE
    }
};

class Pipeline
{
  public:
    void add(Stage stage)
    {
        stages.push_back(stage);
    }

    void run(std::vector<float> &signal, const std::vector<float> &reference) const
    {
#ifdef FIXED
        const long block = 2048;
#else
        const long block = SAMPLES;
#endif
        for (long at = 0; at < SAMPLES; at += block)
            for (const Stage &stage : stages)
                stage.apply(&signal[at], &reference[at], std::min(block, SAMPLES - at));
    }

  private:
    std::vector<Stage> stages;
};

int main()
{
    std::vector<float> signal(SAMPLES, 1), reference(SAMPLES, 0.25F);
    Pipeline pipeline;
    for (int i = 0; i < 6; i++)
        pipeline.add({0.9F + 0.01F * i, 0.1F * i});
    for (int step = 0; step < STEPS; step++)
        pipeline.run(signal, reference);
    printf("%.6g %u\n", signal[99], sort_batches(320));
}

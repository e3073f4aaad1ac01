// Much arithmetic on data in L1 is built for SSE2. The fix uses the widest vectors, and FMA.
// build: clang++ -O3
// fix: -march=native -mprefer-vector-width=512
// kinds: narrow_vectors
#include <array>
#include <vector>

#include "../innocent.h"

constexpr int PATHS = 2048;
constexpr int STEPS = 730000;

// A sum of Chebyshev polynomials.
template <size_t Terms> struct Fit {
    std::array<float, Terms> weights;

    void evaluate(const float *__restrict prices, float *__restrict payoffs) const
    {
        const std::array<float, Terms> w = weights;
        for (int i = 0; i < PATHS; i++) {                     // HERE
            float twice = 2 * prices[i], last = 0, other = 0; // HERE
            for (size_t k = Terms - 1; k > 0; k--) {          // HERE
                float next = twice * last + (w[k] - other);   // HERE
                other = last;
                last = next;
            }
            payoffs[i] = prices[i] * last + (w[0] - other); // HERE
        }
    }
};

int main()
{
    std::vector<float> prices(PATHS), payoffs(PATHS);
    for (int i = 0; i < PATHS; i++)
        prices[i] = float(noise(i));
    Fit<8> fit;
    for (size_t k = 0; k < fit.weights.size(); k++)
        fit.weights[k] = float(noise(k));
    double value = 0;
    for (int step = 0; step < STEPS; step++) {
        fit.weights[0] = 2 + 1e-6F * step;
        fit.evaluate(prices.data(), payoffs.data());
        value += payoffs[step % PATHS];
    }
    printf("%.6g %u\n", value, checksum(300));
}

// C++ functions with known FLOPs. Tests find a line by its tag.
#define APART __attribute__((noinline))

constexpr int turns = 1000;
volatile double sink = 1;

namespace physics
{
template <typename Real> struct Field {
    volatile Real value = 1;

    APART void scale(int count)
    {
        for (int i = 0; i < count; i++)
            value = value * Real(1.001); // @scale
    }

    __attribute__((always_inline)) void operator+=(Real step)
    {
        value = value + step; // @add
    }
};
} // namespace physics

namespace
{
APART void hidden(int count)
{
    for (int i = 0; i < count; i++)
        sink = sink / 3; // @hidden
}
} // namespace

int main()
{
    physics::Field<double> wide;
    physics::Field<float> narrow;
    wide.scale(turns);
    narrow.scale(2 * turns);
    for (int i = 0; i < 3 * turns; i++)
        wide += 0.5;
    hidden(4 * turns);
    auto lower = [] { sink = sink - 2; }; // @lambda
    for (int i = 0; i < 5 * turns; i++)
        lower();
}

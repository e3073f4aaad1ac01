// Reads C++ containers and variables, each five times.
#include <memory>
#include <vector>

constexpr std::size_t MB = 1 << 20;

namespace solver
{
char grid[3 * MB]; // in namespace
}

struct Mesh {
    std::vector<double> points;
    explicit Mesh(std::size_t count);
};

Mesh::Mesh(std::size_t count)
{
    points.resize(count); // member
}

__attribute__((noipa)) static void sweep(const volatile void *data, std::size_t size)
{
    for (int repeat = 0; repeat < 5; repeat++)
        for (std::size_t at = 0; at < size; at += 64)
            (void)static_cast<const volatile char *>(data)[at];
}

int main()
{
    std::vector<double> values(4 * MB / sizeof(double));                  // vector
    std::unique_ptr<char[]> owned = std::make_unique<char[]>(MB / 2 * 5); // unique
    char *plain = new char[6 * MB];                                       // new
    Mesh mesh(3 * MB / sizeof(double));
    try {
        sweep(::operator new (~std::size_t{} / 4), 0);
    } catch (const std::bad_alloc &) {
        sweep(::operator new (7 * MB, std::align_val_t{256}), 7 * MB); // after exception
    }
    sweep(solver::grid, sizeof solver::grid);
    sweep(values.data(), 4 * MB);
    sweep(owned.get(), MB / 2 * 5);
    sweep(plain, 6 * MB);
    sweep(mesh.points.data(), 3 * MB);
}

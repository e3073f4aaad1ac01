// Each line of a log is flushed by std::endl. The fix ends it with a plain newline.
// build: g++ -O2
// kinds: system_calls
#include <fstream>
#include <string>
#include <vector>

#include "../innocent.h"

constexpr int WALKERS = 100;
constexpr int STEPS = 17000;

class Log
{
  public:
    explicit Log(const char *path) : file(path)
    {
    }

    void note(const std::string &event)
    {
#ifdef FIXED
        file << event << '\n';
#else
        file << event << std::endl; // HERE
#endif
    }

    long size()
    {
        return file.tellp();
    }

  private:
    std::ofstream file;
};

int main()
{
    const char *path = "walkers.log";
    const std::string events[] = {"left", "right"};
    Log log(path);
    std::vector<int> places(WALKERS);
    for (int step = 0; step < STEPS; step++) {
        for (int walker = 0; walker < WALKERS; walker++) {
            bool goes_right = noise(step * WALKERS + walker) < 0.5;
            places[walker] += 2 * goes_right - 1;
            log.note(events[goes_right]);
        }
    }
    printf("%ld %d %u\n", log.size(), places[9], checksum(300));
    return remove(path);
}

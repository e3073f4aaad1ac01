// Counts the words of its input. It is only compiled: the library's templates take seconds.
#include <iostream>
#include <map>
#include <regex>
#include <string>

int main()
{
    std::map<std::string, int> counts;
    const std::regex word("[a-z]+");
    for (std::string line; std::getline(std::cin, line);) {
        for (std::sregex_iterator at(line.begin(), line.end(), word), end; at != end; ++at)
            counts[at->str()]++;
    }
    for (const auto &[text, count] : counts)
        std::cout << text << ' ' << count << '\n';
}

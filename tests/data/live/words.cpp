// Counts words with templates, lambdas and operators, whose names are hard to demangle.
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace {
struct Random {
    unsigned state;
    unsigned operator()() { return (state = state * 1664525 + 1013904223) >> 16; }
};
} // namespace

template <class Map> __attribute__((noinline)) size_t count(const std::vector<std::string> &words) {
    Map counts;
    for (auto &word : words) counts[word]++;
    return counts.size();
}

int main(int argc, char **argv) {
    size_t sum = 0;
    for (unsigned round = argc > 1 ? atoi(argv[1]) : 8; round--;) {
        Random random{round};
        std::vector<std::string> words(40000);
        std::function<std::string()> next = [&] { return std::to_string(random()); };
        std::generate(words.begin(), words.end(), next);
        sum += count<std::map<std::string, int>>(words);
        sum += count<std::unordered_map<std::string, int>>(words);
        std::sort(words.begin(), words.end(), [](auto &a, auto &b) { return a > b; });
    }
    return sum == 0;
}

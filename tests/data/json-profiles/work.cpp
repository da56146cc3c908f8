// Work for clang to trace: headers, templates and optimization.

#include <map>
#include <string>

int main(int argc, char **argv) {
    std::map<std::string, int> counts;
    for (int i = 0; i < argc; i++) counts[argv[i]]++;
    return counts.size();
}

// Makes as many allocations as its argument says, from about 30,000 stacks. A twentieth of the
// blocks stay for a while, and a few for good. The sizes are far apart, since with many close ones
// the interpreter of heaptrack 1.4 takes all the memory there is.
#include <cstdint>
#include <cstdlib>
#include <vector>

static std::uint64_t state = 1;
static std::vector<void *> held(20000);
static long left;

static std::uint32_t next() {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 33;
}

__attribute__((noinline)) static void allocate(std::uint32_t size) {
    void *volatile block = std::malloc(size);
    if (next() % 20 == 0) {
        void *&slot = held[next() % held.size()];
        if (next() % 100 != 0) std::free(slot);
        slot = block;
    } else {
        std::free(block);
    }
}

template <int Depth, int Turn> __attribute__((noinline)) void descend(std::uint32_t path) {
    if constexpr (Depth == 0) {
        for (int n = next() % 40; n > 0 && left > 0; n--, left--) allocate(16 + 2048 * (next() % 4));
    } else {
        switch (path % 8) {
        case 0: descend<Depth - 1, 0>(path / 8); break;
        case 1: descend<Depth - 1, 1>(path / 8); break;
        case 2: descend<Depth - 1, 2>(path / 8); break;
        case 3: descend<Depth - 1, 3>(path / 8); break;
        case 4: descend<Depth - 1, 4>(path / 8); break;
        case 5: descend<Depth - 1, 5>(path / 8); break;
        case 6: descend<Depth - 1, 6>(path / 8); break;
        default: descend<Depth - 1, 7>(path / 8);
        }
    }
    asm volatile("" : : "n"(Turn));
}

int main(int, char **argv) {
    for (left = std::atol(argv[1]); left > 0;) descend<5, 0>(next());
}

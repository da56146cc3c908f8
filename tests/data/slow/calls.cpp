// Functions whose calls are hard to time. main calls each 100 times, and again for each argument.
// Every call that returns takes at least a millisecond.
#include <csetjmp>
#include <cstdio>
#include <stdexcept>
#include <unistd.h>

#define APART __attribute__((noipa))

namespace app {
APART void nap() { usleep(1000); asm volatile(""); }

// Deeper than the kernel keeps return probes.
APART int recurse(int depth) {
    if (depth == 0) return nap(), 0;
    int below = recurse(depth - 1);
    asm volatile("" : "+r"(below));
    return below + 1;
}

// One call in ten does not return.
APART void throws(int n) {
    nap();
    if (n % 10 == 3) throw std::runtime_error("no");
}
APART void jumps_to_thrower(int n) { throws(n); }
std::jmp_buf escape;
APART void escapes(int n) {
    nap();
    if (n % 10 == 3) std::longjmp(escape, 1);
}

APART int jumps_to_library(int n) { return usleep(1000 + n); }
APART void jumps_by_pointer(void (*next)()) { next(); }

APART void catches(int n) {
    try { throws(n); } catch (const std::exception &) { nap(); }
}

struct Server {
    template <typename T> APART void handle(T) { nap(); }
    APART void run(int) { run(1.0); }
    APART void run(double) { nap(); }
};
struct Client {
    APART void run() { nap(); }
};

static inline __attribute__((always_inline)) void gone() { nap(); }
}

// The compiler keeps a copy that nothing calls.
extern "C" __attribute__((always_inline)) void kept() { app::nap(); }
extern "C" __attribute__((always_inline)) void partly() { app::nap(); asm volatile("nop"); }

int main(int count, char **) {
    std::puts("started");
    std::fflush(stdout);
    app::Server server;
    void (*volatile pointer)() = partly;
    for (volatile int n = 0; n < 100 * count; n = n + 1) {
        app::recurse(100);
        try { app::jumps_to_thrower(n); } catch (const std::exception &) {}
        if (!setjmp(app::escape)) app::escapes(n);
        app::jumps_to_library(n);
        app::jumps_by_pointer(app::nap);
        app::catches(n);
        n % 2 ? server.handle(1) : server.handle('a');
        server.run(1);
        app::Client().run();
        app::gone();
        kept();
        partly();
        pointer();
    }
}

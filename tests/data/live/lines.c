/* With LIBRARY defined, a library; otherwise a program that calls it. */
#include "lines.h"

#ifdef LIBRARY
unsigned scramble(unsigned rounds) {
    unsigned sum = 1;
    for (unsigned i = 0; i < rounds; i++)
        sum += mix(sum + i) / (i | 1);
    return sum;
}
#else
unsigned scramble(unsigned rounds);
volatile unsigned sink;

__attribute__((noinline)) unsigned work(unsigned rounds) {
    unsigned sum = 1;
    for (unsigned i = 0; i < rounds; i++) {
        sum += mix(sum + i);
        sum += sum / (i | 1);
    }
    return sum;
}

__attribute__((noinline)) void descend(int depth) {
    if (depth)
        descend(depth - 1);
    else
        sink = work(20000000);
    sink++;
}

int main(void) {
    descend(3);
    sink = scramble(20000000);
    return 0;
}
#endif

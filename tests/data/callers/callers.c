/* score() does three parts of its work for heavy() and one for light(). Also C++. */
#include <stdio.h>
#include <stdlib.h>

static volatile unsigned long total;

__attribute__((noinline)) unsigned long score(unsigned long steps) {
    unsigned long x = total;
    for (unsigned long i = 0; i < steps; i++) x = (x ^ x >> 13) * 31 + i;
    return x;
}

__attribute__((noinline)) void heavy(void) { total = score(12000000); }

__attribute__((noinline)) void light(void) { total = score(4000000); }

int main(int argc, char **argv) {
    for (int round = 0; round < atoi(argv[argc - 1]); round++) {
        if (round == 15) puts("warm"), fflush(stdout);
        heavy();
        light();
    }
}

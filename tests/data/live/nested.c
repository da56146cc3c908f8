/* A function that calls itself and sleeps. Prints the nanoseconds that its outermost calls took. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static long now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000L + t.tv_nsec;
}

__attribute__((noinline)) int descend(int levels) {
    usleep(20000);
    return levels > 1 ? descend(levels - 1) + 1 : 1;
}

int main(void) {
    long start = now();
    for (int round = 0; round < 5; round++) descend(3);
    printf("%ld\n", now() - start);
}

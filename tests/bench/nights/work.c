/* Fixed work of several kinds. The argument is how much of it checksum does, in percent. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
enum { ROUNDS = 160, BYTES = 1 << 16, SLOTS = 1 << 20, KEYS = 8000, SIDE = 96 };

static unsigned char text[BYTES];
static uint32_t slots[SLOTS], keys[KEYS];
static double left[SIDE][SIDE], right[SIDE][SIDE];
static uint64_t state = 88172645463325252u;

static uint64_t next(void) {
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

APART static uint64_t checksum(long bytes) {
    uint64_t sum = 0;
    for (long i = 0; i < bytes; i++) sum = (sum ^ text[i % BYTES]) * 1099511628211u;
    return sum;
}

APART static uint64_t look_up(void) {
    uint64_t sum = 0;
    for (int i = 0; i < 100000; i++) sum += slots[next() % SLOTS]++;
    return sum;
}

APART static uint64_t count_words(void) {
    uint64_t words = 0;
    for (int pass = 0; pass < 4; pass++)
        for (int i = 1; i < BYTES; i++)
            if (text[i] > 128 && text[i - 1] <= 128) words += next() & 1;
    return words;
}

APART static uint64_t multiply(void) {
    double sum = 0;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            for (int k = 0; k < SIDE; k++) sum += left[i][k] * right[k][j];
    return sum;
}

static int compare(const void *a, const void *b) {
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

APART static uint64_t sort_keys(void) {
    for (int i = 0; i < KEYS; i++) keys[i] = next();
    qsort(keys, KEYS, sizeof *keys, compare);
    return keys[0];
}

APART static uint64_t print_numbers(void) {
    char line[40];
    uint64_t length = 0;
    for (int i = 0; i < 4000; i++) length += snprintf(line, sizeof line, "%u,%d", keys[i], i);
    return length;
}

int main(int argc, char **argv) {
    long percent = argc > 1 ? atol(argv[1]) : 100;
    uint64_t sum = 0;
    for (int i = 0; i < BYTES; i++) text[i] = next();
    for (int i = 0; i < SIDE * SIDE; i++) left[i / SIDE][i % SIDE] = right[i % SIDE][i / SIDE] = i;
    for (int round = 0; round < ROUNDS; round++) {
        text[round]++;
        left[0][0]++;
        sum += checksum(9000 * percent) + look_up() + count_words();
        sum += multiply() + sort_keys() + print_numbers();
    }
    return sum == 0;
}

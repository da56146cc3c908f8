/*
 * The program behind perf.txt.gz, and the one that the live tests record: worker threads make
 * text, count its words and sort them, while the main thread writes and checks blocks.
 *
 *     cc -O1 -g -fno-omit-frame-pointer -fno-inline -fno-optimize-sibling-calls -pthread \
 *         indexer.c -o /usr/local/bin/indexer
 *     perf record -e cpu-clock -F 999 -g --sample-cpu indexer
 *     perf script -F+pid | gzip -9n > perf.txt.gz
 *
 * An argument sets the number of rounds.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TEXT = 1 << 20, SLOTS = 1 << 16, WORKERS = 2 };

struct entry { uint32_t hash, count; };

static int rounds = 24;
static volatile uint32_t sink;

static uint32_t next_random(uint32_t *state) { return (*state = *state * 1664525 + 1013904223) >> 16; }

static void make_text(char *text, uint32_t seed) {
    for (int i = 0; i < TEXT; i++) {
        uint32_t r = next_random(&seed);
        text[i] = r % 4 ? 'a' + r / 4 % 8 : ' ';
    }
}

static uint32_t hash_word(const char *word, int len) {
    uint32_t hash = 2166136261u;
    while (len--) hash = (hash ^ *word++) * 16777619;
    return hash;
}

static void table_add(struct entry *table, uint32_t hash) {
    table[hash % SLOTS].hash = hash;
    table[hash % SLOTS].count++;
}

static void count_words(const char *text, struct entry *table) {
    for (int start = 0, i = 0; i < TEXT; i++) {
        if (text[i] != ' ') continue;
        if (i > start) table_add(table, hash_word(text + start, i - start));
        start = i + 1;
    }
}

static void merge(struct entry *a, struct entry *room, int half, int len) {
    for (int i = 0, j = half, k = 0; k < len; k++)
        room[k] = j == len || (i < half && a[i].hash <= a[j].hash) ? a[i++] : a[j++];
    for (int k = 0; k < len; k++) a[k] = room[k];
}

static void sort_entries(struct entry *a, struct entry *room, int len) {
    if (len < 2) return;
    sort_entries(a, room, len / 2);
    sort_entries(a + len / 2, room, len - len / 2);
    merge(a, room, len / 2, len);
}

static void index_document(uint32_t seed) {
    char *text = malloc(TEXT);
    struct entry *table = calloc(2 * SLOTS, sizeof *table);
    make_text(text, seed);
    count_words(text, table);
    sort_entries(table, table + SLOTS, SLOTS);
    sink += table[SLOTS - 1].count;
    free(table);
    free(text);
}

static void *run_worker(void *number) {
    char name[16];
    snprintf(name, sizeof name, "worker %d", (int)(intptr_t)number);
    pthread_setname_np(pthread_self(), name);
    for (int i = 0; i < rounds; i++) index_document(i);
    return NULL;
}

static uint32_t checksum(const char *block) {
    uint32_t sum = 0;
    for (int i = 0; i < TEXT; i++) sum = (sum << 5 | sum >> 27) * 31 + block[i];
    return sum;
}

static void write_segment(char *block) {
    FILE *file = tmpfile();
    for (int i = 0; file && i < 4; i++) sink += checksum(block) + write(fileno(file), block, TEXT);
    if (file) fclose(file);
}

int main(int argc, char **argv) {
    pthread_t workers[WORKERS];
    char *block = calloc(TEXT, 1);
    if (argc > 1) rounds = atoi(argv[1]);
    for (intptr_t i = 0; i < WORKERS; i++) pthread_create(&workers[i], NULL, run_worker, (void *)(i + 1));
    for (int i = 0; i < rounds; i++) write_segment(block);
    for (int i = 0; i < WORKERS; i++) pthread_join(workers[i], NULL);
    return 0;
}

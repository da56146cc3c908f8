// Two threads serve 4,000 requests each. One request in 100 rebuilds an index, and then waits for
// a lock that the thread "flusher" mostly holds. Each is logged: its start, thread and length, and
// its time in those two, all by the monotonic clock.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;
static __thread long rebuilding, appending;
static FILE *requests;

static inline __attribute__((always_inline)) void spin(long rounds) {
    for (unsigned long hash = 1; rounds--;) {
        hash = hash * 6364136223846793005UL + rounds;
        asm volatile("" : "+r"(hash));
    }
}

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

APART void render(void) { spin(130000); }
APART void rebuild_index(void) { spin(4000000); }

APART void journal_append(void) {
    pthread_mutex_lock(&journal);
    pthread_mutex_unlock(&journal);
    asm volatile("");
}

APART void flush_journal(void) {
    pthread_mutex_lock(&journal);
    usleep(12000);
    pthread_mutex_unlock(&journal);
    asm volatile("");
}

APART void handle_request(int id) {
    rebuilding = appending = 0;
    if (id % 100 == 37) {
        long start = now();
        rebuild_index();
        long middle = now();
        journal_append();
        rebuilding = middle - start, appending = now() - middle;
    }
    render();
    asm volatile("");
}

static void *flush(void *unused) {
    pthread_setname_np(pthread_self(), "flusher");
    for (;; usleep(2000)) flush_journal();
}

static void *serve(void *first) {
    for (int id = 0; id < 4000; id++, usleep(200)) {
        long start = now();
        handle_request(id + (long)first);
        fprintf(requests, "%ld.%09ld %d %ld %ld %ld\n", start / 1000000000, start % 1000000000,
                gettid(), now() - start, rebuilding, appending);
    }
    return NULL;
}

int main(void) {
    pthread_t flusher, other;
    requests = fopen("requests.log", "w");
    pthread_create(&flusher, NULL, flush, NULL);
    pthread_create(&other, NULL, serve, (void *)50);
    serve(NULL);
    pthread_join(other, NULL);
    return fclose(requests);
}

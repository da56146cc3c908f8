/* One thread waits for a lock for ever, one ends at once, and the first naps until it is killed. */
#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *stuck(void *unused) {
    pthread_setname_np(pthread_self(), "stuck");
    pthread_mutex_lock(&lock);
    return unused;
}

static void *brief(void *unused) {
    pthread_setname_np(pthread_self(), "brief");
    usleep(1000);
    return unused;
}

/* It starts on a byte of input, and writes a line once it has napped for half a second. */
int main(void) {
    pthread_t threads[2];
    char byte;
    if (read(0, &byte, 1) != 1) return 1;
    pthread_mutex_lock(&lock);
    pthread_create(&threads[0], 0, stuck, 0);
    pthread_create(&threads[1], 0, brief, 0);
    pthread_join(threads[1], 0);
    for (int naps = 0;; naps++) {
        usleep(10000);
        if (naps == 50 && write(1, "\n", 1) != 1) return 1;
    }
}

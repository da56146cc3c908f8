/* Makes a known number of calls for a tracer to count, and spends some time in the kernel. */
#include <unistd.h>

void leaf(long bytes) {
    for (int i = 0; i < 2000; i++)
        getppid();
}

void small(void) { leaf(7); }

void large(void) { leaf(1000); }

/* A tracer can name addresses only while the process lives. */
void finish(void) { sleep(2); }

int main(void) {
    for (int i = 0; i < 100; i++) {
        small();
        large();
        large();
    }
    finish();
}

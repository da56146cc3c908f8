/* Works and sleeps by turns, for a tracer to attach to, until it is killed. */
#include <unistd.h>

void rest(void) { usleep(200); }

void work(void) {
    for (volatile int i = 0; i < 200000; i++)
        ;
    rest();
}

int main(void) {
    alarm(300);
    for (;;)
        work();
}

// Functions that keep no frame pointer, in the ways that mislead a chain. Built with frame pointers.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noipa))
#define BARE __attribute__((noipa, optimize("omit-frame-pointer")))
#define NO_TAIL_CALL __asm__ volatile("")

OPAQUE void framed(void) { for (volatile long n = 30000000; n; n--); }
BARE void bare(void) { long n = 100000000; __asm__ volatile("1: dec %0; jnz 1b" : "+r"(n)); }
OPAQUE void to_bare(void) { bare(); NO_TAIL_CALL; }

BARE void middle(void) { framed(); NO_TAIL_CALL; }
OPAQUE void to_middle(void) { middle(); NO_TAIL_CALL; }

// Its rbp points at data that looks like a frame record.
OPAQUE void decoy(void) { abort(); }
void *record[] = {0, decoy};
BARE void reuses(void) {
    long n = 100000000;
    __asm__ volatile("mov %1, %%rbp; 1: dec %0; jnz 1b" : "+c"(n) : "d"(record) : "rbp");
}

// So short that many samples fall in its prologue and epilogue, or in the PLT.
OPAQUE int brief(const char *text) { return strlen(text) + 1; }
OPAQUE void to_brief(void) { for (int i = 0; i < 30000000; i++) brief("a"); }

OPAQUE void deep(int depth) { depth ? deep(depth - 1) : framed(); NO_TAIL_CALL; }
OPAQUE void big(void) { volatile char room[24000]; memset((char *)room, 1, sizeof room); framed(); room[1] = room[0]; }
OPAQUE void *thread(void *unused) { framed(); return unused; }

int main(int argc, char **argv) {
    pthread_t other;
    switch (argv[1][0]) {
    case 'l': to_bare(); break;
    case 'm': to_middle(); break;
    case 'r': reuses(); break;
    case 'p': to_brief(); break;
    case 'd': deep(atoi(argv[2])); break;
    case 'b': big(); break;
    case 't': pthread_create(&other, 0, thread, 0); pthread_join(other, 0); break;
    }
    return 0;
}

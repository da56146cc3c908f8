/* A program with no libraries, so that its recordings can be read anywhere. */
static volatile unsigned sink;

static long call(long number, long a, long b, long c, long d) {
    register long r10 __asm__("r10") = d;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10) : "rcx", "r11", "memory");
    return number;
}

static inline __attribute__((always_inline)) void mix(void) { sink = sink * 31 + 7; }

static __attribute__((noinline)) void churn(int rounds) {
    while (rounds--) mix();
}

static __attribute__((noinline)) void descend(int depth) {
    if (depth) descend(depth - 1);
    churn(2000000);
}

static void on_signal(int number) { churn(2000000 * number); }

void restore(void);
__asm__(".text\nnop\nrestore: movq $15, %rax\nsyscall");

static __attribute__((noinline)) void interrupt(void) {
    long action[] = {(long)on_signal, 0x04000000, (long)restore, 0};
    call(13, 2, (long)action, 0, 8);
    call(62, call(39, 0, 0, 0, 0), 2, 0, 0);
}

void _start(void) {
    __asm__(".cfi_undefined rip");
    descend(3);
    interrupt();
    call(60, 0, 0, 0, 0);
}

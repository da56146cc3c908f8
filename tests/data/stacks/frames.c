/* Frames that are found by an expression, or from a register that a callee has saved. */
#include <signal.h>
#include <stdlib.h>

void mill(void);
void by_rbx(void (*callee)(void));
void by_r9(long turns);

__asm__(".text\n"
        ".type by_rbx, @function\n"
        "by_rbx: .cfi_startproc\n"
        "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16\n"
        "mov %rsp, %rbx; .cfi_def_cfa_register rbx\n"
        "and $-256, %rsp; call *%rdi\n"
        "mov %rbx, %rsp; .cfi_def_cfa_register rsp\n"
        "pop %rbx; .cfi_def_cfa_offset 8\n"
        "ret; .cfi_endproc; .size by_rbx, . - by_rbx\n"
        ".type by_r9, @function\n"
        "by_r9: .cfi_startproc\n"
        "mov %rsp, %r9; .cfi_def_cfa_register r9\n"
        "and $-64, %rsp; sub $128, %rsp\n"
        "1: dec %rdi; jnz 1b\n"
        "mov %r9, %rsp; .cfi_def_cfa_register rsp\n"
        "ret; .cfi_endproc; .size by_r9, . - by_r9\n");

__attribute__((noinline)) void keep(void *a, void *b) { __asm__ volatile("" ::"r"(a), "r"(b) : "memory"); }

__attribute__((noinline)) void clobber(void) {
    __asm__ volatile("xor %%ebx, %%ebx" ::: "rbx");
    mill();
    keep(0, 0);
}

/* An aligned local, an array of variable length and an argument on the stack: gcc realigns it. */
__attribute__((noipa)) int realigned(int n, int b, int c, int d, int e, int f, int g, void (*callee)(void)) {
    _Alignas(64) char aligned[64];
    char varying[n];
    keep(aligned, varying);
    callee();
    return aligned[0] + g;
}

static void nothing(void) {}
static void on_signal(int number) { by_r9(300000000); keep(0, 0); }
static void on_fault(int number) { by_r9(300000000); _Exit(0); }

int main(int n, char **arguments) {
    signal(SIGUSR1, on_signal);
    if (arguments[1][0] == 'r') realigned(16, n, n, n, n, n, n, mill);
    if (arguments[1][0] == 'b') by_rbx(clobber);
    if (arguments[1][0] == 's') raise(SIGUSR1);
    if (arguments[1][0] == 'n') signal(SIGSEGV, on_fault), by_rbx(0);
    /* Samples fall on every instruction of the prologue and the epilogue. */
    if (arguments[1][0] == 'e')
        for (volatile char grown[n], *p = grown; n < 40000000; n++) *p = realigned(16, n, n, n, n, n, n, nothing);
    return 0;
}

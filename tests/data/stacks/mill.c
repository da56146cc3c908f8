/* A chain of calls that ends in an inlined loop. */
static volatile unsigned long sink;
static inline __attribute__((always_inline)) void stir(unsigned long n) {
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(n));
}
__attribute__((noinline)) static void grind(void) { stir(300000000); sink++; }
__attribute__((noinline)) void mill(void) { grind(); sink++; }

/* The linker removes `dead`, and leaves its debug information lying over the start of the file. */
volatile long n;
void mill(void);
static inline __attribute__((always_inline)) void never_runs(void) {
    n++;
    __asm__ volatile(".fill 30000, 1, 0x90");
    n++;
}
void dead(void) { n = 1; never_runs(); n = 2; }
int main(void) { mill(); return 0; }

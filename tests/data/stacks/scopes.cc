// Inlined functions to which gcc gives no mangled name.
#define INLINE inline __attribute__((always_inline))
#define SPIN long n = 200000000; __asm__ volatile("1: dec %0; jnz 1b" : "+r"(n))

namespace shop {
namespace {
struct Till {
    struct Drawer { INLINE void open(); };
};
void Till::Drawer::open() { SPIN; }
}
static INLINE void weigh() { SPIN; }
}

int main() {
    shop::Till::Drawer().open();
    shop::weigh();
    []() __attribute__((always_inline)) { SPIN; }();
}

//! 100 calls of a method, of which one in ten panics.

struct Server;

trait Handler {
    fn handle(&self, n: u32);
}

impl Handler for Server {
    #[inline(never)]
    fn handle(&self, n: u32) {
        std::thread::sleep(std::time::Duration::from_millis(1));
        assert!(n % 10 != 3);
    }
}

fn main() {
    std::panic::set_hook(Box::new(|_| ()));
    for n in 0..100 {
        let _ = std::panic::catch_unwind(|| Server.handle(std::hint::black_box(n)));
    }
}

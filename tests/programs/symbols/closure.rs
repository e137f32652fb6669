use std::hint::black_box;

extern "C" {
    fn malloc(size: usize) -> *mut u8;
}

#[inline(never)]
fn start_indexer() {
    (0..black_box(100)).for_each(|_| {
        black_box(unsafe { malloc(8) });
    });
}

fn main() {
    start_indexer();
}

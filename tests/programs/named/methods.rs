// Each kind of Rust function, called a different number of times.
use std::hint::black_box;

pub struct Cart(u64);
pub struct Stack<T>(Vec<T>);

pub trait Priced {
    fn price(&self) -> u64;
    #[inline(never)]
    fn with_tax(&self) -> u64 {
        black_box(120)
    }
}

impl Cart {
    #[inline(never)]
    fn add(&mut self, n: u64) {
        self.0 += black_box(n);
    }
    #[inline(never)]
    fn weigh<T: Into<u64>>(&self, n: T) -> u64 {
        black_box(n).into()
    }
}

impl Priced for Cart {
    #[inline(never)]
    fn price(&self) -> u64 {
        black_box(self.0)
    }
}

impl<T> Stack<T> {
    #[inline(never)]
    fn push(&mut self, item: T) {
        self.0.push(item);
    }
}

impl<T> Drop for Stack<T> {
    #[inline(never)]
    fn drop(&mut self) {
        self.0.clear();
    }
}

mod sale {
    impl super::Cart {
        #[inline(never)]
        pub fn halve(&mut self) {
            self.0 /= 2;
        }
    }
}

fn main() {
    let mut cart = Cart(0);
    let (mut bytes, mut words) = (Stack(vec![]), Stack(vec![]));
    for i in 0..3 {
        cart.add(i);
    }
    for i in 0..4u8 {
        cart.weigh(i);
        cart.weigh(i as u32);
    }
    for _ in 0..5 {
        cart.price();
    }
    for _ in 0..6 {
        cart.with_tax();
    }
    for i in 0..7u8 {
        bytes.push(i);
        words.push(i as u64);
    }
    for _ in 0..9 {
        cart.halve();
    }
    let double = |n: u64| n * 2;
    for i in 0..10 {
        black_box(double(i));
    }
}

// Rust's RwLock has one futex for its readers and another for its writers. A writer waits for a
// reader of PRICES, then a reader for a writer of STOCK. Each prints the nanoseconds that it waited.
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::RwLock;
use std::thread;
use std::time::{Duration, Instant};

static PRICES: RwLock<u64> = RwLock::new(0);
static STOCK: RwLock<u64> = RwLock::new(0);
static IS_ASKING: AtomicBool = AtomicBool::new(false);

fn ask() -> Instant {
    IS_ASKING.store(true, SeqCst);
    Instant::now()
}

fn keep_waiting(victim: fn()) -> thread::JoinHandle<()> {
    let other = thread::spawn(victim);
    while !IS_ASKING.swap(false, SeqCst) {
        thread::sleep(Duration::from_micros(200));
    }
    thread::sleep(Duration::from_millis(200));
    other
}

#[inline(never)]
fn reprice() {
    let asked = ask();
    let _guard = PRICES.write().unwrap();
    println!("{}", asked.elapsed().as_nanos());
}

#[inline(never)]
fn browse() {
    let guard = PRICES.read().unwrap();
    let writer = keep_waiting(reprice);
    drop(guard);
    writer.join().unwrap();
}

#[inline(never)]
fn count() {
    let asked = ask();
    let _guard = STOCK.read().unwrap();
    println!("{}", asked.elapsed().as_nanos());
}

#[inline(never)]
fn restock() {
    let guard = STOCK.write().unwrap();
    let reader = keep_waiting(count);
    drop(guard);
    reader.join().unwrap();
}

fn main() {
    browse();
    restock();
}

// Rust's Mutex sleeps in a futex call of its own, and never calls pthread_mutex_lock.
use std::sync::Mutex;
use std::{thread, time::Duration};

static LEDGER: Mutex<u64> = Mutex::new(0);

#[inline(never)]
fn post_entry() {
    *LEDGER.lock().unwrap() += 1;
}

#[inline(never)]
fn audit() {
    let guard = LEDGER.lock().unwrap();
    let poster = thread::spawn(post_entry);
    thread::sleep(Duration::from_millis(200));
    drop(guard);
    poster.join().unwrap();
}

fn main() {
    audit();
}

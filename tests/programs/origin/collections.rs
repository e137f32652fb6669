// Every allocation is made inside the standard library, three for load_rows to one for load_names.
use std::collections::HashSet;
use std::hint::black_box;

#[inline(never)]
fn load_rows(row: &String) {
    for _ in 0..3 {
        black_box(black_box(row).clone()); /* in load_rows */
    }
}

#[inline(never)]
fn load_names() {
    let mut names = HashSet::new();
    black_box(&mut names).insert(7u64); /* in load_names */
}

fn main() {
    let row = "a row of forty-four bytes, near enough to 52".to_string();
    for _ in 0..200000 {
        load_rows(&row);
        load_names();
    }
}

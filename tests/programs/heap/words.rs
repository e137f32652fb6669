//! words COUNT: indexes made-up words, as a program that lives on strings and maps would.
use std::collections::{BTreeMap, HashMap};

#[inline(never)]
fn make_word(number: u64) -> String {
    format!("{:x}", number.wrapping_mul(0x9e37_79b9_7f4a_7c15) % 50_000)
}

#[inline(never)]
fn build_index(count: u64) -> HashMap<String, Vec<u64>> {
    let mut index: HashMap<String, Vec<u64>> = HashMap::new();
    for number in 0..count {
        index.entry(make_word(number)).or_default().push(number);
    }
    index
}

#[inline(never)]
fn describe(index: &HashMap<String, Vec<u64>>) -> BTreeMap<String, String> {
    let mut words: Vec<_> = index.iter().collect();
    words.sort();
    let mut lines = BTreeMap::new();
    for (word, places) in words {
        let numbers: Vec<String> = places.iter().map(u64::to_string).collect();
        lines.insert(word.to_uppercase(), numbers.join(","));
    }
    lines
}

fn main() {
    let count = std::env::args().nth(1).and_then(|word| word.parse().ok());
    let lines = describe(&build_index(count.expect("a count")));
    println!("{}", lines.values().map(String::len).sum::<usize>());
}

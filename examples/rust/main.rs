//! rustc --edition 2021 -O -g -L ../../build main.rs && LD_LIBRARY_PATH=../../build ./main
#[macro_use]
mod ztrace;
use ztrace::{Zone, STACK, WARNING};

#[inline(never)]
fn parse(word: &str) -> Option<i64> {
    let zone = Zone::begin(site!("parse", STACK));
    zone.text(word);
    word.parse().ok()
}

#[inline(never)]
fn complain(word: &str) {
    ztrace::message(site!("", WARNING | STACK), word);
}

#[inline(never)]
fn sum(line: &str) -> i64 {
    let _zone = Zone::begin(site!("sum a line", 0));
    let mut numbers = Vec::new();
    for word in line.split(' ') {
        match parse(word) {
            Some(number) => numbers.push(number),
            None => complain(word),
        }
    }
    let _adding = Zone::begin(site!("add", 0));
    numbers.iter().sum()
}

fn main() {
    for line in ["1 2 3", "40 two 2"] {
        println!("{}", sum(line));
    }
}

#![feature(test)]
extern crate test;
use std::{env, io, io::Write, process, thread::sleep, time::Duration};

#[bench]
fn encode(b: &mut test::Bencher) {
    b.bytes = 100_000;
    b.iter(|| sleep(Duration::from_micros(100)));
}

#[bench]
#[ignore]
fn encode_large(_: &mut test::Bencher) {}

#[bench]
fn parse(b: &mut test::Bencher) {
    if env::var("FAULT").as_deref() == Ok("print") {
        writeln!(io::stdout(), "INFO index opened").unwrap(); // libtest does not capture this.
    }
    match env::var("FAULT").as_deref() {
        Ok("error") => panic!("bad input"),
        Ok("crash") => process::abort(),
        Ok("exit") => process::exit(0),
        _ => b.iter(|| sleep(Duration::from_micros(200))),
    }
}

#[test]
fn is_no_benchmark() {}

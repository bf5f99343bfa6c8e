// Each iteration sleeps, which a busy machine disturbs far less than computing.
use criterion::{criterion_group, criterion_main, measurement::WallTime};
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, Throughput};
use std::{env, process, thread::sleep, time::Duration};

fn encode(criterion: &mut Criterion) {
    let mut group = short_group(criterion, "encode (all)");
    group.throughput(Throughput::Bytes(1000));
    for micros in [2000, 3000] {
        group.bench_function(BenchmarkId::new("buffer", micros), |b| {
            b.iter(|| sleep(Duration::from_micros(micros)))
        });
    }
}

fn parse(criterion: &mut Criterion) {
    let extra: u64 = env::var("EXTRA_PERCENT").map_or(0, |text| text.parse().unwrap());
    short_group(criterion, "parse").bench_function("text", |b| {
        match env::var("FAULT").as_deref() {
            Ok("error") => panic!("bad input"),
            Ok("exit") => process::exit(0),
            Ok("crash") => process::abort(),
            _ => b.iter(|| sleep(Duration::from_micros(40 * (100 + extra)))),
        }
    });
}

// criterion 0.3 takes only whole seconds as flags, and a group's own times win over flags.
fn short_group<'a>(criterion: &'a mut Criterion, name: &str) -> BenchmarkGroup<'a, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.warm_up_time(Duration::from_millis(5));
    group.measurement_time(Duration::from_millis(50));
    group
}

// A second group knows nothing of the first, and so writes to the same folder.
fn again(criterion: &mut Criterion) {
    if env::var("TWICE").is_ok() {
        short_group(criterion, "parse")
            .bench_function("text", |b| b.iter(|| sleep(Duration::from_millis(40))));
    }
}

fn spin(variable: &str) -> impl Fn() -> u64 {
    let steps: u64 = env::var(variable).unwrap().parse().unwrap();
    move || (0..steps).fold(0, |sum, step| sum ^ criterion::black_box(step))
}

// With STEPS, there is a benchmark that computes, behind a set-up that is not timed.
fn counted(criterion: &mut Criterion) {
    if env::var("STEPS").is_ok() {
        let (set_up, work) = (spin("SET_UP"), spin("STEPS"));
        short_group(criterion, "counted").bench_function("work", |b| {
            b.iter_batched(&set_up, |_| work(), criterion::BatchSize::SmallInput)
        });
    }
}

criterion_group!(benches, encode, parse);
criterion_group!(more, again, counted);
criterion_main!(benches, more);

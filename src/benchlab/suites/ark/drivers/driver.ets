
// benchlab's driver. Times are in nanoseconds.
abstract class benchlab_Case {
    warmup: long = 0;
    duration: long = 0;
    fixedCount: long = 0;
    collectsFirst: boolean = false;

    abstract setUp(): void throws;
    abstract loop(count: long): void throws;
}

class benchlab_Driver {
    static readonly BATCH_TIME: long = 2000000;
    static readonly MAX_BATCH: long = 1000000000;
    // The JIT takes a method after 3,000 calls or jumps back.
    static readonly HOT_COUNT: long = 4000;
    static readonly SLOW_WARMUP: long = 2000000000;
    static readonly JIT_TIMEOUT: long = $jit_timeout;
    static source: int = 0;
    static sink: int = 0;

    static report(name: string, value: long): void {
        console.print("benchlab: ");
        console.print(name);
        console.print(" ");
        console.print(value);
        console.println();
    }

    // With isLong the interpreter executes many more stores. The JIT keeps only the last, and
    // es2panda keeps them all.
    static benchlab_sentinel(isLong: boolean): void {
        for (let i = 0; i < 1000; i++) {
            if (isLong) {
$dead_code
            }
        }
    }

    // The shortest of five calls, so that an interruption does not count.
    static timeSentinel(isLong: boolean): long {
        let shortest: long = Long.MAX_VALUE;
        for (let i = 0; i < 5; i++) {
            let start: long = Chrono.nanoNow();
            benchlab_Driver.benchlab_sentinel(isLong);
            let elapsed: long = Chrono.nanoNow() - start;
            if (elapsed < shortest) {
                shortest = elapsed;
            }
        }
        return shortest;
    }

    // The JIT compiles methods in the order in which they became hot. The sentinel becomes hot
    // after the warm-up, so once its stores cost nothing, the benchmark is compiled too.
    static waitForJit(): void {
        let deadline: long = Chrono.nanoNow() + benchlab_Driver.JIT_TIMEOUT;
        while (benchlab_Driver.timeSentinel(true) >= 5 * benchlab_Driver.timeSentinel(false)) {
            if (Chrono.nanoNow() > deadline) {
                benchlab_Driver.report("jit_timeout", 1);
                return;
            }
        }
    }

    // Runs for this long, and returns a batch size at which reading the clock costs nothing.
    static warmUp(bench: benchlab_Case, duration: long, minimumCount: long): long throws {
        let batch: long = 1;
        let count: long = 0;
        let start: long = Chrono.nanoNow();
        let elapsed: long = 0;
        while (elapsed < duration
            || (count < minimumCount && elapsed < benchlab_Driver.SLOW_WARMUP)) {
            let before: long = elapsed;
            bench.loop(batch);
            count += batch;
            elapsed = Chrono.nanoNow() - start;
            if (elapsed - before < benchlab_Driver.BATCH_TIME
                && batch < benchlab_Driver.MAX_BATCH) {
                batch *= 2;
            }
        }
        return batch;
    }

    static prepare(bench: benchlab_Case, usesJit: boolean): long throws {
        if (!usesJit) {
            return benchlab_Driver.warmUp(bench, bench.warmup, 0);
        }
        benchlab_Driver.warmUp(bench, bench.warmup, benchlab_Driver.HOT_COUNT);
        // A slow benchmark alone would not make its loop hot.
        for (let i: long = 0; i < benchlab_Driver.HOT_COUNT; i++) {
            bench.loop(0);
        }
        benchlab_Driver.waitForJit();
        return benchlab_Driver.warmUp(bench, bench.warmup / 4, 0);
    }

    static run(bench: benchlab_Case, usesJit: boolean): void throws {
        bench.setUp();
        let batch: long = bench.fixedCount;
        if (batch == 0) {
            batch = benchlab_Driver.prepare(bench, usesJit);
        }
        if (bench.collectsFirst) {
            GC.waitForFinishGC(GC.startGC(GC.FULL_CAUSE));
        }
        benchlab_Driver.report("start", 1);
        let count: long = 0;
        let elapsed: long = 0;
        let start: long = Chrono.nanoNow();
        do {
            bench.loop(batch);
            count += batch;
            elapsed = Chrono.nanoNow() - start;
        } while (bench.fixedCount == 0 && elapsed < bench.duration);
        benchlab_Driver.report("stop", count);
        benchlab_Driver.report("nanoseconds", elapsed);
    }
}

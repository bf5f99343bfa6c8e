
// benchlab's driver. Times are in nanoseconds.
abstract class benchlab_Case {
    warmup: long = 0;
    duration: long = 0;
    collectsFirst: boolean = false;
    // The calls that -fi asks for. Such a case gets a new object at each setUp after its use.
    fixedCount: long = 0;
    isUsed: boolean = false;

    abstract setUp(): void throws;
    abstract loop(count: long): void throws;
}

class benchlab_Driver {
    static readonly BATCH_TIME: long = 2000000;
    static readonly MAX_BATCH: long = 1000000000;
    static readonly HOT_COUNT: long = $hot_count;
    static readonly SLOW_WARMUP: long = 2000000000;

    static report(name: string, value: long): void {
        console.print("benchlab: ");
        console.print(name);
        console.print(" ");
        console.print(value);
        console.println();
    }

    // Slow in the interpreter, and free once compiled: the JIT removes the loop, and es2panda
    // keeps it.
    static $sentinel(count: int): void {
        for (let i = 0; i < count; i++) {
$dead_code
        }
    }

    // The JIT compiles methods in the order in which they became hot, and the sentinel becomes
    // hot last. Its calls are about a minute's work for the interpreter, so they end early only
    // if it is compiled.
    static waitForJit(bench: benchlab_Case): void throws {
        // A slow benchmark alone would not make its loop hot.
        for (let i: long = 0; i < benchlab_Driver.HOT_COUNT; i++) {
            bench.loop(0);
        }
        for (let count = 1000; count < $longest_wait; count += count >> 3) {
            benchlab_Driver.$sentinel(count);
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

    // Each attempt after the first warms up for twice as long as the one before.
    static prepare(bench: benchlab_Case, usesJit: boolean, attempt: int): long throws {
        let duration: long = bench.warmup << attempt;
        if (!usesJit) {
            return benchlab_Driver.warmUp(bench, duration, 0);
        }
        benchlab_Driver.warmUp(bench, duration, benchlab_Driver.HOT_COUNT);
        benchlab_Driver.waitForJit(bench);
        return benchlab_Driver.warmUp(bench, bench.warmup / 4, 0);
    }

    static start(bench: benchlab_Case): void throws {
        if (bench.collectsFirst) {
            GC.waitForFinishGC(GC.startGC(GC.FULL_CAUSE));
        }
        benchlab_Driver.report("start", 1);
    }

    // Times whole batches until the time is up.
    static fillTime(bench: benchlab_Case, usesJit: boolean, attempt: int): void throws {
        let batch: long = benchlab_Driver.prepare(bench, usesJit, attempt);
        benchlab_Driver.start(bench);
        let count: long = 0;
        let elapsed: long = 0;
        let fastest: long = Long.MAX_VALUE;
        let start: long = Chrono.nanoNow();
        while (elapsed < bench.duration) {
            let before: long = elapsed;
            bench.loop(batch);
            count += batch;
            elapsed = Chrono.nanoNow() - start;
            if (elapsed - before < fastest) {
                fastest = elapsed - before;
            }
        }
        benchlab_Driver.report("stop", count);
        benchlab_Driver.report("nanoseconds", elapsed);
        benchlab_Driver.report("batch", batch);
        benchlab_Driver.report("fastest_batch", fastest);
    }

    // Warms up a case with -fi. It may rely on its number of calls, so no object gets more.
    static rehearse(bench: benchlab_Case, count: long): void throws {
        let end: long = Chrono.nanoNow() + benchlab_Driver.SLOW_WARMUP;
        do {
            bench.loop(bench.fixedCount);
            bench.isUsed = true;
            bench.setUp();
            count -= bench.fixedCount;
        } while (count > 0 && Chrono.nanoNow() < end);
    }

    // Times an exact number of operations.
    static runFixed(bench: benchlab_Case, usesJit: boolean, warmup: long, count: long): void throws {
        if (warmup > 0) {
            if (bench.fixedCount > 0) {
                benchlab_Driver.rehearse(bench, warmup);
            } else {
                bench.loop(warmup);
            }
            if (usesJit) {
                benchlab_Driver.waitForJit(bench);
            }
        }
        benchlab_Driver.start(bench);
        // A counter of instructions watches for the two calls of getReservedHeapSize.
        GC.getReservedHeapSize();
        let start: long = Chrono.nanoNow();
        bench.loop(count);
        let elapsed: long = Chrono.nanoNow() - start;
        GC.getReservedHeapSize();
        benchlab_Driver.report("stop", count);
        benchlab_Driver.report("nanoseconds", elapsed);
    }

    // After the case, the arguments are the mode, and then either the number of the attempt or
    // the numbers of operations to warm up with and to time.
    static run(bench: benchlab_Case, args: string[]): void throws {
        let usesJit: boolean = args[1] == "jit";
        let third: double = Double.parseFloat(args[2]);
        bench.setUp();
        if (args.length == 3) {
            benchlab_Driver.fillTime(bench, usesJit, third as int);
        } else {
            let count: double = Double.parseFloat(args[3]);
            benchlab_Driver.runFixed(bench, usesJit, third as long, count as long);
        }
    }
}

/**
 * The standard library and boxing: look up keys in a Map, of which half are there.
 * @State
 */
export class Maps {
    /**
     * @Param 100
     */
    entries: int;

    squares: Map<Int, Int> = new Map<Int, Int>();

    /**
     * @Setup
     */
    public fill(): void {
        for (let i = 0; i < this.entries; i++) {
            this.squares.set(2 * i, i * i);
        }
    }

    /**
     * @Benchmark
     */
    public lookUp(): int {
        let found = 0;
        for (let key = 0; key < 2 * this.entries; key++) {
            if (this.squares.has(key)) {
                found++;
            }
        }
        return found;
    }
}

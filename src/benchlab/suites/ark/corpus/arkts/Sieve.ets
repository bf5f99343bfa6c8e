/**
 * Array stores and tight loops: the sieve of Eratosthenes.
 * @State
 */
export class Sieve {
    /**
     * @Param 1000, 30000
     */
    limit: int;

    composite: boolean[] = [];

    /**
     * @Setup
     */
    public allocate(): void {
        this.composite = new boolean[this.limit];
    }

    /**
     * @Benchmark
     */
    public countPrimes(): int {
        let composite = this.composite;
        for (let i = 0; i < this.limit; i++) {
            composite[i] = false;
        }
        let primes = 0;
        for (let i = 2; i < this.limit; i++) {
            if (!composite[i]) {
                primes++;
                for (let multiple = 2 * i; multiple < this.limit; multiple += i) {
                    composite[multiple] = true;
                }
            }
        }
        return primes;
    }
}

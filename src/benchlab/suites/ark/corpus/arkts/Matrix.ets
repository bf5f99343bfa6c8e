/**
 * Floating-point arithmetic and bounds checks: the product of two square matrices.
 * @State
 */
export class Matrix {
    /**
     * @Param 16
     */
    size: int;

    left: double[] = [];
    right: double[] = [];
    product: double[] = [];

    /**
     * @Setup
     */
    public fill(): void {
        let cells = this.size * this.size;
        this.left = new double[cells];
        this.right = new double[cells];
        this.product = new double[cells];
        for (let i = 0; i < cells; i++) {
            this.left[i] = 0.5 * (i % 7);
            this.right[i] = 0.25 * (i % 5);
        }
    }

    /**
     * @Benchmark
     */
    public multiply(): double {
        let size = this.size;
        for (let row = 0; row < size; row++) {
            for (let column = 0; column < size; column++) {
                let sum: double = 0;
                for (let k = 0; k < size; k++) {
                    sum += this.left[row * size + k] * this.right[k * size + column];
                }
                this.product[row * size + column] = sum;
            }
        }
        return this.product[size + 1];
    }
}

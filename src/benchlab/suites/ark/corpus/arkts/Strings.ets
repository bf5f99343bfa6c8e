/**
 * Strings: join words into a line, and read its characters.
 * @State
 */
export class Strings {
    /**
     * @Param 50
     */
    words: int;

    vocabulary: string[] = ["load", "store", "branch", "call", "return"];

    /**
     * @Benchmark
     */
    public joinAndScan(): int {
        let builder = new StringBuilder();
        for (let i = 0; i < this.words; i++) {
            builder.append(this.vocabulary[i % 5]);
            builder.append(" ");
        }
        let line = builder.toString();
        let spaces = 0;
        for (let i = 0; i < line.getLength(); i++) {
            if (line.charAt(i) == c' ') {
                spaces++;
            }
        }
        return spaces;
    }
}

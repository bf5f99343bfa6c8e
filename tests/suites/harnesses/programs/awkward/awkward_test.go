// Benchmarks that a short sample, or a reader of whole lines, would get wrong.
package awkward

import (
	"fmt"
	"sync"
	"testing"
	"time"
)

var table sync.Once

func work(b *testing.B) {
	for i := 0; i < b.N; i++ {
		time.Sleep(100 * time.Microsecond)
	}
}

func BenchmarkLazy(b *testing.B) {
	table.Do(func() { time.Sleep(150 * time.Millisecond) })
	work(b)
}

func BenchmarkPrints(b *testing.B) {
	fmt.Printf("%s\nsize: %d\n%d 64 workers\nloading...", b.Name(), b.N, b.N)
	b.Run("part", func(b *testing.B) {
		fmt.Printf("%s\nsize: %d\n%d\t64 workers\nloading...", b.Name(), b.N, b.N)
		work(b)
	})
}

func BenchmarkRecall(b *testing.B) {
	work(b)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(0.93, "recall")
}

func BenchmarkTwice(b *testing.B) {
	b.ReportMetric(1, "ns/op")
	work(b)
}

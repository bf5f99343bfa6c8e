package work

import (
	"os"
	"strconv"
	"strings"
	"testing"
)

var sink uint64
var kept string

//go:noinline
func major() {
	for step := 0; step < 300000; step++ {
		sink = sink*31 + uint64(step)
	}
}

//go:noinline
func table() {
	for block := 0; block < 20; block++ {
		kept = strings.Repeat("x", 100)
	}
}

//go:noinline
func minor(work, heap int) {
	for step := 0; step < 10000*work; step++ {
		sink = sink*33 + uint64(step)
	}
	for block := 0; block < heap; block++ {
		kept = strings.Repeat("y", 100)
	}
}

func BenchmarkWork(b *testing.B) {
	work, _ := strconv.Atoi(os.Getenv("WORK"))
	heap, _ := strconv.Atoi(os.Getenv("HEAP"))
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		major()
		table()
		minor(work, heap)
	}
}

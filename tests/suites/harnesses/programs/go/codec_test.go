// Each iteration sleeps, which a busy machine disturbs far less than computing.
package codec

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"testing"
)

func sleep(b *testing.B, micros int) {
	for i := 0; i < b.N; i++ {
		left := syscall.NsecToTimespec(int64(micros) * 1000)
		for syscall.Nanosleep(&left, &left) != nil {
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, micros := range []int{2000, 3000} {
		b.Run(fmt.Sprintf("size (x)/of-%d", micros), func(b *testing.B) {
			b.SetBytes(100000)
			b.ReportMetric(3, "misses/op")
			sleep(b, micros)
		})
	}
}

func BenchmarkParse(b *testing.B) {
	switch os.Getenv("FAULT") {
	case "error":
		b.Fatal("bad input")
	case "late":
		if b.N > 1 {
			b.Fatal("bad input")
		}
	case "skip":
		b.Skip("no input")
	case "crash":
		panic("bad input")
	case "exit":
		syscall.Exit(0)
	case "print":
		fmt.Println("parsing 12 files")
	}
	extra, _ := strconv.Atoi(os.Getenv("EXTRA_PERCENT"))
	sleep(b, 40*(100+extra))
}

func TestIsNotRun(t *testing.T) {
	t.Fatal("only benchmarks should run")
}

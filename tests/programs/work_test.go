package work

import (
	"os"
	"strconv"
	"testing"
)

var sink uint64

//go:noinline
func encode(steps int) {
	for step := 0; step < steps; step++ {
		sink = sink*31 + uint64(step)
	}
}

//go:noinline
func mix(steps int) {
	for step := 0; step < steps; step++ {
		sink = sink*31 + uint64(step)
	}
}

//go:noinline
func parse(steps int) {
	for step := 0; step < steps; step++ {
		sink = sink*33 + uint64(step)
	}
}

func BenchmarkEncode(b *testing.B) {
	for i := 0; i < b.N; i++ {
		encode(1000)
	}
}

func BenchmarkParse(b *testing.B) {
	steps, _ := strconv.Atoi(os.Getenv("STEPS"))
	for i := 0; i < b.N; i++ {
		mix(3000)
		parse(steps)
	}
}

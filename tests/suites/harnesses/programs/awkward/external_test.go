package awkward_test

import (
	"testing"
	"time"
)

func BenchmarkTwice(b *testing.B) {
	b.ReportMetric(2, "ns/op")
	time.Sleep(time.Duration(b.N) * time.Millisecond)
}

// Writes the heap profile of known allocations, as text and as a protobuf. The argument is the
// mean number of bytes between samples.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
)

var kept [10000]*[64]byte
var sink *[256]byte

func inner() *[64]byte { return new([64]byte) }

//go:noinline
func leakSmall() {
	for i := range kept {
		kept[i] = inner()
	}
}

//go:noinline
func churn() {
	for i := 0; i < 5000; i++ {
		sink = new([256]byte)
	}
	sink = nil
}

func main() {
	runtime.MemProfileRate, _ = strconv.Atoi(os.Args[1])
	leakSmall()
	churn()
	runtime.GC()
	runtime.GC()
	for debug, name := range []string{"heap.pprof", "heap.txt"} {
		file, _ := os.Create(name)
		pprof.Lookup("heap").WriteTo(file, debug)
		file.Close()
	}
}

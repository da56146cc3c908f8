// Writes cpu.pprof, heap.pprof, block.pprof and mutex.pprof of its own work.
//
//	go run -trimpath profiles.go
//
// Given a number, it writes large.pprof instead: a heap profile of so many distinct stacks.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"time"
)

var (
	kept [][]byte
	sink uint64
)

// Small enough to be inlined.
func mix(x uint64) uint64 { return (x ^ x>>31) * 0x9e3779b97f4a7c15 }

//go:noinline
func hash(rounds int) {
	x := sink + 1
	for range rounds {
		x = mix(mix(x))
	}
	sink = x
}

//go:noinline
func index(size int) {
	table := map[int][]byte{}
	for i := range size {
		table[i] = make([]byte, 64+i%3*1000)
	}
	kept = append(kept, table[0])
}

//go:noinline
func contend() {
	var lock sync.Mutex
	done := make(chan bool)
	for range 3 {
		go func() {
			for range 5 {
				lock.Lock()
				time.Sleep(time.Millisecond)
				lock.Unlock()
			}
			done <- true
		}()
	}
	for range 3 {
		<-done
	}
}

// Each path takes calls of its own on the way to an allocation.
//
//go:noinline
func descend(path, depth int) {
	switch {
	case depth == 0:
		kept = append(kept[:0], make([]byte, 64))
	case path%2 == 0:
		left(path/2, depth-1)
	default:
		right(path/2, depth-1)
	}
}

//go:noinline
func left(path, depth int) { descend(path, depth) }

//go:noinline
func right(path, depth int) { descend(path, depth) }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name + ".pprof")
	check(err)
	return file
}

func main() {
	if len(os.Args) > 1 {
		stacks, err := strconv.Atoi(os.Args[1])
		check(err)
		runtime.MemProfileRate = 1
		for path := range stacks {
			descend(path, 18)
		}
		runtime.MemProfileRate = 0
		runtime.GC()
		check(pprof.Lookup("allocs").WriteTo(create("large"), 0))
		return
	}
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(1)
	check(pprof.StartCPUProfile(create("cpu")))
	for _, route := range []string{"/cart", "404"} {
		pprof.Do(context.Background(), pprof.Labels("route", route), func(context.Context) {
			hash(30_000_000)
			index(30_000)
		})
	}
	pprof.StopCPUProfile()
	contend()
	runtime.GC()
	for _, name := range []string{"heap", "block", "mutex"} {
		check(pprof.Lookup(name).WriteTo(create(name), 0))
	}
}

// score does three parts of its work for heavy and one for light.
package main

import (
	"os"
	"strconv"
)

var total uint64

//go:noinline
func score(steps uint64) uint64 {
	x := total
	for i := uint64(0); i < steps; i++ {
		x = (x^x>>13)*31 + i
	}
	return x
}

func heavy() { total = score(12000000) }

func light() { total = score(4000000) }

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	for ; rounds > 0; rounds-- {
		heavy()
		light()
	}
}

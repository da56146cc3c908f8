package main

var n int

//go:noinline
func total() {
	for i := 0; i < 200000000; i++ { n = n*31 + i }
}

func main() { total() }

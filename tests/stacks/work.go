package main

var sink int

//go:noinline
func frameless(value int) int { return value*3 + 1 }

//go:noinline
func framed(value int) int { return frameless(value) + frameless(value+1) }

func main() {
	for round := 0; round < 300_000_000; round++ {
		sink = framed(sink)
	}
}

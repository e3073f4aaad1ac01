// Functions whose names end as those of a C compiler's clones do.
package main

type grid struct{ sum float64 }

var g grid

//go:noinline
func (g *grid) cold() { g.sum += 1 }

//go:noinline
func cold() { g.sum += 2 }

//go:noinline
func part2() { g.sum += 3 }

//go:noinline
func fma() { g.sum += 4 }

func main() {
	for i := 0; i < 1000; i++ {
		g.cold()
		cold()
		part2()
		fma()
	}
}

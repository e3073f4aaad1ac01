// What is peculiar to Go: raw clones, preemption by signal, moving stacks, faults as panics.
package main

import (
	"fmt"
	"os/exec"
	"runtime"
)

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func main() {
	go func() {
		for {
		}
	}()
	results := make(chan int)
	for i := 0; i < 50; i++ {
		go func(n int) { results <- fibonacci(n) }(i%10 + 18)
	}
	sum := 0
	for i := 0; i < 50; i++ {
		sum += <-results
		if i%10 == 0 {
			runtime.GC()
		}
	}
	output, _ := exec.Command("echo", "child").Output()
	defer func() { fmt.Println(sum, string(output), recover()) }()
	var nothing *int
	sum += *nothing
}

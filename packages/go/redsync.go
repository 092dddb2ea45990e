package lockyard

import (
	"runtime"
	"slices"
	"strings"
)

// Reading another goroutine's stack stops the world, for a time that grows with their number. Past this many it
// could run a lease out, so a command then has its goroutine and no line.
const dumpedGoroutinesMax = 200

// isRedsyncWorker tells whether redsync started this goroutine to talk to one node, for its parent.
func isRedsyncWorker(g goroutine) bool {
	return strings.HasSuffix(g.creator, ".(*Mutex).actOnPoolsAsync") && strings.Contains(g.creator, "/redsync")
}

// redsyncCaller gives the goroutine that waits for this worker. With FailFast the parent may have gone on, so it
// must still be in the same operation of the same mutex.
func redsyncCaller(g goroutine) goroutine {
	if runtime.NumGoroutine() > dumpedGoroutinesMax {
		return goroutine{}
	}
	caller := findGoroutine(g.parent)
	waits := slices.IndexFunc(caller.frames, func(f *frame) bool { return f.function == g.creator })
	if waits < 0 || waits+1 == len(caller.frames) {
		return goroutine{}
	}
	operation, mutex := caller.frames[waits+1].function, caller.frames[waits].receiver
	closure := slices.IndexFunc(g.frames, func(f *frame) bool { return strings.HasPrefix(f.function, operation+".") })
	if closure < 1 {
		return goroutine{}
	}
	if own := g.frames[closure-1].receiver; own != mutex && !strings.ContainsAny(own+mutex, "?.") {
		return goroutine{}
	}
	return caller
}

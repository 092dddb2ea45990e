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

// redsyncCaller gives the frames of the goroutine that waits for this worker. With FailFast the parent may have gone
// on, so it must still be in the same operation of the same mutex.
func redsyncCaller(g goroutine) []*frame {
	if runtime.NumGoroutine() > dumpedGoroutinesMax {
		return nil
	}
	caller := parentOf(g)
	waits := slices.IndexFunc(caller.frames, func(f *frame) bool { return f.function == g.creator })
	if waits < 0 || waits+1 == len(caller.frames) {
		return nil
	}
	operation, mutex := caller.frames[waits+1].function, caller.frames[waits].arguments[0]
	closure := slices.IndexFunc(g.frames, func(f *frame) bool { return strings.HasPrefix(f.function, operation+".") })
	if closure < 1 {
		return nil
	}
	if own := g.frames[closure-1].arguments[0]; own != mutex && !strings.ContainsAny(own+mutex, "?.") {
		return nil
	}
	frames := withoutHooks(caller.frames)
	if slices.ContainsFunc(caller.frames, triesOnce) {
		frames[0].name = "Mutex.TryLock"
	}
	return frames
}

// triesOnce tells a take of a mutex that was made WithTries(1), which does not wait.
func triesOnce(f *frame) bool {
	return f.name == "Mutex.lockContext" && f.arguments[len(f.arguments)-1] == "0x1"
}

// Package lockyard gives each test a Redis server of its own, which moves time, fails on cue, and fails the test
// for a locking bug that it saw.
//
//	func TestMain(m *testing.M) { lockyard.Main(m) }
//
//	func TestSellsOne(t *testing.T) {
//		yard := lockyard.Start(t)
//		client := redis.NewClient(&redis.Options{Addr: yard.Addr(), Dialer: lockyard.Dial})
//		...
//	}
//
// The lockyard binary is $LOCKYARD, or else the one on the PATH.
package lockyard

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// startedVariable tells a test binary that a test started it as a worker, so that it shares that test's server.
const startedVariable = "LOCKYARD_GO_TEST"

var (
	serverFlags []string
	yardsByTest sync.Map
	// server is this process's one server, started at its first use.
	server = sync.OnceValues(func() (*companion, error) {
		name := strings.NewReplacer("/", "-", "{", "", "}", "").Replace(project().packagePath)
		report := filepath.Join(project().root, "test-results", "lockyard", name+".html")
		return startCompanion(append([]string{"--report", report}, serverFlags...))
	})
)

// Main runs the tests and exits. It fails the run for findings that only the whole run shows, and points REDIS_URL
// and its kin at a yard that tests share if they do not call [Start]. The flags are those of `lockyard run`.
func Main(m *testing.M, flags ...string) {
	os.Exit(Run(m, flags...))
}

// Run is [Main] for a TestMain that has more to do: it returns the exit status.
func Run(m interface{ Run() int }, flags ...string) int {
	serverFlags = flags
	if os.Getenv(startedVariable) != "" {
		return m.Run()
	}
	companion, err := server()
	if err == nil {
		err = companion.export()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lockyard:", err)
		return 1
	}
	status := m.Run()
	if err := companion.stop(os.Stdout); err != nil {
		fmt.Println("FAIL: lockyard:", err)
		return max(status, 1)
	}
	return status
}

// Start gives the test a yard with keys, a clock and fault rules of its own, so it suits parallel tests. When the
// test and its later clean-ups have ended, a finding in that yard fails it, with the whole explanation. A second
// call for one test gives the same yard.
func Start(t testing.TB) *Yard {
	t.Helper()
	if yard, ok := yardsByTest.Load(t); ok {
		return yard.(*Yard)
	}
	// `go test` reuses a result unless a variable that the test read has changed.
	for _, name := range []string{"LOCKYARD", "LOCKYARD_OPTIONS", "LOCKYARD_RUN", "LOCKYARD_WATCH"} {
		os.Getenv(name)
	}
	companion, err := server()
	if err != nil {
		t.Fatal("lockyard:", err)
	}
	yard := &Yard{t: t, server: companion}
	if companion.watching {
		return yard
	}
	// An id costs a dump of the whole stack, which is short here.
	if isRunAs(currentFrames(), t.Name()) {
		yard.testGoroutineID = currentGoroutineID()
	}
	name := project().packagePath + "." + t.Name()
	reply, err := companion.control.send("YARD.NEW", name)
	if err != nil {
		t.Fatal("lockyard:", err)
	}
	yard.nodes = texts(reply)
	for _, address := range yard.nodes {
		yardAddresses.Store(address, yard)
	}
	yardsByTest.Store(t, yard)
	t.Cleanup(func() {
		t.Helper()
		yardsByTest.Delete(t)
		yard.finish(name)
	})
	return yard
}

package lockyard

import (
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

var errEnded = errors.New("the test has ended, and its yard with it")

// Yard is one test's keys, clock and faults. Any goroutine may use it until the test ends. An order that the
// server refuses stops the test, as [testing.T.Fatal] does.
type Yard struct {
	t      testing.TB
	server *companion
	nodes  []string
	// testGoroutineID is that of a top-level test, if it started the yard itself.
	testGoroutineID string

	find  sync.Once
	other otherPorts
}

// otherPorts are the ports of a yard that are not its nodes'. Most tests never need them.
type otherPorts struct {
	// control stays up while the nodes are down.
	control   *control
	sentinels []string
	err       error
}

// Freeze stops the server's clock. Go's own goes on.
func (y *Yard) Freeze() {
	y.t.Helper()
	y.order("YARD.CLOCK", "FREEZE")
}

// Resume restarts the clock, with no jump.
func (y *Yard) Resume() {
	y.t.Helper()
	y.order("YARD.CLOCK", "RESUME")
}

// Advance moves the clock, by whole milliseconds, and waits for all that falls due.
func (y *Yard) Advance(by time.Duration) {
	y.t.Helper()
	y.order("YARD.CLOCK", "ADVANCE", milliseconds(by))
}

// Expire ends a key's lease now, as if it had run out, and reports whether it had one.
func (y *Yard) Expire(key string) bool {
	y.t.Helper()
	return y.order("YARD.EXPIRE", key) == "1"
}

// ExpireField is [Yard.Expire] for the lease of one field of a hash.
func (y *Yard) ExpireField(key, field string) bool {
	y.t.Helper()
	return y.order("YARD.EXPIRE", key, "FIELD", field) == "1"
}

// Expect says that the test provokes these rules on purpose. The test fails if a finding does not come.
func (y *Yard) Expect(rules ...string) {
	y.t.Helper()
	for _, rule := range rules {
		y.order("YARD.AUDIT", "EXPECT", rule)
	}
}

// ExpectOn is [Yard.Expect] for the keys that match a glob.
func (y *Yard) ExpectOn(keyGlob string, rules ...string) {
	y.t.Helper()
	for _, rule := range rules {
		y.order("YARD.AUDIT", "EXPECT", rule, "KEY", keyGlob)
	}
}

// order sends a control command, and gives its reply.
func (y *Yard) order(words ...string) string {
	y.t.Helper()
	reply, err := y.ports().control.send(words...)
	if err != nil {
		y.t.Fatal("lockyard:", err)
	}
	text, _ := reply.(string)
	return text
}

func (y *Yard) ports() otherPorts {
	y.t.Helper()
	if y.server.watching {
		y.t.Skip("lockyard: under `lockyard watch` the tests use a real Redis, which has no yard to command")
	}
	y.find.Do(func() {
		first := y.controlAt(y.nodes[0])
		defer first.close()
		reply, err := first.send("YARD.ADDRESSES")
		fields, _ := reply.([]any)
		if y.other.err = err; err == nil {
			field := func(name any) any { return fields[slices.Index(fields, name)+1] }
			address, _ := field("control").(string)
			y.other.control, y.other.sentinels = y.controlAt(address), texts(field("sentinels"))
		}
	})
	if y.other.err != nil {
		y.t.Fatal("lockyard:", y.other.err)
	}
	return y.other
}

func (y *Yard) controlAt(address string) *control {
	return &control{address: address, password: y.server.control.password}
}

func (y *Yard) finish(name string) {
	y.t.Helper()
	for _, address := range y.nodes {
		yardAddresses.Delete(address)
	}
	y.find.Do(func() { y.other.err = errEnded })
	if y.other.control != nil {
		y.other.control.close()
	}
	drop := []string{"YARD.DROP", name}
	// What a skipped test staged was bound to come to nothing. Its findings are left to fail the run.
	if !y.t.Skipped() {
		drop = append(drop, "EXPLAIN")
	}
	if explanation, err := y.server.control.send(drop...); err != nil {
		y.t.Error("lockyard:", err)
	} else if explanation != "OK" {
		y.t.Errorf("\n%s", explanation)
	}
}

func milliseconds(d time.Duration) string {
	return strconv.FormatInt(d.Milliseconds(), 10)
}

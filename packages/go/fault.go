package lockyard

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// waitLimit is how long to wait for a request to come. A test that passes never waits it out.
const waitLimit = 10 * time.Second

// Trigger picks the requests that a fault acts on. [Yard.Before] and [Yard.After] make one, some of its methods
// narrow it, and the others add a fault. The test fails if that fault never fires.
type Trigger struct {
	yard          *Yard
	when, command string
	filters       []string
}

// Before picks a command, or "*" for any, before it runs. "EVAL" covers EVALSHA and FCALL too.
func (y *Yard) Before(command string) Trigger {
	return Trigger{yard: y, when: "BEFORE", command: command}
}

// After picks a command between its running and its reply.
func (y *Yard) After(command string) Trigger {
	return Trigger{yard: y, when: "AFTER", command: command}
}

// Key picks requests that have a key like this glob.
func (t Trigger) Key(glob string) Trigger { return t.with("KEY", glob) }

// Script picks scripts whose source is like this glob.
func (t Trigger) Script(glob string) Trigger { return t.with("SCRIPT", glob) }

// Client picks connections with this CLIENT SETNAME.
func (t Trigger) Client(name string) Trigger { return t.with("CLIENT", name) }

// Node picks requests to this node.
func (t Trigger) Node(index int) Trigger { return t.with("NODE", strconv.Itoa(index)) }

// Skip lets this many requests pass first.
func (t Trigger) Skip(count int) Trigger { return t.with("SKIP", strconv.Itoa(count)) }

// Times makes the fault fire this many times, and not once. 0 is for always.
func (t Trigger) Times(count int) Trigger { return t.with("TIMES", strconv.Itoa(count)) }

// Disconnect closes the connection. After a command, that loses its reply.
func (t Trigger) Disconnect() Fault { t.yard.t.Helper(); return t.add("DISCONNECT") }

// Expire ends the leases on the request's keys.
func (t Trigger) Expire() Fault { t.yard.t.Helper(); return t.add("EXPIRE") }

// Error answers with this error, such as "READONLY replica".
func (t Trigger) Error(text string) Fault { t.yard.t.Helper(); return t.add("ERROR", text) }

// Delay makes the request wait, in real time.
func (t Trigger) Delay(by time.Duration) Fault {
	t.yard.t.Helper()
	return t.add("DELAY", milliseconds(by))
}

// Advance moves the yard's clock.
func (t Trigger) Advance(by time.Duration) Fault {
	t.yard.t.Helper()
	return t.add("ADVANCE", milliseconds(by))
}

// Pause starts action in a goroutine, pauses its request until meanwhile has returned, and then waits for action
// to return.
func (t Trigger) Pause(action, meanwhile func()) {
	t.yard.t.Helper()
	hold := t.add("HOLD")
	done := make(chan struct{})
	go func() {
		defer close(done)
		action()
	}()
	defer func() {
		hold.Remove()
		<-done
	}()
	hold.Wait()
	meanwhile()
}

func (t Trigger) with(filter, value string) Trigger {
	t.filters = append(slices.Clip(t.filters), filter, value)
	return t
}

func (t Trigger) add(action ...string) Fault {
	t.yard.t.Helper()
	rule := slices.Concat([]string{t.when, t.command}, action, t.filters)
	id := t.yard.order(append([]string{"YARD.FAULT", "ADD"}, rule...)...)
	return Fault{t.yard, id, strings.Join(rule, " ")}
}

// Fault is a fault rule that has been added. It lasts until the test ends.
type Fault struct {
	yard     *Yard
	id, rule string
}

// Wait waits until the fault has fired, and stops the test if that takes over ten seconds.
func (f Fault) Wait() {
	t := f.yard.t
	t.Helper()
	// The wait occupies its connection.
	waiter := f.yard.controlAt(f.yard.ports().control.address)
	defer waiter.close()
	if fired, err := waiter.send("YARD.FAULT", "WAIT", f.id, milliseconds(waitLimit)); err != nil {
		t.Fatal("lockyard:", err)
	} else if fired != "1" {
		t.Fatalf("lockyard: no request matched `%s` in %v", f.rule, waitLimit)
	}
}

// Remove removes the fault.
func (f Fault) Remove() {
	f.yard.t.Helper()
	f.yard.order("YARD.FAULT", "DEL", f.id)
}

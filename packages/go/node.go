package lockyard

import (
	"strconv"
	"time"
)

// Node is one node of a yard.
type Node struct {
	yard  *Yard
	index string
}

// Node gives a node, numbered from 0.
func (y *Yard) Node(index int) Node { return Node{y, strconv.Itoa(index)} }

// Kill drops the node's clients, refuses connections, and loses its keys.
func (n Node) Kill() { n.yard.t.Helper(); n.yard.order("YARD.NODE", "KILL", n.index) }

// Start brings a killed node back, empty.
func (n Node) Start() { n.yard.t.Helper(); n.yard.order("YARD.NODE", "START", n.index) }

// Pause makes the node answer nothing, while its leases keep running out.
func (n Node) Pause() { n.yard.t.Helper(); n.yard.order("YARD.NODE", "PAUSE", n.index) }

// Resume ends a pause.
func (n Node) Resume() { n.yard.t.Helper(); n.yard.order("YARD.NODE", "RESUME", n.index) }

// Lag makes the node's replica stop following.
func (n Node) Lag() { n.yard.t.Helper(); n.yard.order("YARD.NODE", "LAG", n.index) }

// Failover promotes the node's replica, which loses every write since [Node.Lag].
func (n Node) Failover() { n.yard.t.Helper(); n.yard.order("YARD.NODE", "FAILOVER", n.index) }

// Advance moves this node's clock alone.
func (n Node) Advance(by time.Duration) {
	n.yard.t.Helper()
	n.yard.order("YARD.CLOCK", "ADVANCE", milliseconds(by), "NODE", n.index)
}

// Expire ends a key's lease on this node alone, and reports whether it had one.
func (n Node) Expire(key string) bool {
	n.yard.t.Helper()
	return n.yard.order("YARD.EXPIRE", key, "NODE", n.index) == "1"
}

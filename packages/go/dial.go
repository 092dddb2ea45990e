package lockyard

import (
	"bytes"
	"context"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// yardAddresses has the *Yard of each node of the open yards, by its address.
var yardAddresses sync.Map

// Dial is a dialer for a Redis client, such as go-redis's Options.Dialer. On its connections to a yard, findings
// name the line and the goroutine that sent each command. Its other connections are plain ones.
//
// Use it in tests only: go-redis ignores its TLSConfig when it is given a dialer.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok && isYard(tcp.RemoteAddr().String()) {
		open, _ := yardAddresses.Load(tcp.RemoteAddr().String())
		yard, _ := open.(*Yard)
		return &describedConn{Conn: tcp, yard: yard}, nil
	}
	return conn, err
}

// isYard must not err: a real Redis would answer YARD.FROM, and shift every later reply.
func isYard(address string) bool {
	if _, open := yardAddresses.Load(address); open {
		return true
	}
	return os.Getenv("LOCKYARD_WATCH") == "" && slices.Contains(strings.Split(os.Getenv("LOCKYARD_NODES"), ","), address)
}

// describedConn writes YARD.FROM before each request. A client writes on the goroutine that asked for the command.
type describedConn struct {
	net.Conn
	// yard is nil for the one that tests share.
	yard     *Yard
	mutex    sync.Mutex
	requests requestScanner
}

// SyscallConn lets a pool see that the server has closed an idle connection.
func (c *describedConn) SyscallConn() (syscall.RawConn, error) {
	return c.Conn.(*net.TCPConn).SyscallConn()
}

func (c *describedConn) Write(p []byte) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var out, from []byte
	copied := 0
	for _, start := range c.requests.starts(p) {
		if isHousekeeping(p[start:]) {
			continue
		}
		if from == nil {
			from = describeSender(c.yard)
		}
		out = append(append(out, p[copied:start]...), from...)
		copied = start
	}
	if _, err := c.Conn.Write(append(out, p[copied:]...)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func isHousekeeping(request []byte) bool {
	lines := bytes.SplitN(request[:min(len(request), 32)], []byte("\r\n"), 4)
	if len(lines) < 4 {
		return false
	}
	switch strings.ToLower(string(lines[2])) {
	case "hello", "auth", "client", "info", "ping", "select", "quit", "cluster", "command", "readonly", "script":
		return true
	}
	return false
}

// requestScanner finds where requests begin. A write may hold many, or a part of one.
type requestScanner struct {
	// header is what has come so far of a `*3` or `$5` line.
	header []byte
	// skip is how much is still to come of an argument.
	skip int
	// lost is set by anything but arrays of bulk strings. From then on the bytes pass as they are.
	lost bool
}

func (s *requestScanner) starts(p []byte) (starts []int) {
	for at := 0; at < len(p) && !s.lost; {
		if s.skip > 0 {
			skipped := min(s.skip, len(p)-at)
			s.skip -= skipped
			at += skipped
			continue
		}
		if len(s.header) == 0 && p[at] == '*' {
			starts = append(starts, at)
		}
		s.header = append(s.header, p[at])
		if p[at] == '\n' {
			size, err := strconv.Atoi(string(bytes.TrimSpace(s.header[1:])))
			if s.header[0] == '$' {
				s.skip = size + len("\r\n")
			}
			s.lost = err != nil || (s.header[0] != '$' && s.header[0] != '*')
			s.header = s.header[:0]
		}
		at++
	}
	return starts
}

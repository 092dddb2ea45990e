// Package conformance runs Go's lock libraries against the servers named in the environment.
package conformance

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	lockName = "job-lock"
	// Bounds every wait for something that should happen. Only a failing test waits this long.
	patience = time.Minute
	// Only a holder that is about to be killed takes a lease that can run out.
	longLease = 10 * time.Minute
)

var onLockyard = os.Getenv("SERVER_KIND") == "lockyard"

// A topology is the environment variable that says where it takes its controls.
type topology string

const (
	standalone topology = "REDIS_ADDRESS"
	cluster    topology = "CLUSTER_ADDRESS"
	threeNodes topology = "CLUSTER3_NODES"
	sentinel   topology = "SENTINEL_CONTROL"
	fiveNodes  topology = "REDLOCK_CONTROL"
)

func addressesIn(variable string) []string { return strings.Split(os.Getenv(variable), ",") }

func (where topology) address() string { return addressesIn(string(where))[0] }

func (where topology) connect() redis.UniversalClient {
	options := redis.UniversalOptions{
		Addrs:         []string{where.address()},
		IsClusterMode: where == cluster || where == threeNodes,
		DialTimeout:   patience,
		ReadTimeout:   patience,
	}
	switch where {
	case sentinel:
		options.Addrs, options.MasterName = addressesIn("SENTINEL_ADDRESSES"), os.Getenv("SENTINEL_MASTER")
	case fiveNodes:
		options.Addrs = addressesIn("REDLOCK_NODES")[:1]
	}
	return redis.NewUniversalClient(&options)
}

// A fixture is one test's view of its server.
type fixture struct {
	*testing.T
	ctx      context.Context
	where    topology
	client   redis.UniversalClient
	controls *redis.Client
}

// story runs one test. It starts on an empty server, and must leave it answering and the
// auditor content.
func story(t *testing.T, where topology, name string, body func(f fixture)) {
	t.Run(name, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		f := fixture{t, ctx, where, where.connect(), nil}
		defer f.client.Close()
		f.controls = f.dial(where.address())
		before, after := []any{"FLUSHALL"}, []any{"PING"}
		if onLockyard {
			before, after = []any{"YARD.RESET", t.Name()}, []any{"YARD.AUDIT", "CHECK"}
		}
		// The doomed holder is in the middle of its parent's test.
		if os.Getenv(doomedVariable) == "" {
			f.must(f.controls.Do(ctx, before...).Err())
		}
		body(f)
		f.must(f.controls.Do(ctx, after...).Err())
	})
}

// dial opens a client of one node, which gives up at once if that node is down.
func (f fixture) dial(address string) *redis.Client {
	client := redis.NewClient(&redis.Options{
		Addr: address, DialTimeout: patience, ReadTimeout: patience, MaxRetries: -1, DialerRetries: 1,
	})
	f.Cleanup(func() { client.Close() })
	return client
}

// control sends one of lockyard's own commands. On Redis it does nothing.
func (f fixture) control(words ...any) {
	f.Helper()
	if onLockyard {
		f.must(f.controls.Do(f.ctx, words...).Err())
	}
}

// expectFindings fails the test unless it draws all of these, and no other.
func (f fixture) expectFindings(rules ...string) {
	f.Helper()
	for _, rule := range rules {
		f.control("YARD.AUDIT", "EXPECT", rule)
	}
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) expectError(got, want error) {
	f.Helper()
	if !errors.Is(got, want) {
		f.Fatalf("got error %v, want %v", got, want)
	}
}

func (f fixture) expect(holds bool, otherwise string) {
	f.Helper()
	if !holds {
		f.Fatal(otherwise)
	}
}

func (f fixture) eventually(condition func() bool) {
	f.Helper()
	for !condition() {
		f.must(f.ctx.Err())
		time.Sleep(10 * time.Millisecond)
	}
}

// leaseEnd is when the key expires, counted from the Unix epoch.
func (f fixture) leaseEnd(key string) time.Duration {
	f.Helper()
	end, err := f.client.PExpireTime(f.ctx, key).Result()
	f.must(err)
	f.expect(end > 0, key+" has no lease")
	return end
}

func (f fixture) exists(keys ...string) int64 {
	f.Helper()
	count, err := f.client.Exists(f.ctx, keys...).Result()
	f.must(err)
	return count
}

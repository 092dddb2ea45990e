// Package conformance runs Go's lock libraries against the servers named in the environment.
package conformance

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	lockName = "job-lock"
	// Bounds every wait for something that should happen. Only a failing test waits this long.
	patience = time.Minute
	// Only a holder that is about to be killed takes a lease that can run out.
	longLease  = 10 * time.Minute
	shortLease = 500 * time.Millisecond
)

// A topology is the environment variable that has its address.
type topology string

const (
	standalone topology = "REDIS_ADDRESS"
	cluster    topology = "CLUSTER_ADDRESS"
)

func (where topology) address() string { return os.Getenv(string(where)) }

func (where topology) connect() redis.UniversalClient {
	return redis.NewUniversalClient(&redis.UniversalOptions{
		Addrs:         []string{where.address()},
		IsClusterMode: where == cluster,
		DialTimeout:   patience,
		ReadTimeout:   patience,
	})
}

// A fixture is one test's view of its server.
type fixture struct {
	*testing.T
	ctx    context.Context
	where  topology
	client redis.UniversalClient
}

// story runs one test. It starts on an empty server, and must leave it answering.
func story(t *testing.T, where topology, name string, body func(f fixture)) {
	t.Run(name, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		f := fixture{t, ctx, where, where.connect()}
		defer f.client.Close()
		f.must(f.client.FlushAll(ctx).Err())
		body(f)
		f.must(f.client.Ping(ctx).Err())
	})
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

package recipes

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/bsm/redislock"
	"github.com/redis/go-redis/v9"
)

// newYard gives the test a yard of its own, with the clock stopped, and a way to send it commands.
func newYard(t *testing.T) (*redis.Client, func(...any)) {
	shared := redis.NewClient(&redis.Options{Addr: os.Getenv("LOCKYARD_CONTROL"), ReadTimeout: time.Minute})
	nodes, err := shared.Do(t.Context(), "YARD.NEW", t.Name()).StringSlice()
	if err != nil {
		t.Fatal(err)
	}
	client := redis.NewClient(&redis.Options{Addr: nodes[0], ReadTimeout: time.Minute})
	send := func(words ...any) {
		t.Helper()
		if err := client.Do(context.Background(), words...).Err(); err != nil {
			t.Error(err)
		}
	}
	t.Cleanup(func() {
		send("YARD.AUDIT", "CHECK")
		client.Close()
		shared.Do(context.Background(), "YARD.DROP", t.Name())
		shared.Close()
	})
	send("YARD.CLOCK", "FREEZE")
	return client, send
}

func TestASlowHolderCannotReleaseItsSuccessor(t *testing.T) {
	t.Parallel()
	client, send := newYard(t)
	// The code under test. Without a deadline of ours, Obtain gives up after one lease of real time.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	acquire := func() (*redislock.Lock, error) {
		return redislock.Obtain(ctx, client, "lock:invoice", 3*time.Second, nil)
	}
	want := func(got, wanted error) {
		t.Helper()
		if !errors.Is(got, wanted) {
			t.Fatalf("got %v, want %v", got, wanted)
		}
	}

	send("YARD.AUDIT", "EXPECT", "lease-overrun")
	send("YARD.AUDIT", "EXPECT", "double-hold")
	slow, err := acquire()
	want(err, nil)
	send("YARD.CLOCK", "ADVANCE", 2999)
	_, err = acquire()
	want(err, redislock.ErrNotObtained)
	send("YARD.CLOCK", "ADVANCE", 1)
	successor, err := acquire()
	want(err, nil)

	want(slow.Release(ctx), redislock.ErrLockNotHeld)
	want(successor.Release(ctx), nil)
}

package shop

import (
	"errors"
	"testing"
	"time"

	"github.com/bsm/redislock"
	"github.com/redis/go-redis/v9"
	"lockyard.dev/lockyard"
)

func TestMain(m *testing.M) { lockyard.Main(m) }

func TestASlowHolderCannotReleaseItsSuccessor(t *testing.T) {
	t.Parallel()
	yard := lockyard.Start(t)
	client := redis.NewClient(&redis.Options{Addr: yard.Addr(), Dialer: lockyard.Dial})
	defer client.Close()
	yard.Expect("lease-overrun", "double-hold")

	slow, _ := redislock.Obtain(t.Context(), client, "lock:invoice", time.Minute, nil)
	yard.Expire("lock:invoice")
	successor, _ := redislock.Obtain(t.Context(), client, "lock:invoice", time.Minute, nil)

	if err := slow.Release(t.Context()); !errors.Is(err, redislock.ErrLockNotHeld) {
		t.Errorf("the slow holder's release gave %v", err)
	}
	if err := successor.Release(t.Context()); err != nil {
		t.Error(err)
	}
}

package styles

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"lockyard.dev/lockyard"
	"shop"
	"shop/cleaner"
)

func TestMain(m *testing.M) { lockyard.Main(m) }

func start(t *testing.T) (*lockyard.Yard, *redis.Client) {
	yard := lockyard.Start(t)
	client := redis.NewClient(&redis.Options{Addr: yard.Addr(), Dialer: lockyard.Dial, ReadTimeout: time.Minute})
	t.Cleanup(func() { client.Close() })
	return yard, client
}

// openShop gives a shop whose test fails unless the bug in Sell is found.
func openShop(t *testing.T) shop.Shop {
	yard, client := start(t)
	yard.Expect("unguarded-write")
	client.Set(t.Context(), "stock:7", 5, 0)
	return shop.Shop{Redis: client}
}

func sell(t *testing.T) { openShop(t).Sell(t.Context(), "7") }

func sellInAGoroutine(t *testing.T) {
	s, done := openShop(t), make(chan struct{})
	go func() {
		defer close(done)
		s.Sell(t.Context(), "7")
	}()
	<-done
}

func TestANamedSubtestMakesACall(t *testing.T) { t.Run("sells", sell) }

func TestAHelpersGoroutineMakesACall(t *testing.T) { sellInAGoroutine(t) }

func readAndReset(t *testing.T, client *redis.Client) {
	had := count(t.Context(), client)
	setCount(t.Context(), client, had+1)
}

func TestAHelperMakesTwoCalls(t *testing.T) {
	_, client := start(t)
	setCount(t.Context(), client, 5)
	readAndReset(t, client)
}

func TestACleanupInAnotherPackageMayDeleteALock(t *testing.T) {
	_, client := start(t)
	cleaner.DeleteAfter(t, client, "lock:count:7")
	holdCount(t.Context(), client)
}

func TestASkippedTestIsNotFailedForWhatItStaged(t *testing.T) {
	openShop(t)
	t.Skip()
}

package styles

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"sync"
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

func TestANamedSubtestMakesACall(t *testing.T) { t.Run("sells", sell) }

func TestTwoRequestsToAServerAreNotOneCall(t *testing.T) {
	_, client := start(t)
	setCount(t.Context(), client, 5)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		serve(client, request)
	}))
	defer server.Close()
	for _, path := range []string{"/show", "/reset"} {
		response, err := server.Client().Get(server.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
}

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

func TestAHookIsNotTheSenderOfWhatItPassesOn(t *testing.T) {
	yard, client := start(t)
	client.AddHook(passOn{})
	yard.Expect("lock-order")
	move(client, 2, "1", "2")
	move(client, 2, "2", "1")
	holdCount(t.Context(), client)
	client.Del(t.Context(), "lock:count:7")
}

func TestAMutexThatTriesOnceCannotDeadlock(t *testing.T) {
	_, client := start(t)
	move(client, 1, "3", "4")
	move(client, 1, "4", "3")
}

func inAGoroutine(work func()) {
	var group sync.WaitGroup
	group.Go(func() { work() })
	group.Wait()
}

func TestAClosureThatAHelperStartsMakesACall(t *testing.T) {
	shop := openShop(t)
	inAGoroutine(func() { shop.Sell(t.Context(), "7") })
}

func tidied(t *testing.T) *redis.Client {
	_, client := start(t)
	t.Cleanup(func() { client.Del(context.Background(), "lock:own") })
	return client
}

func holdOwn(t *testing.T, client *redis.Client) {
	client.SetNX(t.Context(), "lock:own", rand.Text(), time.Minute)
}

func TestAHelpersCleanupMayDeleteALockOfItsOwnFile(t *testing.T) { holdOwn(t, tidied(t)) }

func TestAWorkerMayReleaseAsItsTestEnds(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: lockyard.Start(t).Addr(), Dialer: lockyard.Dial})
	setCount(t.Context(), client, 5)
	elected := make(chan struct{})
	go lead(t.Context(), client, elected)
	<-elected
}

package styles

import (
	"net/http"
	"net/http/httptest"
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

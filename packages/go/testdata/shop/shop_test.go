package shop

import (
	"os"
	"os/exec"
	"testing"

	"github.com/redis/go-redis/v9"
	"lockyard.dev/lockyard"
)

func open(t *testing.T, url string) Shop {
	options := must(redis.ParseURL(url))
	options.Dialer = lockyard.Dial
	client := redis.NewClient(options)
	t.Cleanup(func() { client.Close() })
	return Shop{client}
}

func (s Shop) wantStock(t *testing.T, item, want string) {
	if got := s.Redis.Get(t.Context(), "stock:"+item).Val(); got != want {
		t.Errorf("the stock is %q, and not %s", got, want)
	}
}

func TestRestocks(t *testing.T) {
	t.Parallel()
	shop := open(t, lockyard.Start(t).URL())
	shop.Restock(t.Context(), "7")
	shop.wantStock(t, "7", "1")
}

func TestSellsOne(t *testing.T) {
	t.Parallel()
	shop := open(t, lockyard.Start(t).URL())
	shop.Redis.Set(t.Context(), "stock:7", 5, 0)
	shop.Sell(t.Context(), "7")
	shop.wantStock(t, "7", "4")
}

// It takes no yard, so its finding is the whole run's.
func TestSellsInTheSharedYard(t *testing.T) {
	shop := open(t, os.Getenv("REDIS_URL"))
	shop.Redis.Set(t.Context(), "stock:1", 5, 0)
	shop.Sell(t.Context(), "1")
}

func TestContendsWithAWorker(t *testing.T) {
	restock := func(shop Shop) {
		for range 10 {
			shop.Restock(t.Context(), "9")
		}
	}
	if os.Getenv("WORKER") != "" {
		restock(open(t, os.Getenv("REDIS_URL")))
		return
	}
	yard := lockyard.Start(t)
	worker := exec.Command(os.Args[0], "-test.run", t.Name())
	worker.Env = append(yard.Environ(), "WORKER=1")
	check(worker.Start())
	shop := open(t, yard.URL())
	restock(shop)
	check(worker.Wait())
	shop.wantStock(t, "9", "20")
}

// Package styles has tests that are written in the ways that teams write them.
package styles

import (
	"context"
	"net/http"
	"time"

	"github.com/bsm/redislock"
	"github.com/redis/go-redis/v9"
)

func count(ctx context.Context, client *redis.Client) int {
	count, _ := client.Get(ctx, "count:7").Int()
	return count
}

func holdCount(ctx context.Context, client *redis.Client) *redislock.Lock {
	lock, _ := redislock.Obtain(ctx, client, "lock:count:7", time.Minute, nil)
	return lock
}

func setCount(ctx context.Context, client *redis.Client, count int) {
	defer holdCount(ctx, client).Release(ctx)
	client.Set(ctx, "count:7", count, 0)
}

func serve(client *redis.Client, request *http.Request) {
	if request.URL.Path == "/reset" {
		setCount(request.Context(), client, 0)
	} else {
		count(request.Context(), client)
	}
}

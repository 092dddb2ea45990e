// Package styles has tests that are written in the ways that teams write them.
package styles

import (
	"context"
	"net/http"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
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

// passOn is a hook such as one for metrics.
type passOn struct{}

func (passOn) DialHook(next redis.DialHook) redis.DialHook { return next }

func (passOn) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error { return next(ctx, command) }
}

func (passOn) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

// move holds the locks of two accounts at once.
func move(client *redis.Client, tries int, accounts ...string) {
	for _, account := range accounts {
		mutex := redsync.New(goredis.NewPool(client)).NewMutex("lock:account:"+account, redsync.WithTries(tries))
		if mutex.Lock() != nil {
			return
		}
		defer mutex.Unlock()
	}
}

// lead holds the lock until a moment after its context ends.
func lead(ctx context.Context, client *redis.Client, elected chan<- struct{}) {
	defer holdCount(ctx, client).Release(context.WithoutCancel(ctx))
	close(elected)
	<-ctx.Done()
	time.Sleep(time.Millisecond)
}
